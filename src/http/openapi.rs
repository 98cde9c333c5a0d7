//! The OpenAPI document, from the table of routes and their types.

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::access::Access;
use super::fault::{Answer, Fault};
use super::route::{Call, json_response};
use super::routes;

pub async fn get(_: Call, (): ()) -> Answer<&'static Value> {
    static DOCUMENT: LazyLock<Value> = LazyLock::new(document);
    Ok(&DOCUMENT)
}

fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    // A member that is always sent may be optional in a request, so the two directions are described apart.
    let (mut inputs, mut outputs) = (settings.clone().into_generator(), settings.for_serialize().into_generator());
    let mut paths = json!({});
    for route in routes::all() {
        let named = route.path.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
        let named = named
            .map(|(name, _)| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }));
        let method = route.method.as_str().to_lowercase();
        let words = route.path.trim_start_matches("/api/v1").split(|letter: char| !letter.is_ascii_alphanumeric());
        let mut operation = json!({
            "operationId": words.filter(|word| !word.is_empty()).fold(method.clone(), |id, word| id + "_" + word),
            "summary": route.summary,
            "parameters": Vec::from_iter(named),
            "responses": (route.describe_output)(&mut outputs),
            "security": match route.access {
                Access::Anyone => json!([]),
                Access::Reader => json!([{ "reader": [] }, { "operator": [] }]),
                Access::Operator => json!([{ "operator": [] }]),
            },
        });
        operation["responses"]["default"] = json_response::<Fault>("Refused, or failed.", &mut outputs);
        (route.describe_input)(&mut operation, &mut inputs);
        paths[route.path][method] = operation;
    }
    let mut schemas = inputs.take_definitions(true);
    schemas.extend(outputs.take_definitions(true));
    let token = |key| json!({ "type": "http", "scheme": "bearer", "description": format!("The value of `{key}`.") });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "msgexchange", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION") },
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": { "reader": token("msgx.http.reader-token"), "operator": token("msgx.http.operator-token") },
        },
    })
}
