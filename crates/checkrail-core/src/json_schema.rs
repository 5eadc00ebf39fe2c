//! A JSON Schema in the config. The `checkrail` crate checks values against one.

use std::borrow::Cow;

use serde_json::Value;

/// Where and why a value does not fit a schema.
pub struct Misfit {
    /// The top-level key that it is about, unless that is the whole value.
    pub key: Option<String>,
    pub reason: String,
}

/// A schema that is ready to check values.
pub type Checker = Box<dyn Fn(&Value) -> Option<Misfit> + Send + Sync>;

/// Makes a [`Checker`], or says what is wrong with the schema.
pub type Compile = fn(&Value) -> Result<Checker, String>;

/// The schema that a setting holds, as a table or as JSON in a string.
///
/// The standard ignores a keyword that it does not know. Here that is an error, since a misspelt
/// one would let everything through.
pub fn load(setting: &Value) -> Result<Cow<'_, Value>, String> {
    let schema = match setting {
        Value::String(json) => {
            Cow::Owned(serde_json::from_str(json).map_err(|error| error.to_string())?)
        }
        table => Cow::Borrowed(table),
    };
    check_keywords(&schema)?;
    Ok(schema)
}

fn check_keywords(schema: &Value) -> Result<(), String> {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Bool(_) => return Ok(()),
        other => return Err(format!("{other} is not a schema")),
    };
    for (keyword, value) in keywords {
        let inner: Vec<&Value> = match keyword.as_str() {
            "items"
            | "contains"
            | "additionalProperties"
            | "propertyNames"
            | "not"
            | "if"
            | "then"
            | "else"
            | "unevaluatedItems"
            | "unevaluatedProperties" => vec![value],
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => {
                value.as_array().into_iter().flatten().collect()
            }
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                value.as_object().into_iter().flat_map(|named| named.values()).collect()
            }
            plain if is_plain_keyword(plain) => Vec::new(),
            unknown => return Err(format!("`{unknown}` is not a keyword of JSON Schema")),
        };
        for schema in inner {
            check_keywords(schema)?;
        }
    }
    Ok(())
}

/// A keyword whose value holds no further schema.
#[rustfmt::skip]
fn is_plain_keyword(keyword: &str) -> bool {
    keyword.starts_with("x-")
        || matches!(
            keyword,
            "type" | "enum" | "const" | "required" | "dependentRequired" | "pattern" | "uniqueItems"
                | "multipleOf" | "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum"
                | "minLength" | "maxLength" | "minItems" | "maxItems" | "minContains" | "maxContains"
                | "minProperties" | "maxProperties" | "$ref" | "$dynamicRef" | "$anchor"
                | "$dynamicAnchor" | "$schema" | "$id" | "$comment" | "title" | "description"
                | "default" | "examples" | "deprecated" | "readOnly" | "writeOnly" | "format"
                | "contentMediaType" | "contentEncoding" | "discriminator"
        )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misspelt_keyword_is_refused_at_any_depth() {
        assert!(load(&json!({"properties": {"requierd": {"type": "string"}}})).is_ok());
        for schema in [json!({"properties": {"a": {"requierd": ["b"]}}}), json!("{"), json!(1)] {
            assert!(load(&schema).is_err(), "{schema}");
        }
    }
}
