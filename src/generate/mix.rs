//! The kinds of day that a feed can describe, and what a disrupted one adds to the usual.

use clap::ValueEnum;
use fastrand::Rng;

use super::airport::{Airport, Stand};
use super::day::{Fate, Visit};
use super::script::Script;
use super::wire::{HOUR, MINUTE, Seconds};

/// Which messages a feed is heavy in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Mix {
    /// Mostly estimates and actual times, with few changes to the plan
    #[default]
    Usual,
    /// Bad weather: long delays, cancellations, changes of stand and gate, and schedule records sent again
    Disrupted,
    /// Every flight has a code-share, which gets only actual times, stands and status
    Hub,
}

/// A change of plan for both legs of a visit.
#[derive(Clone)]
pub(super) struct Replan {
    pub at: Seconds,
    stand: Stand,
    gate: u32,
}

/// Spoils a visit's usual plan.
pub(super) fn disrupt(visit: &mut Visit, airport: &Airport, rng: &mut Rng) {
    visit.fate = match (visit.fate, rng.u8(..100)) {
        (Fate::Flown, 0..10) => Fate::Cancelled,
        (Fate::Flown, 10..13) => Fate::Diverted,
        (fate, _) => fate,
    };
    if rng.u8(..10) < 7 {
        let hold = MINUTE * rng.i64(35..180);
        visit.arrival.delay += hold;
        visit.departure.iter_mut().for_each(|departure| departure.delay += hold);
    }
    if visit.fate != Fate::Flown {
        return;
    }
    // Planners try other stands, which often are taken, and settle on the visit's own before it lands.
    let (first, last) = (visit.begins() + 2 * HOUR, visit.arrival.scheduled + visit.arrival.delay - 30 * MINUTE);
    let tries = rng.i64(3..9);
    for turn in 0..tries {
        let gate = rng.u32(..airport.contact_stands);
        let stand = if rng.bool() { Stand::Contact(gate) } else { Stand::Remote(gate % airport.remote_stands()) };
        visit.replans.push(Replan { at: first + (last - first) * turn / tries, stand, gate });
    }
    visit.replans.push(Replan { at: last, stand: visit.new_stand.unwrap_or(visit.stand), gate: visit.gate });
}

/// Sends a leg's part in each change of plan, with the delay as far as it is known by then.
pub(super) fn write_replans(script: &mut Script<'_>) {
    let elements = script.elements;
    let (leg, replans) = (elements.leg, &elements.visit.replans);
    for (turn, &Replan { at, stand, gate }) in (1..).zip(replans) {
        let delay = leg.delay.max(0) / MINUTE * turn / replans.len() as i64 * MINUTE;
        script.send(at, "PSDT", elements.stand(stand, 5 * MINUTE));
        script.set(at, "STND", stand);
        if !leg.arrives {
            script.send(at, "GTDT", elements.gate_numbered(gate, None, None));
        }
        script.announce_delay(at, delay);
    }
}
