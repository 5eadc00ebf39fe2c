//! `serve`, `mcp` and `query`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Error, Result};
use serde_json::json;

use super::review::read_stdin;
use super::{Output, Status};
use crate::server::{self, Checker, MAX_BODY, Token};

#[derive(clap::Args)]
pub struct Policy {
    /// Use this file alone, in place of the user's and the project's config. It needs no trust
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Any address but loopback needs a token in `CHECKRAIL_TOKEN`. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7414")]
    listen: SocketAddr,
    #[command(flatten)]
    policy: Policy,
}

#[derive(clap::Args)]
pub struct Query {
    /// Take the input for a user's message, and answer as the MCP tool `check_topic` does
    #[arg(long)]
    topic: bool,
    #[command(flatten)]
    policy: Policy,
}

pub fn serve(arguments: &Arguments, out: &mut Output) -> Result<Status> {
    let checker = Checker::new("serve", arguments.policy.config.as_deref())?;
    let token = Token::for_address(arguments.listen)?;
    server::serve(checker, arguments.listen, &token, |address| {
        out.line(format!("Listening on http://{address}"))?;
        // A caller that reads only the address may have closed standard output by now.
        Output::warn(&format!(
            "callers send `Authorization: Bearer` with the token in {}",
            token.place
        ));
        Ok(out.data(&json!({"url": format!("http://{address}"), "token_in": token.place}))?)
    })?;
    Ok(Status::Clean)
}

pub fn mcp(policy: &Policy) -> Result<Status> {
    server::serve_stdio(Checker::new("mcp", policy.config.as_deref())?)?;
    Ok(Status::Clean)
}

pub fn query(arguments: &Query) -> Result<Status> {
    let checker = Checker::new("query", arguments.policy.config.as_deref())?;
    let input = read_stdin(MAX_BODY)?;
    let mut out = Output::new(true);
    if arguments.topic {
        let (fail, reasoning) = checker.check_topic(&input).map_err(Error::msg)?;
        out.data(&json!({"fail": fail, "reasoning": reasoning}))?;
        return Ok(Status::flagged_if(fail));
    }
    let check = serde_json::from_str(&input).context("the input is not a check")?;
    let answer = checker.check(check).map_err(Error::msg)?;
    out.data(&answer)?;
    let is_unknown = !answer.fail && !answer.unchecked.is_empty();
    Ok(if is_unknown { Status::Other(2) } else { Status::flagged_if(answer.fail) })
}
