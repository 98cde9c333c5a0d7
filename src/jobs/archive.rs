//! `ARCHIVE`: moves old marked rows to the mailbox's history table.

use std::time::Duration;

use anyhow::{Context, Result};
use msgx_domain::state::State;

use super::Running;
use super::attempt::Attempt;
use crate::mailbox::Mailbox;

const STEP_ROWS: usize = 1000;

pub(super) fn run(attempt: &mut Attempt<impl Running>, mailbox: &mut dyn Mailbox, age: Duration) -> Result<()> {
    loop {
        // Once the mailbox has started over, its ids are not those that have outcomes.
        attempt.running.read_through().context("the mailbox is not being read")?;
        let Some(through) = attempt.running.read(decided_through) else { return Ok(()) };
        let moved = mailbox.archive(age, through, STEP_ROWS)?;
        attempt.count("moved", moved);
        if moved < STEP_ROWS as u64 {
            return Ok(());
        }
        attempt.heartbeat()?;
    }
}

/// The highest id up to which every row that was read has a final outcome. A mark proves nothing: it may not be ours.
fn decided_through(state: &State) -> Option<u64> {
    let watermark = state.watermark()?;
    let waiting = state.waiting().map(|waiting| waiting.row.id).filter(|row| row.generation == watermark.generation);
    Some(waiting.map(|row| row.id.saturating_sub(1)).fold(watermark.id, u64::min))
}
