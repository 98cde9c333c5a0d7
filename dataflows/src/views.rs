//! `views`: resource conflicts and turnaround links, kept incrementally on every worker.
//!
//! Each decision has a time of its own, `(clock, step)`, so a conflict that comes and goes within one page is still
//! seen. Work is keyed by resource and quarter of a day, or by registration and day, so the cost of a change does not
//! grow with the number of flights. No trace handle is kept, so every trace compacts up to the frontier.
//!
//! The limits: a window counts for its first [`MAX_WINDOW_DAYS`] days, and at most [`MAX_OVERLAPS`] overlapping pairs
//! are followed that begin on one resource in one quarter.

use differential_dataflow::{AsCollection, VecCollection};
use msgx_domain::Text;
use msgx_domain::flight::{Direction, FlightId, Resource, Use};
use msgx_domain::time::{Micros, Stamp};
use msgx_domain::view::{Claim, Confidence, Finding, Movement, Stay, ViewInput};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Enter, Exchange, Leave};

use crate::topology::Placement;
use crate::{Batch, Flow};

const DAY_SECONDS: i64 = 24 * 3600;
/// A change costs as much as all the history of its key, so a key covers only a few stays.
const QUARTER_SECONDS: i64 = DAY_SECONDS / 4;
const MAX_WINDOW_DAYS: i64 = 31;
const MAX_OVERLAPS: usize = 10_000;

type View<'scope, T> = VecCollection<'scope, (u64, u64), T>;

pub(crate) trait Views<'scope> {
    /// The changes to the findings, on the home worker.
    fn views(self, placement: Placement) -> Flow<'scope, (Stamp, Finding, isize)>;
}

impl<'scope> Views<'scope> for Flow<'scope, Batch<(ViewInput, isize)>> {
    fn views(self, placement: Placement) -> Flow<'scope, (Stamp, Finding, isize)> {
        let outer = self.scope();
        let findings = outer.scoped::<(u64, u64), _, _>("Views", |inner| {
            let updates = self.enter(inner).flat_map(|batch| batch);
            let view_inputs =
                updates.map(|(stamp, (what, difference))| (what, (stamp.at.0, stamp.step), difference)).as_collection();
            let movements =
                view_inputs.clone().flat_map(|what| if let ViewInput::Movement(it) = what { Some(it) } else { None });
            let claims = view_inputs.flat_map(|what| if let ViewInput::Claim(it) = what { Some(it) } else { None });

            let confirmed = confirmed_turnarounds(movements.clone());
            let estimated = estimated_links(movements, confirmed.clone());
            let overlaps = overlaps(claims, confirmed.clone());
            confirmed.map(confirmed_link).concat(estimated).concat(overlaps).inner.leave(outer)
        });
        findings
            .map(|(finding, (at, step), difference)| (Stamp { at: Micros(at), step }, finding, difference))
            .exchange(move |_| placement.home)
    }
}

/// Each arrival and departure of which one names the other; twice if both do.
fn confirmed_turnarounds(movements: View<'_, Movement>) -> View<'_, (Movement, Movement)> {
    let naming = movements.clone().flat_map(|movement| Some((movement.partner?, movement)));
    let pairs = naming
        .join_map(movements.map(|movement| (movement.flight, movement)), |_, one, other| (one.clone(), other.clone()));
    pairs.flat_map(|(one, other)| match (one.direction, other.direction) {
        (Direction::Arrival, Direction::Departure) => Some((one, other)),
        (Direction::Departure, Direction::Arrival) => Some((other, one)),
        _ => None,
    })
}

fn confirmed_link((arrival, departure): (Movement, Movement)) -> Finding {
    Finding::Link(
        (arrival.flight, departure.flight),
        Confidence::Confirmed,
        arrival.registration.or(departure.registration),
    )
}

/// Each arrival whose aircraft next departs within a day, where neither flight has a confirmed link.
fn estimated_links<'scope>(
    movements: View<'scope, Movement>,
    confirmed: View<'scope, (Movement, Movement)>,
) -> View<'scope, Finding> {
    let linked = confirmed.flat_map(|(arrival, departure)| [arrival, departure]);
    let entries = movements.map(|movement| (movement, false)).concat(linked.map(|movement| (movement, true)));
    let by_aircraft_and_day = entries.flat_map(|(movement, is_link)| {
        let Movement { flight, direction, .. } = movement;
        movement.registration.zip(movement.moves_at).into_iter().flat_map(move |(registration, time)| {
            // The day before needs it too, as what may follow its last arrival.
            let day = time.div_euclid(DAY_SECONDS);
            [day - 1, day].map(|day| ((registration.clone(), day), (time, direction, flight, is_link)))
        })
    });
    let links = by_aircraft_and_day.reduce(|(registration, day): &(Text, i64), entries, links| {
        // Sorted by time, with the note that a flight is linked right after the flight.
        let flights: Vec<_> =
            entries.chunk_by(|one, other| one.0.2 == other.0.2).map(|same| *same[same.len() - 1].0).collect();
        for pair in flights.windows(2) {
            if let [(landed, Direction::Arrival, arrival, false), (left, Direction::Departure, departure, false)] =
                *pair
                && landed.div_euclid(DAY_SECONDS) == *day
                && left - landed <= DAY_SECONDS
            {
                links.push((Finding::Link((arrival, departure), Confidence::Estimated, Some(registration.clone())), 1));
            }
        }
    });
    links.map(|(_, link)| link)
}

/// What is known of one master and its code-shares.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum OfMaster {
    /// A turnaround ties them to this other master.
    Tie(FlightId),
    Claim(Claim),
}

/// The masters whose flights are one occupation: a stay's own, and those one turnaround away.
///
/// Ties are not followed further, so two arrivals that name one departure still conflict with each other.
type Occupation = SmallVec<[FlightId; 2]>;

fn overlaps<'scope>(
    claims: View<'scope, Claim>,
    confirmed: View<'scope, (Movement, Movement)>,
) -> View<'scope, Finding> {
    let ties = confirmed.flat_map(|(one, other)| {
        [(one.master, OfMaster::Tie(other.master)), (other.master, OfMaster::Tie(one.master))]
    });
    let by_master = claims.map(|claim| (claim.stay.master, OfMaster::Claim(claim))).concat(ties);
    let tied = by_master.reduce(|master, known, tied| {
        let mut masters = Occupation::from_elem(*master, 1);
        for (entry, _) in known {
            match entry {
                OfMaster::Tie(other) => masters.push(*other),
                OfMaster::Claim(claim) => tied.push(((claim.clone(), masters.clone()), 1)),
            }
        }
    });
    let by_resource_and_quarter = tied.flat_map(|(_, (Claim { stay, resource }, masters))| {
        let stay = Stay { end: stay.end.min(stay.start + MAX_WINDOW_DAYS * DAY_SECONDS), ..stay };
        (quarter_of(stay.start)..=quarter_of(stay.end - 1))
            .map(move |quarter| ((quarter, resource.clone()), (stay, masters.clone())))
    });
    let overlaps = by_resource_and_quarter.reduce(
        |(quarter, _): &(i64, Resource), by_start: &[(&(Stay, Occupation), _)], overlaps| {
            // Each overlap belongs to the quarter in which it begins, which is that of its later stay.
            let first_new = by_start.partition_point(|((stay, _), _)| quarter_of(stay.start) < *quarter);
            let pairs = by_start.iter().enumerate().flat_map(|(place, (earlier, _))| {
                let later = by_start[first_new.max(place + 1)..].iter().map(|(later, _)| *later);
                later.take_while(|later| later.0.start < earlier.0.end).map(move |later| (*earlier, later))
            });
            let conflicting = pairs.filter(|(earlier, later)| !earlier.1.contains(&later.0.master));
            overlaps
                .extend(conflicting.take(MAX_OVERLAPS).map(|(earlier, later)| ([earlier, later].map(named_use), 1)));
        },
    );
    overlaps.map(|((_, resource), [one, other])| {
        Finding::Overlap((resource, one.0.min(other.0), one.0.max(other.0)), [one.1, other.1])
    })
}

fn quarter_of(seconds: i64) -> i64 {
    seconds.div_euclid(QUARTER_SECONDS)
}

/// A use, with the lowest flight of its occupation, which names that.
fn named_use((stay, masters): &(Stay, Occupation)) -> (FlightId, Use) {
    (masters.iter().copied().fold(stay.master, Ord::min), stay.used)
}
