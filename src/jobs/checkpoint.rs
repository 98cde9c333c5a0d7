//! `CHECKPOINT`: saves a snapshot from which a replay can start, and up to which the capture can later be pruned.

use anyhow::Result;
use msgx_domain::time::Micros;

use super::Running;
use super::attempt::Attempt;

pub(super) fn run(attempt: &mut Attempt<impl Running>) -> Result<()> {
    let snapshot = attempt.store.load()?;
    attempt.heartbeat()?;
    // Before its first commit a store does not know its rules, and it has the checkpoint that its leader began with.
    if snapshot.frontier > Micros(0) {
        attempt.store.save_checkpoint(&snapshot)?;
        attempt.count("flights", snapshot.state.flights.len() as u64);
        attempt.count("identities", snapshot.identities.len() as u64);
    }
    Ok(())
}
