//! One declaration of a route gives both its service and its place in the OpenAPI document.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, on};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use super::access::Access;
use super::api::Api;
use super::fault::{Answer, Fault};
use super::input::Input;

/// A request that may be served.
pub struct Call {
    pub api: Arc<Api>,
    pub access: Access,
    /// The path's parameter. No route has two.
    named: String,
}

impl Call {
    /// What the path names, which is a `what`.
    pub fn named<T: FromStr<Err: Display>>(&self, what: &str) -> Answer<T> {
        self.named.parse().map_err(|error| Fault::missing(format!("{:?} is not {what}: {error}", self.named)))
    }
}

/// What a route answers when it succeeds.
pub trait Output {
    fn respond(self) -> Response;

    /// The responses of an operation, by status.
    fn describe(schemas: &mut SchemaGenerator) -> Value;
}

/// An OpenAPI response with a JSON body.
pub fn json_response<T: JsonSchema>(description: &str, schemas: &mut SchemaGenerator) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": schemas.subschema_for::<T>() } } })
}

impl<T: Serialize + JsonSchema> Output for T {
    fn respond(self) -> Response {
        Json(self).into_response()
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        json!({ "200": json_response::<T>("Done.", schemas) })
    }
}

/// Taken, and yet to be worked on.
pub struct Accepted<T>(pub T);

impl<T: Serialize + JsonSchema> Output for Accepted<T> {
    fn respond(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        json!({ "202": json_response::<T>("Durable, and yet to be worked on.", schemas) })
    }
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    pub summary: &'static str,
    pub describe_input: fn(&mut Value, &mut SchemaGenerator),
    pub describe_output: fn(&mut SchemaGenerator) -> Value,
    pub service: MethodRouter<Arc<Api>>,
}

impl Route {
    pub fn new<I: Input, O: Output, F: Future<Output = Answer<O>> + Send + 'static>(
        (method, needed): (Method, Access),
        path: &'static str,
        handler: impl Fn(Call, I) -> F + Copy + Send + Sync + 'static,
        summary: &'static str,
    ) -> Self {
        let serve = move |State(api): State<Arc<Api>>, named: Result<Path<String>, PathRejection>, request: Request| async move {
            let access = Access::of(request.headers(), &api.settings.msgx.http);
            access.require(needed)?;
            let call = Call { api, access, named: named.map(|Path(named)| named).unwrap_or_default() };
            handler(call, I::read(request).await?).await.map(O::respond)
        };
        let service = on(MethodFilter::try_from(method.clone()).expect("the method is a usual one"), serve);
        Self {
            method,
            path,
            access: needed,
            summary,
            describe_input: I::describe,
            describe_output: O::describe,
            service,
        }
    }
}
