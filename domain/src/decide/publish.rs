//! Turns the difference between a flight's old and new state into its version, its events and its views.

use std::sync::Arc;

use compact_str::{ToCompactString, format_compact};

use super::{Ledger, Shown};
use crate::change::Change;
use crate::events::{
    Cause, FlightImported, FlightRemoved, MilestoneObserved, PublishedFactUpdated, Removal, ResourceAssigned,
    ResourceReleased,
};
use crate::flight::{Allocation, Direction, Fact, Facts, Flight, FlightId, RESOURCE_LISTS, Resource, Step, Use};
use crate::outcome::Flag;
use crate::sis::{Header, Value};
use crate::state::Entry;
use crate::view::turnaround_id;
use crate::{Few, Text};

/// A flight before and after one decision.
pub(super) struct Edit {
    pub before: Arc<Flight>,
    pub after: Flight,
    /// The facts to which an update gave a value, whether or not that value won.
    pub given: Few<(Fact, Text)>,
    /// The names of all fields that may have changed.
    pub written: Few<Text>,
}

/// What kind of thing edited the flights.
pub(super) enum Origin<'a> {
    Update(&'a Header),
    Schedule(&'a Header),
    /// A person or a job: what it did, and the reason to give if that removes the flight.
    Decision(Text, Removal),
}

/// An edit that is in the state and has yet to be told.
struct Applied {
    before: Arc<Flight>,
    after: Arc<Flight>,
    given: Few<(Fact, Text)>,
    /// The names of the fields that changed.
    changes: Few<Text>,
}

impl Applied {
    /// Whether the flight came, went, or changed in a field that `matters`.
    fn affects(&self, matters: impl Fn(&str) -> bool) -> bool {
        self.before.is_live() != self.after.is_live() || self.changes.iter().any(|name| matters(name))
    }
}

impl Ledger {
    pub(super) fn edit(&self, id: FlightId) -> Edit {
        let before = self.state.flights.get(&id).cloned().unwrap_or_else(|| Arc::new(Flight::new(id)));
        Edit { after: Flight::clone(&before), before, given: Few::new(), written: Few::new() }
    }

    /// Stores every edit and then tells of each, so that an event sees the flights that came with it.
    pub(super) fn publish(&mut self, edits: impl IntoIterator<Item = Edit>, origin: &Origin<'_>) {
        let applied: Few<_> = edits.into_iter().map(|edit| self.store(edit)).collect();
        for flight in applied {
            let changed = flight.after.version != flight.before.version;
            // To a reader of `schd`, a swept flight would look like one that the AODB deleted.
            let published = changed && !matches!(origin, Origin::Decision(_, Removal::Archived));
            if published {
                self.show(Shown::Flight(flight.after.clone()));
            }
            if changed {
                self.tell_allocations(&flight);
                self.update_views(&flight);
            }
            if flight.after.is_live() {
                self.tell_facts(&flight, origin);
            } else if flight.before.is_live() {
                let reason = if let Origin::Decision(_, reason) = origin { *reason } else { Removal::Deleted };
                Fact::ALL.into_iter().for_each(|fact| self.close_review(flight.after.id, fact));
                self.emit(&FlightRemoved { flight_id: flight.after.id, reason });
            }
            // A download that leaves a flight as it is would otherwise add a line to every flight's story.
            if self.with_steps && (published || !matches!(origin, Origin::Schedule(_))) {
                self.keep_step(flight, origin, published);
            }
        }
    }

    fn store(&mut self, Edit { before, mut after, given, written: mut changes }: Edit) -> Applied {
        changes.sort();
        changes.dedup();
        changes.retain(|name| after.differs_in(name, &before));
        let differs = !changes.is_empty() || after.overrides != before.overrides || after.day != before.day;
        if after.is_live() != before.is_live() || (differs && after.is_live()) {
            after.version += 1;
        }
        if differs || after.deleted != before.deleted || !after.is_named() {
            after.changed_at = self.now();
        }
        if after.is_live() {
            self.number_leg(&mut after);
        }
        let after = Arc::new(after);
        self.put(Entry::Flight(after.id, Some(after.clone())));
        Applied { before, after, given, changes }
    }

    fn tell_facts(&mut self, flight: &Applied, origin: &Origin<'_>) {
        let Applied { before, after, given, changes } = flight;
        let is_whole = after.overrides != before.overrides || flight.affects(|name| name == "MVIN");
        let mut touched = [is_whole; Fact::ALL.len()];
        let fed = changes.iter().filter_map(|name| Fact::fed_by(name)).flatten();
        fed.chain(given.iter().map(|given| given.0)).for_each(|fact| touched[fact as usize] = true);
        if !touched.contains(&true) {
            return;
        }
        let is_touched = |fact: Fact| touched[fact as usize];
        let observed = after.observed_among(is_touched);
        let (observed_before, published_before) = if before.is_live() {
            let observed = before.observed_among(is_touched);
            (observed, observed.overridden_as(before))
        } else {
            self.tell_import(after);
            (Facts::default(), Facts::default())
        };
        let published = observed.overridden_as(after);
        for fact in Fact::ALL.into_iter().filter(|fact| is_touched(*fact)) {
            let values = [published_before[fact], published[fact]];
            let observation = match origin {
                Origin::Update(header) => {
                    given.iter().rfind(|given| given.0 == fact).map(|given| (*header, given.1.as_str()))
                }
                Origin::Schedule(header) => {
                    observed[fact].filter(|_| observed[fact] != observed_before[fact]).map(|value| (*header, value))
                }
                Origin::Decision(..) => None,
            };
            if observation.is_some() || values[0] != values[1] {
                self.tell_fact(after, fact, values, observation);
            }
        }
    }

    /// Tells of one fact, given its published values before and after, and what a message observed of it.
    fn tell_fact(
        &mut self,
        flight: &Flight,
        fact: Fact,
        [previous_value, current_value]: [Option<&str>; 2],
        observation: Option<(&Header, &str)>,
    ) {
        let review =
            observation.and_then(|(_, value)| self.needs_review(flight, fact, previous_value, current_value, value));
        let flags = self.cause.flags.len();
        self.cause.flags.extend(review.is_some().then_some(Flag::Disputed));
        let cause = self.cause.name.clone();
        if let Some((header, observed_value)) = observation.filter(|_| fact.is_milestone()) {
            let row = Cause::row_in(&cause).unwrap_or(&cause);
            self.emit(&MilestoneObserved {
                observation_id: &["obs", row, &Text::from(flight.id), fact.name()].join("_"),
                flight_id: flight.id,
                milestone_type: fact,
                observed_value,
                source_sequence: &(header.sender.clone() + "-" + &header.sequence),
                raw_message_ref: &cause,
            });
        }
        if previous_value != current_value {
            self.emit(&PublishedFactUpdated {
                flight_id: flight.id,
                field_name: fact,
                previous_value,
                current_value,
                decision_ref: &cause,
                published_state_version: flight.version,
            });
        }
        self.cause.flags.truncate(flags);
        if let Some((review_type, (_, value))) = review.zip(observation) {
            self.open_review(flight.id, fact, review_type, previous_value, value);
        }
    }

    fn tell_import(&mut self, flight: &Flight) {
        let (Some(((day, carrier, number), leg)), Some(op_date)) = (flight.leg.as_deref(), flight.day) else { return };
        self.emit(&FlightImported {
            flight_id: flight.id,
            flight_key: &format_compact!("{carrier}-{number}-{day}-{leg}"),
            op_date,
            carrier,
            flight_number: number,
            leg_no: &leg.to_compact_string(),
            batch_id: &self.cause.name.clone(),
        });
    }

    fn tell_allocations(&mut self, flight: &Applied) {
        fn key<'a>(held: &'a Allocation<'_>) -> (&'a Resource, Use) {
            (&held.resource, held.used)
        }
        if !flight.affects(|name| RESOURCE_LISTS.iter().any(|(_, list, _)| *list == name)) {
            return;
        }
        let touched = |_, list: &str| flight.affects(|name| name == list);
        let (mut before, after) = (flight.before.allocations(touched), flight.after.allocations(touched));
        let (flight_id, mut turnaround) = (flight.after.id, None);
        before.sort_by(|one, other| key(one).cmp(&key(other)));
        let earlier: Vec<_> =
            after.iter().map(|held| before.binary_search_by(|old| key(old).cmp(&key(held))).ok()).collect();
        let mut kept = vec![false; before.len()];
        earlier.iter().flatten().for_each(|place| kept[*place] = true);
        for (held, _) in before.iter().zip(kept).filter(|(_, kept)| !kept) {
            let (resource_id, resource_type) = (&held.resource.id(), held.resource.resource_type);
            self.emit(&ResourceReleased { allocation_id: &held.id(), resource_id, resource_type, flight_id });
        }
        for (held, place) in after.iter().zip(earlier) {
            if place.is_some_and(|place| before[place].window == held.window) {
                continue;
            }
            let resource_type = held.resource.resource_type;
            let turnaround = turnaround.get_or_insert_with(|| self.own_turnaround(&flight.after));
            self.emit(&ResourceAssigned {
                allocation_id: &held.id(),
                resource_id: &held.resource.id(),
                resource_type,
                flight_id,
                turnaround_id: turnaround.as_deref(),
                lock_type: if self.rules.exclusive.contains(&resource_type) { "hard" } else { "soft" },
                assignment_source: "aodb",
                validity_window: held.window,
            });
        }
    }

    fn own_turnaround(&self, flight: &Flight) -> Option<Text> {
        let partner = self.state.flights.get(&flight.reference("TAID")?).filter(|partner| partner.is_live())?;
        match (flight.direction()?, partner.direction()?) {
            (Direction::Arrival, Direction::Departure) => Some(turnaround_id((flight.id, partner.id))),
            (Direction::Departure, Direction::Arrival) => Some(turnaround_id((partner.id, flight.id))),
            _ => None,
        }
    }

    fn update_views(&mut self, flight: &Applied) {
        let exclusive = &self.rules.exclusive;
        if !flight.affects(|name| Flight::is_viewed(name, exclusive)) {
            return;
        }
        let (before, after) = (flight.before.view_inputs(exclusive), flight.after.view_inputs(exclusive));
        for (these, those, difference) in [(&before, &after, -1), (&after, &before, 1)] {
            for input in these.iter().filter(|input| those.binary_search(input).is_err()) {
                self.feed_views(input.clone(), difference);
            }
        }
    }

    fn keep_step(&mut self, flight: Applied, origin: &Origin<'_>, published: bool) {
        let Applied { before, after, changes, .. } = flight;
        let mut changes: Vec<_> = changes.into_iter().map(|name| (name.clone(), after.value(&name))).collect();
        let what = match origin {
            Origin::Update(header) | Origin::Schedule(header) => {
                header.kind.message_type.clone() + " " + &header.kind.subtype
            }
            Origin::Decision(what, _) => what.clone(),
        };
        if after.overrides != before.overrides {
            let (old, new) = (before.facts(), after.facts());
            let differing = Fact::ALL.into_iter().filter(|fact| old[*fact] != new[*fact]);
            changes.extend(differing.map(|fact| (fact.name().into(), new[fact].map(Value::from))));
        }
        let (at, cause, flags) = (self.now(), self.cause.name.clone(), self.cause.flags.clone());
        let step = Step { at, cause, what, flags, version: after.version, live: after.is_live(), published, changes };
        self.change(Change::Step(after.id, Box::new(step)));
    }
}
