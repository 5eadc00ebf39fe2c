//! The one way that commands print. Text from outside never reaches the terminal as control codes.

use std::io::{self, BufWriter, Stdout, Write};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use checkrail_core::{Action, Finding, dates};
use checkrail_effects::text::printable;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};
use serde::Serialize;
use serde_json::json;

use super::Status;
use crate::lint::LintStatus;
use crate::warning;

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
        if self.json {
            return Ok(());
        }
        let style = match action {
            Action::Pass => AnsiColor::Green.on_default(),
            Action::Note => Style::new(),
            Action::Warn | Action::Ask => AnsiColor::Yellow.on_default(),
            Action::Deny => AnsiColor::Red.on_default(),
        };
        let [before, label, after] = [before, label, after.as_ref()].map(printable);
        writeln!(self.stream, "{before}{style}{label}{style:#}{after}")
    }

    pub fn finding(&mut self, finding: &Finding) -> io::Result<()> {
        let before = finding.place().map_or("  ".to_owned(), |place| place + ": ");
        self.labelled(&before, finding.action, &finding.rule, format!("  {}", finding.message))?;
        if let Some(safer) = &finding.safer {
            self.line(format!("    {safer}"))?;
        }
        Ok(())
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

    /// Prints what a lint found. An error fails it.
    pub fn lint(&mut self, rows: &[(LintStatus, String)]) -> io::Result<Status> {
        let width = rows.iter().map(|(status, _)| status.name().len()).max().unwrap_or(0);
        let mut described = Vec::new();
        for (status, text) in rows {
            let colour = match status {
                LintStatus::Error => Action::Deny,
                LintStatus::Warning => Action::Warn,
                LintStatus::Enforced => Action::Pass,
                LintStatus::Ignored | LintStatus::Read => Action::Note,
            };
            self.labelled("", colour, &format!("{:<width$}", status.name()), format!("  {text}"))?;
            described.push(json!({"status": status.name(), "text": text}));
        }
        self.data(&described)?;
        Ok(Status::flagged_if(rows.iter().any(|(status, _)| *status == LintStatus::Error)))
    }

    /// Prints each line with `indent` before it.
    pub fn lines(
        &mut self,
        indent: &str,
        lines: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> io::Result<()> {
        for line in lines {
            self.line(format!("{indent}{}", line.as_ref()))?;
        }
        Ok(())
    }

    /// Tells of something beside the result, so it goes to standard error.
    pub fn warn(text: &str) {
        warning::warn(text);
    }
}

pub fn local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Reads the value of a `--since` option.
pub fn since(text: &str) -> Result<Timestamp, String> {
    let now = ZonedDateTime::now();
    if let Ok(span) = text.parse::<Span>()
        && let Ok(time) = now.checked_sub(span.abs())
    {
        return Ok(time.timestamp());
    }
    dates::moment(text, now.time_zone())
        .map_err(|why| format!("{why}, or a time back such as 90m, 2h or 3d"))
}
