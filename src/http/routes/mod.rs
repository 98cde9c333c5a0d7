//! The table of routes.

mod alerts;
mod dead_letters;
mod decisions;
mod flights;
mod health;
mod intake;
mod jobs;
mod messages;
mod reference;
mod requests;
mod resources;
mod traffic;

use axum::http::Method;
use msgx_domain::time::Micros;
use schemars::JsonSchema;
use serde::Serialize;

use super::access::Access;
use super::route::Route;
use super::{metrics, openapi};

const OPEN: (Method, Access) = (Method::GET, Access::Anyone);
const GET: (Method, Access) = (Method::GET, Access::Reader);
const POST: (Method, Access) = (Method::POST, Access::Operator);

#[rustfmt::skip]
pub fn all() -> Vec<Route> {
    vec![
        Route::new(OPEN, "/health/live", health::live, "Whether the process answers"),
        Route::new(OPEN, "/health/ready", health::ready, "Whether this instance leads and can commit"),
        Route::new(GET, "/health", health::health, "What is wrong, and the backlog"),
        Route::new(GET, "/metrics", metrics::get, "Metrics for Prometheus"),
        Route::new(OPEN, "/api/v1/openapi.json", openapi::get, "This document"),
        Route::new(GET, "/api/v1/status", health::status, "What is in use, and how far each part has come"),
        Route::new(GET, "/api/v1/latency", health::latency, "Latency by stage in recent seconds, oldest first"),

        Route::new(GET, "/api/v1/flights", flights::list, "Live flights, by id"),
        Route::new(GET, "/api/v1/board", flights::board, "Live flights as short rows, by scheduled time"),
        Route::new(GET, "/api/v1/days", flights::days, "The operation days that have live flights"),
        Route::new(GET, "/api/v1/traffic", traffic::get, "The latest landing or take-off"),
        Route::new(GET, "/api/v1/flights/{id}", flights::get, "One flight: live, deleted or in the history"),
        Route::new(GET, "/api/v1/flights/{id}/history", flights::history, "Why a flight looks as it does"),
        Route::new(GET, "/api/v1/allocations", resources::allocations, "Allocations by flight, conflicts marked"),
        Route::new(GET, "/api/v1/conflicts", resources::conflicts, "Open resource conflicts, oldest first"),
        Route::new(GET, "/api/v1/turnarounds", resources::turnarounds, "Linked arrivals and departures"),
        Route::new(GET, "/api/v1/reference/{type}", reference::list, "The records of a reference type, or seasons"),

        Route::new(POST, "/api/v1/messages", messages::post, "Put an XML message into the mailbox, unparsed"),
        Route::new(GET, "/api/v1/messages/{id}", messages::get, "What became of a message; for operators, its text"),
        Route::new(GET, "/api/v1/dead-letters", dead_letters::messages, "Messages that died"),
        Route::new(GET, "/api/v1/dead-deliveries", dead_letters::deliveries, "Records that a target rejected"),
        Route::new(POST, "/api/v1/requeue", dead_letters::requeue, "Try dead letters, or the failed head, again"),
        Route::new(POST, "/api/v1/dismiss", dead_letters::dismiss, "Forget dead letters"),

        Route::new(GET, "/api/v1/alerts", alerts::list, "Open alerts, oldest first"),
        Route::new(POST, "/api/v1/alerts/{id}/dismiss", alerts::dismiss, "Close an alert that nothing else closes"),
        Route::new(GET, "/api/v1/flights/{id}/overrides", decisions::overrides, "A flight's overrides"),
        Route::new(POST, "/api/v1/flights/{id}/overrides", decisions::set, "Publish a value in place of the AODB's"),
        Route::new(POST, "/api/v1/flights/{id}/overrides/lift", decisions::lift, "Publish the AODB's value again"),
        Route::new(GET, "/api/v1/reviews", decisions::reviews, "Open review tasks, oldest first"),
        Route::new(POST, "/api/v1/reviews/{id}/decision", decisions::settle, "Settle a review task"),
        Route::new(GET, "/api/v1/requests", requests::list, "Open and recent requests to the AODB, newest first"),
        Route::new(POST, "/api/v1/requests", requests::post, "Ask the AODB for a schedule or for reference data"),

        Route::new(GET, "/api/v1/jobs", jobs::runs, "Runs of the housekeeping jobs, newest first"),
        Route::new(POST, "/api/v1/jobs/{name}", jobs::trigger, "Ask for a run of a job now"),
        Route::new(POST, "/api/v1/pause", intake::pause, "Stop reading the mailbox, until a resume or a restart"),
        Route::new(POST, "/api/v1/resume", intake::resume, "Read the mailbox again"),
        Route::new(POST, "/api/v1/reseed", intake::reseed, "Start over in a mailbox whose ids ran backwards"),
    ]
}

/// A command that has taken effect.
#[derive(Serialize, JsonSchema)]
pub struct Decided {
    /// When it was decided.
    at: Micros,
}
