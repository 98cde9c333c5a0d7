//! What a route takes from a request, and how the OpenAPI document says so.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Query, Request};
use axum::http::{StatusCode, Uri};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::fault::{Answer, Fault};
use super::page::Paging;
use super::pool::within;

const COMMAND_BYTES: usize = 64 << 10;
const COMMAND_WAIT: Duration = Duration::from_secs(30);

pub trait Input: Sized + Send + 'static {
    fn read(request: Request) -> impl Future<Output = Answer<Self>> + Send;

    /// Adds its parameters or its body to an operation.
    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator);
}

impl Input for () {
    /// A body that was left unread would end the connection.
    async fn read(request: Request) -> Answer<()> {
        command_bytes(request).await.map(drop)
    }

    fn describe(_: &mut Value, _: &mut SchemaGenerator) {}
}

/// The query of a list. A parameter that is empty counts as absent, as a form's blank field should.
pub struct List<F = Unfiltered>(pub Paging, pub F);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Unfiltered {}

impl<F: DeserializeOwned + JsonSchema + Send + 'static> Input for List<F> {
    async fn read(request: Request) -> Answer<Self> {
        let is_paging = |name: &str| matches!(name, "after" | "limit");
        Ok(Self(parameters(request.uri(), is_paging)?, parameters(request.uri(), |name| !is_paging(name))?))
    }

    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
        for fields in [F::json_schema(schemas), Paging::json_schema(schemas)] {
            for (name, schema) in fields.get("properties").and_then(Value::as_object).into_iter().flatten() {
                let description = schema["description"].as_str().unwrap_or_default();
                let parameter = json!({ "name": name, "in": "query", "description": description, "schema": schema });
                operation["parameters"].as_array_mut().expect("an operation has the list").push(parameter);
            }
        }
    }
}

fn parameters<T: DeserializeOwned>(uri: &Uri, is_wanted: impl Fn(&str) -> bool) -> Answer<T> {
    let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let wanted = pairs.filter(|(name, value)| is_wanted(name) && !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(wanted).finish();
    let uri = format!("/?{query}").parse().map_err(Fault::unreadable)?;
    Query::try_from_uri(&uri).map(|Query(value)| value).map_err(|rejection| Fault::unreadable(rejection.body_text()))
}

/// A JSON body. None at all counts as `{}`.
pub struct Sent<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> Input for Sent<T> {
    async fn read(request: Request) -> Answer<Self> {
        let bytes = command_bytes(request).await?;
        let body = axum::Json::from_bytes(if bytes.is_empty() { b"{}" } else { &bytes });
        body.map(|body| Self(body.0)).map_err(|rejection| Fault::new(rejection.status(), rejection.body_text()))
    }

    fn describe(operation: &mut Value, schemas: &mut SchemaGenerator) {
        operation["requestBody"] =
            json!({ "content": { "application/json": { "schema": schemas.subschema_for::<T>() } } });
    }
}

async fn command_bytes(request: Request) -> Answer<Bytes> {
    let bytes = body_bytes(request.into_body(), COMMAND_BYTES);
    within(COMMAND_WAIT, "the body did not arrive; send it again", bytes).await
}

/// An XML body that has not been read yet.
pub struct Document(pub Body);

impl Input for Document {
    async fn read(request: Request) -> Answer<Self> {
        Ok(Self(request.into_body()))
    }

    fn describe(operation: &mut Value, _: &mut SchemaGenerator) {
        operation["requestBody"] = json!({ "required": true, "content": { "application/xml": {} } });
    }
}

/// Reads a body of at most `limit` bytes.
pub async fn body_bytes(body: Body, limit: usize) -> Answer<Bytes> {
    let too_large = || Fault::new(StatusCode::PAYLOAD_TOO_LARGE, format!("send a whole body of at most {limit} bytes"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    axum::body::to_bytes(body, limit).await.map_err(|_| too_large())
}
