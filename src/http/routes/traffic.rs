//! How far the airport's day has come, by its flights. In a demo or a backlog, the clock does not say.

use std::cmp::Reverse;

use msgx_domain::time::{Day, Micros};
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::fault::Answer;
use crate::http::route::Call;

/// Only the movements that changed last count, so one stray time far ahead is soon forgotten.
const RECENT_MOVEMENTS: usize = 50;

/// Where the traffic stands.
#[derive(Serialize, JsonSchema)]
pub struct Traffic {
    /// The latest landing or take-off among the flights that changed last. Null if no live flight has had one.
    latest_movement: Option<Micros>,
    /// Its operation day.
    day: Option<Day>,
}

pub async fn get(call: Call, (): ()) -> Answer<Traffic> {
    let mut flights: Vec<_> = call.api.read(|state| state.live_flights().cloned().collect())?;
    flights.sort_by_cached_key(|flight| Reverse(flight.changed_at));
    let movements = flights.iter().filter_map(|flight| flight.text("ACTT")?.parse::<Micros>().ok());
    let latest_movement = movements.take(RECENT_MOVEMENTS).max();
    Ok(Traffic { latest_movement, day: latest_movement.map(|at| call.api.calendar.day_of(at.timestamp())) })
}
