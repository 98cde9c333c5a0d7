//! Who holds which stand or gate when, where that overlaps, and which flights share an aircraft.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use msgx_domain::Text;
use msgx_domain::flight::{Allocation, Fact, Flight, FlightId, ResourceType};
use msgx_domain::state::State;
use msgx_domain::time::{Day, Micros, utc_text};
use msgx_domain::view::{Conflict, Link};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::flights::{Movement, number};
use crate::http::fault::{Answer, Fault};
use crate::http::input::List;
use crate::http::page::{Page, Pair};
use crate::http::route::Call;
use crate::times::span_of;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AllocationFilter {
    /// Those of this operation day's flights, and those of the days beside it that reach into it.
    day: Option<Day>,
    /// Those of this type. Unset, those of the exclusive types.
    #[serde(rename = "type")]
    resource_type: Option<ResourceType>,
}

/// One bar of a Gantt chart.
#[derive(Serialize, JsonSchema)]
pub struct Bar {
    allocation_id: Text,
    resource_type: ResourceType,
    /// The resource's code, such as `012`.
    code: Text,
    flight_id: FlightId,
    /// `FLNO`.
    number: Option<Text>,
    direction: Option<Movement>,
    /// The planned start.
    start_at: Option<Text>,
    /// The planned end.
    end_at: Option<Text>,
    /// Whether it is part of an open conflict.
    conflict: bool,
}

/// Cancelled flights occupy nothing, so they have no bars.
pub async fn allocations(call: Call, List(paging, filter): List<AllocationFilter>) -> Answer<Page<Bar>> {
    let (api, AllocationFilter { day, resource_type }) = (&call.api, filter);
    let span = day.map(|day| span_of(day, &api.calendar)).transpose().map_err(Fault::unreadable)?;
    let span = span.map(|span| [span.start, span.end].map(|time| utc_text(time.timestamp())));
    let first = paging.after::<Pair<FlightId, Text>>()?.map_or(FlightId(0), |after| after.0);
    let is_near = |flight: &&Arc<Flight>| day.zip(flight.day).is_none_or(|(wanted, own)| wanted.distance(own) <= 1);
    let (flights, conflicts): (Vec<_>, Vec<_>) = api.read(|state| {
        let flights = state.flights.range(first..).map(|(_, flight)| flight).filter(is_near).cloned().collect();
        (flights, state.conflicts.iter().map(|(key, open)| (key.clone(), open.clone())).collect())
    })?;
    let overlapping: BTreeSet<_> = conflicts.iter().flat_map(|(_, open)| &open.conflict.affected_allocations).collect();
    // Those that overlapped at first may have moved on, while the two occupations still do.
    let occupations: BTreeSet<_> =
        conflicts.iter().flat_map(|((resource, one, other), _)| [(resource, one), (resource, other)]).collect();
    let types = resource_type.map_or_else(|| api.settings.msgx.resources.exclusive.clone(), |only| vec![only]);
    let bars = flights.iter().filter(|flight| flight.text(Fact::Cncl.name()).is_none()).flat_map(|flight| {
        let mut held = flight.allocations(|kind, _| types.contains(&kind));
        held.retain(|Allocation { window, .. }| {
            span.as_ref().filter(|_| flight.day != day).is_none_or(|[start, end]| {
                window.start_at.zip(window.end_at).is_some_and(|(from, to)| from < end.as_str() && start.as_str() < to)
            })
        });
        let by_id: BTreeMap<_, _> = held.into_iter().map(|held| (held.id(), held)).collect();
        by_id.into_iter().map(|(id, Allocation { resource, window, .. })| Bar {
            conflict: overlapping.contains(&id) || occupations.contains(&(&resource, &flight.id)),
            allocation_id: id,
            resource_type: resource.resource_type,
            code: resource.code,
            flight_id: flight.id,
            number: number(flight).map(Text::from),
            direction: Movement::of(flight),
            start_at: window.start_at.map(Text::from),
            end_at: window.end_at.map(Text::from),
        })
    });
    paging.of_sorted(bars, |bar| Pair(bar.flight_id, bar.allocation_id.clone()))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlightsFilter {
    /// Those with a flight of this operation day.
    day: Option<Day>,
    /// Those with this flight.
    flight: Option<FlightId>,
}

impl FlightsFilter {
    fn admits(&self, ids: &[FlightId], state: &State) -> bool {
        let is_of_day = |id| state.flights.get(id).is_some_and(|flight| flight.day == self.day);
        self.flight.is_none_or(|flight| ids.contains(&flight)) && (self.day.is_none() || ids.iter().any(is_of_day))
    }
}

/// A conflict that has not ended.
#[derive(Serialize, JsonSchema)]
pub struct StandingConflict {
    #[serde(flatten)]
    conflict: Conflict,
    /// The `FLNO` of each of the affected flights.
    numbers: Vec<Option<Text>>,
    /// When it began.
    raised_at: Micros,
    /// One sentence for the operator.
    summary: String,
}

pub async fn conflicts(call: Call, List(paging, filter): List<FlightsFilter>) -> Answer<Page<StandingConflict>> {
    let open = call.api.read(|state| {
        state.conflicts.values().filter(|open| filter.admits(&open.conflict.affected_flights, state)).cloned().collect()
    })?;
    let page = paging.of(open, |open| Pair(open.alert.raised_at, open.conflict.alert_id.clone()))?;
    let number_of = |id, state: &State| state.flights.get(&id).and_then(|flight| number(flight)).map(Text::from);
    call.api.read(|state| {
        page.map(|open| StandingConflict {
            conflict: open.conflict.clone(),
            numbers: open.conflict.affected_flights.iter().map(|id| number_of(*id, state)).collect(),
            raised_at: open.alert.raised_at,
            summary: open.alert.alert.summary.clone(),
        })
    })
}

pub async fn turnarounds(call: Call, List(paging, filter): List<FlightsFilter>) -> Answer<Page<Arc<Link>>> {
    call.api.read(|state| {
        let links =
            state.links.iter().filter(|((arrival, departure), _)| filter.admits(&[*arrival, *departure], state));
        let page = paging.of_sorted(links, |((arrival, departure), _)| Pair(*arrival, *departure))?;
        Ok(page.map(|(_, link)| link.clone()))
    })?
}
