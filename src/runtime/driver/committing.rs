//! Keeps one commit in flight, retries it for as long as it takes, and keeps the lock alive in between.

use std::time::Duration;

use anyhow::Result;
use msgx_dataflows::{Backoff, Engine};
use msgx_domain::change::Commit;
use msgx_domain::time::Micros;

use super::delivery::Delivery;
use super::{Core, outage_backoff};
use crate::config::Settings;
use crate::runtime::calls::{Call, StoreCall};
use crate::runtime::status::Outage;
use crate::store::Lost;

/// How often cursors are saved, and how often an idle leader shows the store that it is alive.
const HEARTBEAT: Duration = Duration::from_secs(1);

pub(super) struct Committing {
    backoff: Backoff,
    busy: bool,
    /// A call that failed, and when to make it again.
    retry: Option<(StoreCall, Micros)>,
    heartbeat_at: Micros,
}

impl Committing {
    pub fn new(settings: &Settings, now: Micros) -> Self {
        Self { backoff: outage_backoff(settings), busy: false, retry: None, heartbeat_at: now + HEARTBEAT }
    }

    pub fn turn(&mut self, engine: &mut Engine, delivery: &mut Delivery, core: &mut Core) {
        if self.busy {
            return;
        }
        if let Some((_, due)) = &self.retry {
            if core.has_come(*due) {
                self.retry.take().into_iter().for_each(|(call, _)| self.call(call, core));
            }
            return;
        }
        let (commit, is_heartbeat) = (engine.take_commit().map(Box::new), core.has_come(self.heartbeat_at));
        if is_heartbeat {
            self.heartbeat_at = core.now + HEARTBEAT;
        }
        if commit.is_some() || is_heartbeat {
            let frontier = commit.as_ref().map_or(core.status.durable, |commit| commit.frontier);
            self.call(StoreCall { commit, cursors: delivery.cursors_to_save(frontier, is_heartbeat) }, core);
        }
    }

    /// Saves the cursors before a stop. Returns whether nothing is left to wait for.
    pub fn finish(&mut self, delivery: &mut Delivery, core: &mut Core) -> bool {
        if !self.busy && self.retry.is_none() {
            let cursors = delivery.cursors_to_save(core.status.durable, true);
            if !cursors.is_empty() {
                self.call(StoreCall { commit: None, cursors }, core);
            }
        }
        !self.busy
    }

    fn call(&mut self, call: StoreCall, core: &mut Core) {
        self.busy = true;
        core.calls.push(Call::Store(call));
    }

    /// Returns the commit that is now durable, if there was one.
    pub fn hear(&mut self, call: StoreCall, result: Result<()>, core: &mut Core) -> Result<Option<Box<Commit>>> {
        self.busy = false;
        let error = match result {
            Err(error) if error.is::<Lost>() => return Err(error),
            other => other.err().map(|error| format!("{error:#}")),
        };
        match Outage::note(&mut core.status.store_outage, "store", core.now, error) {
            0 => return Ok(call.commit),
            failures => self.retry = Some((call, core.now + self.backoff.after(failures))),
        }
        Ok(None)
    }
}
