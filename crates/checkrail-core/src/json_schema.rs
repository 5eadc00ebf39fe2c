//! Validates against JSON Schema 2020-12, short of remote references and `unevaluated*`.
//!
//! The full validators link Unicode regex tables, which every start of the hook would have to
//! relocate. A keyword that is not handled here is refused, never ignored.

use std::borrow::Cow;
use std::cell::Cell;

use checkrail_effects::text::{among, clip};
use regex_lite::Regex;
use serde_json::{Map, Value};

const NOTES: &str = "$schema $id $comment title description default examples deprecated readOnly \
                     writeOnly format contentMediaType contentEncoding discriminator";
const COUNTS: &str =
    "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains";
const BOUNDS: &str = "minimum maximum exclusiveMinimum exclusiveMaximum";
const ONE_SCHEMA: &str = "items contains additionalProperties propertyNames not if then else";
const TYPES: &str = "null boolean object array number integer string";
/// A schema that refers to itself must not run for ever.
const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 2_000_000;

type Fit = Result<(), String>;

/// The schema that a setting holds, if all of it is understood.
pub fn load(setting: &Value) -> Result<Cow<'_, Value>, String> {
    let schema = match setting {
        Value::String(json) => Cow::Owned(serde_json::from_str(json).map_err(|it| it.to_string())?),
        table => Cow::Borrowed(table),
    };
    vet(&schema, &schema)?;
    Ok(schema)
}

fn vet(schema: &Value, root: &Value) -> Fit {
    let Value::Object(keywords) = schema else {
        return require(schema.is_boolean(), || format!("{schema} is not a schema"));
    };
    let is_type = |it: &Value| it.as_str().is_some_and(|name| among(name, TYPES));
    let are_names = |it: &Value| it.as_array().is_some_and(|all| all.iter().all(Value::is_string));
    for (keyword, value) in keywords {
        let is_sound = match (keyword.as_str(), value) {
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(all)) => {
                all.iter().try_for_each(|it| vet(it, root)).map(|()| true)?
            }
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(all),
            ) => {
                all.values().try_for_each(|it| vet(it, root))?;
                keyword != "patternProperties" || all.keys().all(|it| Regex::new(it).is_ok())
            }
            ("$ref", _) => referent(root, value).is_some(),
            ("pattern", Value::String(pattern)) => Regex::new(pattern).is_ok(),
            ("type", Value::Array(all)) => all.iter().all(is_type),
            ("type", _) => is_type(value),
            ("required", _) => are_names(value),
            ("dependentRequired", Value::Object(all)) => all.values().all(are_names),
            ("multipleOf", _) => value.as_f64().is_some_and(|it| it > 0.0),
            ("const", _) | ("enum", Value::Array(_)) | ("uniqueItems", Value::Bool(_)) => true,
            (name, _) if among(name, ONE_SCHEMA) => vet(value, root).map(|()| true)?,
            (name, _) if among(name, COUNTS) => value.is_u64(),
            (name, _) if among(name, BOUNDS) => value.is_number(),
            (name, _) => among(name, NOTES) || name.starts_with("x-"),
        };
        require(is_sound, || format!("`{keyword}` is not supported, or not with this value"))?;
    }
    Ok(())
}

fn referent<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    let found = root.pointer(reference.as_str()?.strip_prefix('#')?);
    found.filter(|it| it.is_object() || it.is_boolean())
}

fn require(holds: bool, misfit: impl FnOnce() -> String) -> Fit {
    if holds { Ok(()) } else { Err(misfit()) }
}

/// The first way in which `text` does not fit. It never quotes a value.
pub fn check(setting: &Value, text: &str) -> Fit {
    let root = &*load(setting)?;
    let value = serde_json::from_str(text).map_err(|error| format!("it is not JSON ({error})"))?;
    fit(root, &value)
}

/// The same for a schema that has been loaded.
pub fn fit(root: &Value, value: &Value) -> Fit {
    let validator = Validator { root, steps: Cell::new(0) };
    let fit = validator.fit(root, value, "$", 0);
    require(validator.steps.get() <= MAX_STEPS, || "it is too complex to check".to_owned())?;
    fit
}

struct Validator<'a> {
    root: &'a Value,
    steps: Cell<usize>,
}

impl Validator<'_> {
    fn fit(&self, schema: &Value, value: &Value, at: &str, depth: usize) -> Fit {
        self.steps.set(self.steps.get() + if depth > MAX_DEPTH { MAX_STEPS } else { 1 });
        require(self.steps.get() <= MAX_STEPS, String::new)?;
        let Value::Object(keywords) = schema else {
            return require(*schema == true, || format!("{at} is not allowed"));
        };
        let same = |schema: &Value| self.fit(schema, value, at, depth + 1);
        for (keyword, wanted) in keywords {
            let mut each = wanted.as_array().into_iter().flatten();
            let holds = match keyword.as_str() {
                "$ref" => referent(self.root, wanted).map(same).transpose()?.is_some(),
                "allOf" => each.try_for_each(same).map(|()| true)?,
                "anyOf" => each.any(|it| same(it).is_ok()),
                "oneOf" => each.filter(|it| same(it).is_ok()).count() == 1,
                "not" => same(wanted).is_err(),
                "if" => {
                    let branch = keywords.get(if same(wanted).is_ok() { "then" } else { "else" });
                    branch.map(same).transpose().map(|_| true)?
                }
                _ => fits_keyword(keyword, wanted, value),
            };
            require(holds, || {
                format!("{at} breaks `{keyword}`: {}", clip(&wanted.to_string(), 200))
            })?;
        }
        match value {
            Value::Array(items) => self.fit_items(schema, items, at, depth + 1),
            Value::Object(fields) => {
                let dependent = schema["dependentSchemas"].as_object().into_iter().flatten();
                let mut due = dependent.filter(|(name, _)| fields.contains_key(*name));
                due.try_for_each(|(_, schema)| same(schema))?;
                self.fit_fields(schema, fields, at, depth + 1)
            }
            _ => Ok(()),
        }
    }

    fn fit_items(&self, schema: &Value, items: &[Value], at: &str, depth: usize) -> Fit {
        for (index, item) in items.iter().enumerate() {
            if let Some(schema) = schema["prefixItems"].get(index).or(schema.get("items")) {
                self.fit(schema, item, &format!("{at}[{index}]"), depth)?;
            }
        }
        let Some(wanted) = schema.get("contains") else { return Ok(()) };
        let count = items.iter().filter(|it| self.fit(wanted, it, at, depth).is_ok()).count();
        let limit = |name: &str, default| schema[name].as_u64().unwrap_or(default);
        let allowed = limit("minContains", 1)..=limit("maxContains", u64::MAX);
        require(allowed.contains(&(count as u64)), || format!("{at} breaks `contains`"))
    }

    fn fit_fields(
        &self,
        schema: &Value,
        fields: &Map<String, Value>,
        at: &str,
        depth: usize,
    ) -> Fit {
        let patterned = schema["patternProperties"].as_object().into_iter().flatten();
        let patterned: Vec<_> =
            patterned.filter_map(|(pattern, it)| Some((Regex::new(pattern).ok()?, it))).collect();
        for (name, field) in fields {
            let at = format!("{at}.{}", clip(name, 60));
            let matching = patterned.iter().filter(|(it, _)| it.is_match(name)).map(|(_, it)| *it);
            let mut due: Vec<&Value> = matching.chain(schema["properties"].get(name)).collect();
            if due.is_empty() {
                due.extend(schema.get("additionalProperties"));
            }
            due.iter().try_for_each(|schema| self.fit(schema, field, &at, depth))?;
            if let Some(names) = schema.get("propertyNames") {
                self.fit(names, &name.as_str().into(), &at, depth)?;
            }
        }
        Ok(())
    }
}

/// The keywords that hold no schema. One for another type of value is satisfied.
fn fits_keyword(keyword: &str, wanted: &Value, value: &Value) -> bool {
    let each = |list: &'_ Value| list.as_array().cloned().unwrap_or_else(|| vec![list.clone()]);
    let has_all = |names: &Value| {
        each(names).iter().all(|it| it.as_str().is_some_and(|name| value.get(name).is_some()))
    };
    let (count, bound) = (wanted.as_u64().unwrap_or(0), wanted.as_f64().unwrap_or(0.0));
    let number = value.as_f64().unwrap_or(0.0);
    match (keyword, value) {
        ("type", _) => each(wanted).iter().any(|name| is_of_type(value, name)),
        ("enum", _) => each(wanted).iter().any(|it| canonical(it) == canonical(value)),
        ("const", _) => canonical(wanted) == canonical(value),
        ("minimum", Value::Number(_)) => number >= bound,
        ("maximum", Value::Number(_)) => number <= bound,
        ("exclusiveMinimum", Value::Number(_)) => number > bound,
        ("exclusiveMaximum", Value::Number(_)) => number < bound,
        ("multipleOf", Value::Number(_)) => {
            (number / bound - (number / bound).round()).abs() < 1e-9
        }
        ("minLength", Value::String(text)) => text.chars().count() as u64 >= count,
        ("maxLength", Value::String(text)) => text.chars().count() as u64 <= count,
        ("pattern", Value::String(text)) => {
            Regex::new(wanted.as_str().unwrap_or_default()).is_ok_and(|it| it.is_match(text))
        }
        ("minItems", Value::Array(items)) => items.len() as u64 >= count,
        ("maxItems", Value::Array(items)) => items.len() as u64 <= count,
        ("uniqueItems", Value::Array(items)) if *wanted == true => {
            items.iter().map(canonical).collect::<std::collections::HashSet<_>>().len()
                == items.len()
        }
        ("minProperties", Value::Object(fields)) => fields.len() as u64 >= count,
        ("maxProperties", Value::Object(fields)) => fields.len() as u64 <= count,
        ("required", Value::Object(_)) => has_all(wanted),
        ("dependentRequired", Value::Object(fields)) => {
            fields.keys().filter_map(|name| wanted.get(name)).all(has_all)
        }
        _ => true,
    }
}

fn is_of_type(value: &Value, name: &Value) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => {
            name == "number"
                || name == "integer" && number.as_f64().is_some_and(|it| it.fract() == 0.0)
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

/// The same text for equal values: 1.0 is 1, and the order of keys does not count.
fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or(0.0).to_string(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let mut pairs: Vec<_> =
                fields.iter().map(|(name, it)| format!("{name:?}:{}", canonical(it))).collect();
            pairs.sort();
            format!("{{{}}}", pairs.join(","))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_not_understood_is_refused() {
        for schema in [
            json!({"unevaluatedProperties": false}),
            json!({"properties": {"a": {"requierd": ["b"]}}}),
            json!({"$ref": "https://example.com/schema"}),
            json!({"type": "text"}),
            json!({"pattern": "(?=a)"}),
            json!("{"),
        ] {
            assert!(load(&schema).is_err(), "{schema}");
        }
    }

    #[test]
    fn an_endless_schema_ends_in_a_misfit() {
        let endless = json!({"not": {"anyOf": [{"$ref": "#"}, {"$ref": "#"}]}});
        assert_eq!(check(&endless, "1"), Err("it is too complex to check".to_owned()));
    }
}
