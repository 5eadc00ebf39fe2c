//! Sessions as OpenTelemetry traces in OTLP's JSON encoding, with the names of its conventions for
//! agents.

use std::collections::HashMap;
use std::{io, slice, vec};

use checkrail_engine::store::{Journal, Reader, Record, digest};
use serde::Serialize;
use serde_json::{Value, json};

const INTERNAL: u8 = 1;
const ERROR: u8 = 2;
const RECORDS_AT_ONCE: usize = 1000;

/// Those without a value are left out.
fn attributes<const N: usize>(pairs: [(&str, Value); N]) -> Vec<Value> {
    let attribute = |(key, value): (&str, Value)| {
        let value = match value {
            Value::String(text) if !text.is_empty() => json!({"stringValue": text}),
            Value::Number(number) => json!({"intValue": number.to_string()}),
            _ => return None,
        };
        Some(json!({"key": key, "value": value}))
    };
    pairs.into_iter().filter_map(attribute).collect()
}

fn time(record: &Record) -> String {
    record.time.as_nanosecond().max(0).to_string()
}

fn findings(record: &Record) -> impl Iterator<Item = Value> {
    record.findings.iter().map(|finding| {
        let about = [
            ("checkrail.rule", json!(finding.rule)),
            ("checkrail.action", json!(finding.action)),
            ("checkrail.message", json!(finding.message)),
            ("code.file.path", json!(finding.file)),
            ("code.line.number", json!(finding.line)),
        ];
        let about = attributes(about);
        json!({"timeUnixNano": time(record), "name": "checkrail.finding", "attributes": about})
    })
}

/// One trace for each session: a span for the session, with one below it for each call. Ids follow
/// from the journal's, so that exporting it again gives the same spans.
pub struct Spans<'a> {
    journals: slice::Iter<'a, Journal>,
    selects: &'a dyn Fn(&Record) -> bool,
    trace: Option<Trace>,
    ready: vec::IntoIter<Value>,
}

impl<'a> Spans<'a> {
    /// Of the sessions that have a record which `selects` takes.
    pub fn new(journals: &'a [Journal], selects: &'a dyn Fn(&Record) -> bool) -> Self {
        Self { journals: journals.iter(), selects, trace: None, ready: vec::IntoIter::default() }
    }

    fn read(&mut self) -> io::Result<Option<Value>> {
        loop {
            if let Some(span) = self.ready.next() {
                return Ok(Some(span));
            }
            match &mut self.trace {
                Some(trace) if !trace.is_done => self.ready = trace.next_part()?.into_iter(),
                _ => {
                    let Some(journal) = self.journals.next() else { return Ok(None) };
                    self.trace = Trace::open(journal, self.selects)?;
                }
            }
        }
    }
}

impl Iterator for Spans<'_> {
    type Item = io::Result<Value>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// One session, which is turned into spans a part at a time.
struct Trace {
    id: String,
    first: Record,
    last: Record,
    reader: Reader,
    /// The calls of the previous part whose result had not come.
    waiting: Vec<Record>,
    parts: usize,
    is_done: bool,
}

impl Trace {
    fn open(journal: &Journal, selects: &dyn Fn(&Record) -> bool) -> io::Result<Option<Self>> {
        let mut reader = journal.open()?;
        let Some((mut first, _)) = reader.read()? else { return Ok(None) };
        let mut last = first.clone();
        let mut is_chosen = selects(&first);
        while let Some((record, _)) = reader.read()? {
            is_chosen |= selects(&record);
            if record.time < first.time {
                first = record;
            } else if record.time >= last.time {
                last = record;
            }
        }
        if !is_chosen {
            return Ok(None);
        }
        let id = digest(format!("{}\n{}", first.client, first.session));
        let reader = journal.open()?;
        Ok(Some(Self { id, first, last, reader, waiting: Vec::new(), parts: 0, is_done: false }))
    }

    fn next_part(&mut self) -> io::Result<Vec<Value>> {
        let mut records = std::mem::take(&mut self.waiting);
        let carried = records.len();
        while !self.is_done && records.len() < carried + RECORDS_AT_ONCE {
            match self.reader.read()? {
                Some((record, _)) => records.push(record),
                None => self.is_done = true,
            }
        }
        let mut calls = Vec::new();
        let mut open = HashMap::new();
        let mut events = Vec::new();
        for record in &records {
            if record.is_call() {
                open.insert(record.call(), calls.len());
                calls.push((record, None));
            } else if record.is_result()
                && let Some(at) = open.remove(&record.call())
            {
                calls[at].1 = Some(record);
            } else {
                let about = attributes([("checkrail.subject", json!(record.subject))]);
                let name = format!("checkrail.{}", record.event());
                events
                    .push(json!({"timeUnixNano": time(record), "name": name, "attributes": about}));
                events.extend(findings(record));
            }
        }
        let mut spans = Vec::new();
        if self.parts == 0 {
            spans.push(self.session_span(events));
        } else if !events.is_empty() {
            spans.push(self.continuation_span(events));
        }
        self.parts += 1;
        for (at, (call, result)) in calls.into_iter().enumerate() {
            if result.is_none() && at >= carried && !self.is_done {
                self.waiting.push(call.clone());
            } else {
                spans.push(self.call_span(call, result));
            }
        }
        Ok(spans)
    }

    fn session_span(&self, events: Vec<Value>) -> Value {
        let first = &self.first;
        json!({
            "traceId": self.id,
            "spanId": self.id[..16],
            "name": format!("invoke_agent {}", first.client),
            "kind": INTERNAL,
            "startTimeUnixNano": time(first),
            "endTimeUnixNano": time(&self.last),
            "attributes": attributes([
                ("gen_ai.operation.name", json!("invoke_agent")),
                ("gen_ai.agent.name", json!(first.client)),
                ("gen_ai.conversation.id", json!(first.session)),
                ("checkrail.project", json!(first.project)),
                ("checkrail.category", json!(first.category)),
            ]),
            "events": Value::Array(events),
        })
    }

    /// Holds the later events of a long session, which would make its own span too large to send.
    fn continuation_span(&self, events: Vec<Value>) -> Value {
        json!({
            "traceId": self.id,
            "spanId": digest(format!("{} {}", self.id, self.parts))[..16],
            "parentSpanId": self.id[..16],
            "name": "checkrail.events",
            "kind": INTERNAL,
            "startTimeUnixNano": events[0]["timeUnixNano"],
            "endTimeUnixNano": events[events.len() - 1]["timeUnixNano"],
            "events": Value::Array(events),
        })
    }

    fn call_span(&self, call: &Record, result: Option<&Record>) -> Value {
        let failure = match result {
            Some(result) => result.error(),
            None if call.action.stops() => Some("stopped by checkrail"),
            None => None,
        };
        json!({
            "traceId": self.id,
            "spanId": digest(&call.id)[..16],
            "parentSpanId": self.id[..16],
            "name": format!("execute_tool {}", call.tool().unwrap_or_default()).trim_end(),
            "kind": INTERNAL,
            "startTimeUnixNano": time(call),
            "endTimeUnixNano": time(result.filter(|result| result.time > call.time).unwrap_or(call)),
            "attributes": attributes([
                ("gen_ai.operation.name", json!("execute_tool")),
                ("gen_ai.tool.name", json!(call.tool())),
                ("gen_ai.tool.call.id", json!(call.call())),
                ("checkrail.subject", json!(call.subject)),
                ("checkrail.action", json!(call.action)),
                ("checkrail.subagent", json!(call.subagent)),
                ("process.exit.code", json!(result.and_then(Record::exit_code))),
            ]),
            "events": findings(call).chain(result.into_iter().flat_map(findings)).collect::<Vec<_>>(),
            "status": failure.map_or(json!({}), |message| json!({"code": ERROR, "message": message})),
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<S> {
    resource_spans: [ResourceSpans<S>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceSpans<S> {
    resource: Value,
    scope_spans: [ScopeSpans<S>; 1],
}

#[derive(Serialize)]
struct ScopeSpans<S> {
    scope: Value,
    spans: S,
}

/// The body of a request to `/v1/traces`.
pub fn request(spans: impl Serialize) -> impl Serialize {
    let scope = json!({"name": "checkrail", "version": env!("CARGO_PKG_VERSION")});
    let resource = json!({"attributes": attributes([("service.name", json!("checkrail"))])});
    let scope_spans = [ScopeSpans { scope, spans }];
    Request { resource_spans: [ResourceSpans { resource, scope_spans }] }
}
