//! Review tasks, and the manual decisions that override facts.

use std::sync::Arc;

use compact_str::format_compact;

use super::Ledger;
use super::publish::Origin;
use crate::Text;
use crate::alert::{Review, ReviewType};
use crate::events::{DecisionType, ManualDecisionRecorded, Removal, ReviewTaskClosed};
use crate::flight::{Fact, Flight, FlightId};
use crate::input::Signature;
use crate::state::Entry;
use crate::view::seconds;

const FLIGHT_AGGREGATE: &str = "FlightOperation";

impl Ledger {
    /// Why a person should look at an observation that took a published fact from `previous` to `current`.
    pub(super) fn needs_review(
        &self,
        flight: &Flight,
        fact: Fact,
        previous: Option<&str>,
        current: Option<&str>,
        observed: &str,
    ) -> Option<ReviewType> {
        if flight.is_overridden(fact) {
            return (current != Some(observed)).then_some(ReviewType::OverrideConflict);
        }
        let (previous, current) = previous.zip(current).filter(|_| fact.is_actual())?;
        let moved = seconds(previous)?.abs_diff(seconds(current)?);
        (moved > self.rules.tolerance.as_secs()).then_some(ReviewType::MilestoneConflict)
    }

    pub(super) fn open_review(
        &mut self,
        flight: FlightId,
        fact: Fact,
        review_type: ReviewType,
        previous: Option<&str>,
        observed: &str,
    ) {
        if self.state.reviews.contains_key(&(flight, fact)) {
            return;
        }
        let was = previous.unwrap_or("unset");
        let review = Review {
            review_task_id: self.cause.next_name("review"),
            review_type,
            target_aggregate_type: FLIGHT_AGGREGATE.into(),
            target_aggregate_id: flight,
            reason: match review_type {
                ReviewType::MilestoneConflict => format!("{fact} moved from {was} to {observed}"),
                ReviewType::OverrideConflict => format!("{fact} is overridden as {was}, but the AODB says {observed}"),
            },
            field_name: fact,
            previous_value: previous.map(Text::from),
            observed_value: observed.into(),
            opened_at: self.now(),
        };
        self.emit(&review);
        self.put(Entry::Review((flight, fact), Some(Arc::new(review))));
    }

    pub(super) fn close_review(&mut self, flight: FlightId, fact: Fact) {
        if let Some(review) = self.state.reviews.get(&(flight, fact)).cloned() {
            let (review_task_id, decision_ref) = (&review.review_task_id, &self.cause.name.clone());
            self.emit(&ReviewTaskClosed {
                review_task_id,
                target_aggregate_id: flight,
                field_name: fact,
                decision_ref,
            });
            self.put(Entry::Review((flight, fact), None));
        }
    }

    pub(super) fn override_fact(&mut self, flight: FlightId, fact: Fact, value: Option<Text>, by: &Signature) {
        self.decide_manually(flight, fact, DecisionType::FieldOverride, by, |flight| {
            set_override(flight, fact, Some(value))
        });
    }

    pub(super) fn lift_override(&mut self, flight: FlightId, fact: Fact, by: &Signature) {
        if self.state.flights.get(&flight).is_some_and(|flight| flight.is_overridden(fact)) {
            self.decide_manually(flight, fact, DecisionType::OverrideLifted, by, |flight| {
                set_override(flight, fact, None)
            });
        }
    }

    /// Choosing the AODB's value needs no override, and ends any. Choosing another makes it one.
    pub(super) fn settle_review(&mut self, id: &str, chosen: Option<Text>, by: &Signature) {
        let Some(&(flight, fact)) =
            self.state.reviews.iter().find(|open| open.1.review_task_id == id).map(|open| open.0)
        else {
            return;
        };
        self.decide_manually(flight, fact, DecisionType::ReviewSettled, by, |flight| {
            if let Some(chosen) = chosen {
                let differs = flight.observed_facts()[fact] != Some(&chosen);
                set_override(flight, fact, differs.then_some(Some(chosen)));
            }
        });
    }

    fn decide_manually(
        &mut self,
        id: FlightId,
        fact: Fact,
        decision_type: DecisionType,
        by: &Signature,
        change: impl FnOnce(&mut Flight),
    ) {
        let mut edit = self.edit(id);
        if !edit.before.is_live() {
            return;
        }
        change(&mut edit.after);
        self.emit(&ManualDecisionRecorded {
            decision_id: &self.cause.name.clone(),
            decision_type,
            target_aggregate_type: FLIGHT_AGGREGATE,
            target_aggregate_id: id,
            field_name: fact,
            selected_value: edit.after.facts()[fact],
            reason: &by.reason,
            operator: &by.operator,
        });
        self.close_review(id, fact);
        let what = format_compact!("{decision_type} of {fact} by {}: {}", by.operator, by.reason);
        self.publish([edit], &Origin::Decision(what, Removal::Deleted));
    }
}

fn set_override(flight: &mut Flight, fact: Fact, value: Option<Option<Text>>) {
    flight.overrides.retain(|held| held.0 != fact);
    flight.overrides.extend(value.map(|value| (fact, value)));
    flight.overrides.sort();
}
