//! `log --otlp`: prints sessions as OpenTelemetry spans, or sends them to a receiver.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrail_effects::text::{clip, count};
use serde_json::{Value, json};

use super::Output;
use super::log_stream::Streamed;
use crate::{otlp, web};
use checkrail_engine::environment;
use checkrail_engine::store::{Journal, Record};

/// Receivers refuse a request of more than a few megabytes.
const SPANS_AT_ONCE: usize = 500;

pub fn export(
    journals: &[Journal],
    selects: &dyn Fn(&Record) -> bool,
    receiver: Option<&str>,
    out: &mut Output,
) -> Result<()> {
    let mut spans = otlp::Spans::new(journals, selects);
    let Some(receiver) = receiver else {
        return Ok(out.json_lines([otlp::request(Streamed::new(spans))].into_iter())?);
    };
    ensure!(receiver.contains("://"), "write the receiver as a URL, such as http://{receiver}");
    let (url, mut sent) =
        (format!("{}/v1/traces", receiver.trim_end_matches('/').trim_end_matches("/v1/traces")), 0);
    loop {
        let batch: Vec<Value> = spans.by_ref().take(SPANS_AT_ONCE).collect::<Result<_, _>>()?;
        if batch.is_empty() {
            break;
        }
        send(&url, &batch)
            .with_context(|| format!("sending to {url} failed after {}", count(sent, "span")))?;
        sent += batch.len();
    }
    out.line(format!("Sent {}.", count(sent, "span")))?;
    Ok(out.data(&json!({"spans": sent}))?)
}

fn send(url: &str, spans: &[Value]) -> Result<()> {
    let request =
        web::AGENT.post(url).config().timeout_global(Some(Duration::from_secs(30))).build();
    let headers = environment::otlp_headers().into_iter();
    let request = headers
        .fold(request.content_type("application/json"), |it, (name, value)| it.header(name, value));
    let mut response = request.send(serde_json::to_string(&otlp::request(spans))?)?;
    let said = response.body_mut().read_to_string().unwrap_or_default();
    ensure!(
        response.status().is_success(),
        "the receiver answered {}: {}",
        response.status(),
        clip(&said, 200)
    );
    let partly = &serde_json::from_str::<Value>(&said).unwrap_or_default()["partialSuccess"];
    let rejected = &partly["rejectedSpans"];
    ensure!(
        rejected.is_null() || *rejected == 0 || *rejected == "0",
        "the receiver rejected spans: {}",
        clip(&partly.to_string(), 200)
    );
    Ok(())
}
