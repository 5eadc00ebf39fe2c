//! A scripted model server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::support::{BINARY, Run, Sandbox, run};

pub const USER_CONFIG: &str = "../.config/checkrail/config.toml";
pub const KEY: &str = "made-up-key";

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

impl Request {
    /// The last turn, which holds the context and the item.
    pub fn item(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub header: String,
    pub body: Value,
}

pub fn reply(status: u16, body: Value) -> Reply {
    Reply { status, header: "x-none: 1".to_owned(), body }
}

pub fn clean() -> String {
    json!({"verdict": "clean", "summary": "Fine.", "findings": []}).to_string()
}

pub fn flagged(severity: &str, quote: &str) -> String {
    let finding = json!({"severity": severity, "quote": quote, "explanation": "Not allowed."});
    json!({"verdict": severity, "summary": "No.", "findings": [finding]}).to_string()
}

/// A reply of status 200 in the shape of `api`.
pub fn says(api: &str, text: &str, ending: &str) -> Reply {
    reply(
        200,
        match api {
            "openai" => {
                json!({"choices": [{"message": {"content": text}, "finish_reason": ending}]})
            }
            "ollama" => json!({"message": {"content": text}, "done_reason": ending}),
            _ => json!({
                "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}],
                "stop_reason": ending.replace("stop", "end_turn"),
            }),
        },
    )
}

pub struct Model {
    port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// `script` is given each request, and how many came before it.
    pub fn start(script: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let (requests, script) = (model.requests.clone(), Arc::new(script));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, script) = (requests.clone(), script.clone());
                thread::spawn(move || {
                    let request = read(&stream);
                    let earlier = {
                        let mut requests = requests.lock().unwrap();
                        requests.push(request.clone());
                        requests.len() - 1
                    };
                    let Reply { status, header, body } = script(&request, earlier);
                    write!(
                        stream,
                        "HTTP/1.1 {status} X\r\n{header}\r\nconnection: close\r\n\r\n{body}"
                    )
                    .ok();
                });
            }
        });
        model
    }

    /// Gives these replies in turn, and the last one ever after.
    pub fn playing(replies: Vec<Reply>) -> Self {
        Self::start(move |_, earlier| replies[earlier.min(replies.len() - 1)].clone())
    }

    /// Finds a violation in `prod` and warns of `staging`.
    pub fn judge() -> Self {
        Self::start(|request, _| {
            let mut rules = [("violation", "prod"), ("warning", "staging")].into_iter();
            let broken = rules.find(|(_, word)| request.item().contains(word));
            says(
                "openai",
                &broken.map_or_else(clean, |(severity, word)| flagged(severity, word)),
                "stop",
            )
        })
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    pub fn config(&self, api: &str) -> String {
        format!("[server.local]\napi = \"{api}\"\nurl = \"{}\"\nmodel = \"judge\"\n", self.url())
    }

    /// A project whose user has this server, followed by `more`.
    pub fn sandbox(&self, api: &str, more: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write(USER_CONFIG, self.config(api) + more);
        sandbox
    }
}

fn read(stream: &TcpStream) -> Request {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    Request { body: serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap(), head }
}

pub fn reviewer(name: &str, on: &str, more: &str) -> String {
    format!(
        "[[reviewer]]\nname = \"{name}\"\nprompt = \"Rule of {name}.\"\non = \"{on}\"\n{more}\n"
    )
}

pub fn with_stdin(sandbox: &Sandbox, args: &[&str], stdin: &str) -> Run {
    run(sandbox.command(BINARY).env("JUDGE_KEY", KEY).args(args), stdin.as_bytes())
}
