//! Draws a day's traffic: which aircraft come, when, where they park and what goes wrong.

use std::ops::Range;

use fastrand::Rng;

use super::Plan;
use super::airport::{AIRCRAFT, AIRLINES, Airport, STATIONS, Stand, Station, TRAFFIC_MINUTES};
use super::mix::{Mix, Replan, disrupt};
use super::wire::{HOUR, MINUTE, Seconds};

/// What becomes of a visit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Flown,
    Cancelled,
    /// The arrival lands elsewhere, and the departure is cancelled.
    Diverted,
    /// Deleted by `FDEL`.
    Deleted,
    /// Deleted by `SCHD` `DEL`.
    Struck,
    /// Left out of the second download.
    Withdrawn,
}

/// Which legs of a visit name each other in `TAID`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    Both,
    ArrivalOnly,
    /// Only the registration ties them.
    Neither,
}

/// One `FLID`.
#[derive(Clone)]
pub(super) struct Leg {
    pub id: u64,
    pub airline: &'static str,
    pub number: u32,
    pub arrives: bool,
    pub scheduled: Seconds,
    pub station: &'static Station,
    /// How late it really is.
    pub delay: Seconds,
}

impl Leg {
    pub fn flight_number(&self) -> String {
        format!("{}{}", self.airline, self.number)
    }

    pub fn direction(&self) -> &'static str {
        if self.arrives { "A" } else { "D" }
    }
}

/// An aircraft's stay at the airport.
#[derive(Clone)]
pub(super) struct Visit {
    pub arrival: Leg,
    /// Only the day's last aircraft may stay for the night.
    pub departure: Option<Leg>,
    /// Another carrier's numbers for the arrival and the departure.
    pub code_shares: Vec<Leg>,
    pub aircraft: u32,
    pub link: Link,
    pub fate: Fate,
    pub ad_hoc: bool,
    pub stand: Stand,
    /// Where it is moved before it lands.
    pub new_stand: Option<Stand>,
    pub gate: u32,
    /// Only a disrupted day has any.
    pub replans: Vec<Replan>,
}

impl Visit {
    /// When its first update may be sent.
    pub fn begins(&self) -> Seconds {
        self.arrival.scheduled - 6 * HOUR
    }

    /// The operating legs.
    pub fn legs(&self) -> impl Iterator<Item = &Leg> + Clone {
        [&self.arrival].into_iter().chain(&self.departure)
    }

    pub fn flights(&self) -> Range<u64> {
        self.arrival.id..self.arrival.id + (self.legs().count() + self.code_shares.len()) as u64
    }

    /// The other operating leg.
    pub fn partner_of(&self, leg: &Leg) -> Option<&Leg> {
        self.legs().find(|other| other.arrives != leg.arrives)
    }

    /// The IATA type and the seats.
    pub fn aircraft_type(&self) -> (&'static str, u32) {
        let (code, _, seats) = AIRCRAFT[self.aircraft as usize % AIRCRAFT.len()];
        (code, seats)
    }

    pub fn leaves(&self) -> Seconds {
        self.departure.as_ref().map_or(self.arrival.scheduled + 2 * HOUR, |departure| departure.scheduled)
    }
}

/// A day's visits. The planned ones take exactly `flights_per_day` ids from `next_flight`, and ad hoc ones the next.
pub(super) fn visits(
    plan: &Plan,
    airport: &Airport,
    morning: Seconds,
    next_flight: &mut u64,
    rng: &mut Rng,
) -> Vec<Visit> {
    let mut sizes = Vec::new();
    let mut left = plan.flights_per_day;
    while left > 0 {
        let size = left.min(if rng.u8(..12) == 0 || plan.mix == Mix::Hub { 4 } else { 2 });
        sizes.push(size);
        left -= size;
    }
    let count = sizes.len() as u32;
    let arrival_of = |turn: u32| morning + into_the_day(f64::from(turn) / f64::from(count));
    let mut visits: Vec<Visit> = Vec::new();
    for (turn, size) in (0..).zip(sizes) {
        let mut visit = visit(turn, size, arrival_of(turn), next_flight, rng);
        visit.fate = fate(plan.same_flights, rng);
        park(&mut visit, visits.last(), airport, rng);
        if plan.mix == Mix::Disrupted {
            disrupt(&mut visit, airport, rng);
        }
        visits.push(visit);
    }
    for (extra, turn) in (0..).zip((25..count).step_by(100)) {
        let stand = Stand::Remote(airport.remote_stands() / 2 + extra % (airport.remote_stands() / 2));
        let visit = visit(airport.aircraft + extra, 2, arrival_of(turn), next_flight, rng);
        // Passengers of remote stands are bussed from a gate beyond those of the contact stands.
        let gate = airport.contact_stands + extra % (airport.remote_stands() / 2);
        visits.push(Visit { ad_hoc: true, stand, gate, ..visit });
    }
    visits
}

/// Spreads arrivals over the day in four waves, on the timetable's five minutes.
fn into_the_day(share: f64) -> Seconds {
    const WAVES: f64 = 4.0;
    // A triangle wave needs only the arithmetic that gives the same bits on every machine.
    let swing = (((share * WAVES + 0.25).fract() - 0.5).abs() - 0.25) * 0.3;
    ((share + swing / WAVES + 0.02) * f64::from(TRAFFIC_MINUTES) / 5.0) as i64 * 5 * MINUTE
}

fn visit(aircraft: u32, flights: u32, scheduled: Seconds, next_flight: &mut u64, rng: &mut Rng) -> Visit {
    let carrier = aircraft as usize % AIRLINES.len();
    let (airline, number) = (AIRLINES[carrier][0], 1001 + aircraft / AIRLINES.len() as u32 * 2);
    let station = &STATIONS[rng.u32(..STATIONS.len() as u32) as usize];
    let delay = MINUTE * if rng.u8(..7) == 0 { rng.i64(20..100) } else { rng.i64(-12..12) };
    let ground = 5 * MINUTE * rng.i64(12..=24);
    let id = *next_flight;
    *next_flight += u64::from(flights);
    let arrival = Leg { id, airline, number, arrives: true, scheduled, station, delay };
    let departure = Leg {
        id: id + 1,
        number: number + 1,
        arrives: false,
        scheduled: scheduled + ground,
        delay: (delay + 55 * MINUTE - ground).max(0) + MINUTE * rng.i64(0..8),
        ..arrival.clone()
    };
    let partner = AIRLINES[(carrier + 1) % AIRLINES.len()][0];
    let shared = |leg: &Leg| Leg { id: leg.id + 2, airline: partner, number: leg.number + 5000, ..leg.clone() };
    Visit {
        code_shares: [&arrival, &departure].into_iter().take(flights.saturating_sub(2) as usize).map(shared).collect(),
        departure: (flights > 1).then_some(departure),
        arrival,
        aircraft,
        link: match rng.u8(..40) {
            0 => Link::Neither,
            1..=4 => Link::ArrivalOnly,
            _ => Link::Both,
        },
        fate: Fate::Flown,
        ad_hoc: false,
        stand: Stand::Contact(0),
        new_stand: None,
        gate: 0,
        replans: Vec::new(),
    }
}

fn fate(keep_live: bool, rng: &mut Rng) -> Fate {
    match rng.u8(..200) {
        0..3 => Fate::Cancelled,
        3 => Fate::Diverted,
        4 if !keep_live => Fate::Deleted,
        5 if !keep_live => Fate::Struck,
        6 if !keep_live => Fate::Withdrawn,
        _ => Fate::Flown,
    }
}

/// Takes stands and gates in turn, but for a planner's rare slip, which is usually put right in time.
fn park(visit: &mut Visit, previous: Option<&Visit>, airport: &Airport, rng: &mut Rng) {
    let own = visit.aircraft % airport.contact_stands;
    (visit.stand, visit.gate) = (Stand::Contact(own), own);
    match (previous, rng.u8(..200)) {
        (Some(previous), 0..2) => (visit.stand, visit.new_stand) = (previous.stand, Some(visit.stand)),
        (Some(previous), 2) => visit.stand = previous.stand,
        (Some(previous), 3) => visit.gate = previous.gate,
        (_, 100..) if own.is_multiple_of(4) => visit.new_stand = Some(Stand::Remote(own / 4)),
        _ => {}
    }
}
