//! Sessions as OpenTelemetry traces in OTLP's JSON encoding, with the names of its conventions for agents.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::store::{Record, digest};

const INTERNAL: u8 = 1;
const ERROR: u8 = 2;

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
    record.findings.iter().map(|it| {
        let about = [
            ("checkrail.rule", json!(it.rule)),
            ("checkrail.action", json!(it.action)),
            ("checkrail.message", json!(it.message)),
            ("code.file.path", json!(it.file)),
            ("code.line.number", json!(it.line)),
        ];
        json!({"timeUnixNano": time(record), "name": "checkrail.finding", "attributes": attributes(about)})
    })
}

/// One trace: a span for the session, with one below it for each call. Its ids follow from the
/// journal's, so that exporting it again gives the same spans.
pub fn spans(records: &[Record]) -> Vec<Value> {
    let (Some(first), Some(last)) =
        (records.iter().min_by_key(|it| it.time), records.iter().max_by_key(|it| it.time))
    else {
        return Vec::new();
    };
    let trace = digest(format!("{}\n{}", first.client, first.session));
    let (mut calls, mut open, mut events) = (Vec::new(), HashMap::new(), Vec::new());
    for record in records {
        if record.event == "call" {
            open.insert(&record.call, calls.len());
            calls.push((record, None));
        } else if let Some(at) =
            (record.event == "result").then(|| open.remove(&record.call)).flatten()
        {
            calls[at].1 = Some(record);
        } else {
            let about = attributes([("checkrail.subject", json!(record.subject))]);
            events.push(json!({"timeUnixNano": time(record), "name": format!("checkrail.{}", record.event), "attributes": about}));
            events.extend(findings(record));
        }
    }
    let root = json!({
        "traceId": trace,
        "spanId": trace[..16],
        "name": format!("invoke_agent {}", first.client),
        "kind": INTERNAL,
        "startTimeUnixNano": time(first),
        "endTimeUnixNano": time(last),
        "attributes": attributes([
            ("gen_ai.operation.name", json!("invoke_agent")),
            ("gen_ai.agent.name", json!(first.client)),
            ("gen_ai.conversation.id", json!(first.session)),
            ("checkrail.project", json!(first.project)),
            ("checkrail.category", json!(first.category)),
        ]),
        "events": events,
    });
    let call = |(call, result): (&Record, Option<&Record>)| {
        let refusal = (call.action.stops() && result.is_none()).then_some("stopped by checkrail");
        let failure = result.and_then(|it| it.error.as_deref()).or(refusal);
        json!({
            "traceId": trace,
            "spanId": digest(&call.id)[..16],
            "parentSpanId": trace[..16],
            "name": format!("execute_tool {}", call.tool.as_deref().unwrap_or_default()).trim_end(),
            "kind": INTERNAL,
            "startTimeUnixNano": time(call),
            "endTimeUnixNano": time(result.filter(|it| it.time > call.time).unwrap_or(call)),
            "attributes": attributes([
                ("gen_ai.operation.name", json!("execute_tool")),
                ("gen_ai.tool.name", json!(call.tool)),
                ("gen_ai.tool.call.id", json!(call.call)),
                ("checkrail.subject", json!(call.subject)),
                ("checkrail.action", json!(call.action)),
                ("checkrail.subagent", json!(call.subagent)),
                ("process.exit.code", json!(result.and_then(|it| it.exit_code))),
            ]),
            "events": findings(call).chain(result.into_iter().flat_map(findings)).collect::<Vec<_>>(),
            "status": failure.map_or(json!({}), |message| json!({"code": ERROR, "message": message})),
        })
    };
    [root].into_iter().chain(calls.into_iter().map(call)).collect()
}

/// The body of a request to `/v1/traces`.
pub fn request(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{
        "resource": {"attributes": attributes([("service.name", json!("checkrail"))])},
        "scopeSpans": [{"scope": {"name": "checkrail", "version": env!("CARGO_PKG_VERSION")}, "spans": spans}],
    }]})
}
