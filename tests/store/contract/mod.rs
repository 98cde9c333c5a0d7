//! What every store must do, checked with the commits of the real dataflow, on virtual time.

pub mod commits;
mod connection;
pub mod jobs;
mod leading;
pub mod reading;
pub mod retention;

use anyhow::Result;
use msgexchange::store::{Database, Store};

pub use leading::Leading;

use connection::Connection;

/// Where one store lies.
pub trait Place {
    /// A new connection.
    fn connect(&self) -> Box<dyn Database>;

    fn store(&self) -> Store {
        Store::new(Connection::to(self.connect()))
    }

    /// How many rows follow `FROM`.
    fn count(&self, from: &str) -> Result<u64> {
        self.connect().query(&format!("SELECT COUNT(*) FROM {from}"), &[])?.remove(0).number()
    }
}

/// Declares each scenario as a test, on a place from this function.
macro_rules! tests {
    ($place:ident) => {
        contract::tests!($place:
            commits::a_load_equals_what_was_committed_and_a_new_leader_goes_on_from_it
            commits::a_commit_whose_reply_was_lost_can_be_repeated
            commits::a_commit_that_fails_leaves_nothing
            commits::one_instance_leads_and_a_deposed_one_cannot_write
            commits::a_rewound_store_stops_its_leader
            commits::a_newer_schema_is_refused
            reading::segments_hold_each_record_and_cursors_are_kept
            reading::dead_letters_are_kept_until_they_are_dismissed
            reading::released_holes_are_kept_until_they_are_filled
            reading::an_export_replays_from_each_checkpoint
            retention::nothing_young_undelivered_or_dead_is_removed
            retention::an_outcome_outlives_its_identity
            retention::a_walk_in_small_steps_misses_no_row
            jobs::missed_days_are_made_up_once
            jobs::a_sweep_removes_only_what_was_written_and_has_not_changed
            jobs::a_failing_job_backs_off_and_the_others_run
            jobs::with_the_history_off_no_flight_is_removed
            jobs::an_archive_stops_before_a_row_with_no_outcome
            jobs::jobs_killed_at_any_call_lose_nothing
            jobs::runs_are_requested_once_and_listed_newest_first
        );
    };
    ($place:ident: $($module:ident::$scenario:ident)*) => {
        $(#[test]
        fn $scenario() -> anyhow::Result<()> {
            contract::$module::$scenario(&$place()?)
        })*
    };
}
pub(crate) use tests;
