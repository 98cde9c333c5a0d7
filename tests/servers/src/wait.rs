//! Waiting for something to happen, without guessing how long it takes.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Long enough for a JVM to start on a busy machine.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// Asks `holds` until it says yes, and returns how long that took. Gives up after two minutes, or on its first error.
pub fn wait_for(what: &str, holds: impl FnMut() -> Result<bool>) -> Result<Duration> {
    wait_up_to(PATIENCE, what, holds)
}

/// [`wait_for`] with a limit of the caller's.
pub fn wait_up_to(limit: Duration, what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<Duration> {
    let start = Instant::now();
    while !holds().with_context(|| format!("waiting for {what}"))? {
        let waited = start.elapsed();
        ensure!(waited < limit, "waited {limit:?} for {what}");
        // Short waits stay precise, and long ones leave the processor to what they wait for.
        sleep((waited / 100).clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
    Ok(start.elapsed())
}
