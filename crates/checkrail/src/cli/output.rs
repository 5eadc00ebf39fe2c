//! The one way that commands print. Text from outside never reaches the terminal as control codes.

use std::io::{self, BufWriter, Stdout, Write};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use checkrail_core::{Action, Finding};
use checkrail_effects::text::printable;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::Status;

pub struct Output {
    stream: AutoStream<Stdout>,
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { stream: anstream::stdout(), json }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// The command's result, printed only with `--json`.
    pub fn data(&mut self, value: &impl Serialize) -> io::Result<()> {
        if !self.json {
            return Ok(());
        }
        let mut stream = BufWriter::new(&mut self.stream);
        serde_json::to_writer_pretty(&mut stream, value)?;
        writeln!(stream)?;
        stream.flush()
    }

    /// A line for people, printed only without `--json`.
    pub fn line(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        self.labelled("", Action::Note, "", text)
    }

    /// A line in which `label` has the colour of `action`.
    pub fn labelled(
        &mut self,
        before: &str,
        action: Action,
        label: &str,
        after: impl AsRef<str>,
    ) -> io::Result<()> {
        let style = match action {
            Action::Pass => AnsiColor::Green.on_default(),
            Action::Note => Style::new(),
            Action::Warn | Action::Ask => AnsiColor::Yellow.on_default(),
            Action::Deny => AnsiColor::Red.on_default(),
        };
        let [before, label, after] = [before, label, after.as_ref()].map(printable);
        if self.json {
            Ok(())
        } else {
            writeln!(self.stream, "{before}{style}{label}{style:#}{after}")
        }
    }

    pub fn finding(&mut self, finding: &Finding) -> io::Result<()> {
        let before = finding.place().map_or("  ".to_owned(), |place| place + ": ");
        self.labelled(&before, finding.action, &finding.rule, format!("  {}", finding.message))?;
        finding.safer.iter().try_for_each(|safer| self.line(format!("    {safer}")))
    }

    /// One value to a line, with or without `--json`.
    pub fn json_lines(&mut self, values: impl Iterator<Item = impl Serialize>) -> io::Result<()> {
        let mut stream = BufWriter::new(&mut self.stream);
        for value in values {
            serde_json::to_writer(&mut stream, &value)?;
            writeln!(stream)?;
            stream.flush()?;
        }
        Ok(())
    }

    /// What a lint found, as a status and a text for each row. A status of `error` fails it.
    pub fn lint(&mut self, rows: &[(&str, String)]) -> io::Result<Status> {
        let width = rows.iter().map(|(status, _)| status.len()).max().unwrap_or(0);
        for (status, text) in rows {
            let colour = match *status {
                "error" => Action::Deny,
                "warning" => Action::Warn,
                "enforced" => Action::Pass,
                _ => Action::Note,
            };
            self.labelled("", colour, &format!("{status:<width$}"), format!("  {text}"))?;
        }
        let described =
            rows.iter().map(|(status, text)| serde_json::json!({"status": status, "text": text}));
        self.data(&described.collect::<Vec<_>>())?;
        Ok(Status::flagged_if(rows.iter().any(|(status, _)| *status == "error")))
    }

    /// Tells of something beside the result, so it goes to standard error.
    pub fn warn(text: &str) {
        writeln!(io::stderr(), "checkrail: {}", printable(text)).ok();
    }
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Reads the value of a `--since` option.
pub fn since(text: &str) -> Result<Timestamp, String> {
    let now = jiff::ZonedDateTime::now();
    let back = || now.checked_sub(text.parse::<jiff::Span>().ok()?.abs()).ok();
    let written = || checkrail_core::dates::moment(text, now.time_zone());
    back()
        .map_or_else(written, |time| Ok(time.timestamp()))
        .map_err(|why| format!("{why}, or a time back such as 90m, 2h or 3d"))
}
