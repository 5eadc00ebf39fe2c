//! The service's description, made from the types that it really uses.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::api::{Check, Checked, MAX_BODY};

pub(super) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let check = generator.subschema_for::<Check>();
    let checked = generator.subschema_for::<Checked>();
    let body = |description: &str, schema: Value| {
        let content = json!({"application/json": {"schema": schema}});
        json!({"description": description, "content": content})
    };
    let with_text = |description: &str, field: &str| {
        body(
            description,
            json!({"type": "object", "required": [field], "properties": {field: {"type": "string"}}}),
        )
    };
    let mut request = body("What to check", check.into());
    request["required"] = true.into();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "checkrail", "version": env!("CARGO_PKG_VERSION")},
        "paths": {
            "/v1/check": {"post": {
                "operationId": "check",
                "summary": "Put a message or a tool call to the policy",
                "security": [{"token": []}],
                "requestBody": request,
                "responses": {
                    "200": body("The verdict", checked.into()),
                    "400": with_text("The request is malformed", "error"),
                    "401": with_text("The token is missing or wrong", "error"),
                    "403": with_text("The Origin is foreign", "error"),
                    "408": with_text("The body did not arrive in time", "error"),
                    "413": with_text(&format!("The body is over {} MB", MAX_BODY >> 20), "error"),
                    "500": with_text("The check did not run", "error"),
                },
            }},
            "/health": {"get": {
                "operationId": "health",
                "responses": {"200": with_text("The service is up", "status")},
            }},
        },
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}
