//! `checkrail serve` on a free loopback port, and a bare HTTP client for it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub struct Service {
    pub process: Child,
    pub address: String,
    /// The headers that let a request in, with the token that the service made for itself.
    pub headers: String,
}

impl Service {
    /// `command` is the binary, in the folder and the environment that it should serve from.
    pub fn start(command: &mut Command) -> Self {
        let command = command.args(["serve", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped());
        let mut service = Self {
            process: command.spawn().unwrap(),
            address: String::new(),
            headers: String::new(),
        };
        let mut line = String::new();
        BufReader::new(service.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        line.trim().split_once("http://").unwrap().1.clone_into(&mut service.address);
        let home = command.get_envs().find(|(name, _)| *name == "HOME").unwrap().1.unwrap();
        let token = fs::read_to_string(Path::new(home).join(".local/state/checkrail/token"));
        service.headers = match token {
            Ok(token) => format!("host: localhost\r\nauthorization: Bearer {}", token.trim()),
            // The test has given it a token of its own.
            Err(_) => "host: localhost".to_owned(),
        };
        service
    }

    pub fn connect(&self) -> Connection {
        Connection(BufReader::new(TcpStream::connect(&self.address).unwrap()))
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    /// `target` is a method and a path. Returns the status and the body.
    pub fn send(&mut self, target: &str, headers: &str, body: &str) -> (u16, String) {
        let request = format!(
            "{target} HTTP/1.1\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        // A server that refuses a body need not read it.
        self.0.get_mut().write_all(request.as_bytes()).ok();
        let mut head = String::new();
        while self.0.read_line(&mut head).unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut reply = vec![0; length.parse().unwrap()];
        self.0.read_exact(&mut reply).unwrap();
        (head[9..12].parse().unwrap(), String::from_utf8(reply).unwrap())
    }
}
