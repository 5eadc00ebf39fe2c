//! Checks values against a JSON Schema. A reference to another file or address is never followed.

use checkrail_core::json_schema::{self, Checker, Misfit};
use checkrail_core::screens::Screen;
use checkrail_effects::text::clip;
use jsonschema::Draft;
use serde_json::Value;

const MAX_REASON: usize = 300;

pub fn compile(schema: &Value) -> Result<Checker, String> {
    let options =
        jsonschema::options().with_draft(Draft::Draft202012).should_validate_formats(false);
    let validator = options.build(schema).map_err(|error| error.to_string())?;
    Ok(Box::new(move |value| {
        let error = validator.validate(value).err()?;
        let place = error.instance_path().as_str().trim_start_matches('/');
        let name = if place.is_empty() { "it".to_owned() } else { format!("`{place}`") };
        let key = place.split('/').next().filter(|key| !key.is_empty()).map(str::to_owned);
        // The value itself is left out, since it may be a secret.
        Some(Misfit { key, reason: clip(&error.masked_with(name).to_string(), MAX_REASON) })
    }))
}

/// What is wrong with the screens' schemas. Loading the config does not compile them.
pub fn problems(screens: &[Screen]) -> Vec<String> {
    let mut problems = Vec::new();
    for screen in screens {
        let Some(setting) = &screen.json_schema else { continue };
        if let Err(error) = json_schema::load(setting).and_then(|schema| compile(&schema)) {
            problems.push(format!(
                "No text fits the screen `{}`, because its schema is wrong: {error}.",
                screen.name
            ));
        }
    }
    problems
}

/// Why `text` is not JSON that fits the schema in `setting`, if it is not.
pub fn misfit_of_text(setting: &Value, text: &str) -> Option<String> {
    let check = match json_schema::load(setting).and_then(|schema| compile(&schema)) {
        Ok(check) => check,
        Err(error) => return Some(format!("the schema itself is wrong: {error}")),
    };
    match serde_json::from_str(text) {
        Ok(value) => check(&value).map(|misfit| misfit.reason),
        Err(error) => Some(format!("it is not JSON ({error})")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wrong_schema_lets_nothing_through() {
        for schema in [json!({"$ref": "https://example.com/schema"}), json!({"type": "text"})] {
            assert!(misfit_of_text(&schema, "1").unwrap().contains("the schema itself is wrong"));
        }
    }

    #[test]
    fn a_schema_that_refers_to_itself_ends() {
        let endless = json!({"anyOf": [{"$ref": "#"}, {"$ref": "#"}], "type": "string"});
        assert!(misfit_of_text(&endless, "1").is_some());
    }

    #[test]
    fn a_misfit_names_its_place_and_not_its_value() {
        let schema = json!({"properties": {"key": {"type": "integer"}}});
        let reason = misfit_of_text(&schema, r#"{"key": "hunter2"}"#).unwrap();
        assert_eq!(reason, "`key` is not of type \"integer\"");
    }
}
