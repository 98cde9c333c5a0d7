//! Pausing, resuming and reseeding the reading of the mailbox.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Decided;
use crate::http::fault::{Answer, Fault};
use crate::http::input::Sent;
use crate::http::route::Call;
use crate::runtime::calls::Wish;

pub async fn pause(call: Call, (): ()) -> Answer<Decided> {
    Ok(Decided { at: call.api.wish(Wish::Pause(true)).await? })
}

pub async fn resume(call: Call, (): ()) -> Answer<Decided> {
    Ok(Decided { at: call.api.wish(Wish::Pause(false)).await? })
}

/// Where the mailbox's new generation starts.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Seed {
    /// `zero`, `min`, `max`, or the last id to leave unread. Unset, zero if no row is marked.
    start: Option<String>,
    /// Reseed although the ids have not been seen to run backwards.
    force: bool,
}

pub async fn reseed(call: Call, Sent(Seed { start, force }): Sent<Seed>) -> Answer<Decided> {
    let start = start.as_deref().map(str::parse).transpose();
    let start = start.map_err(|_| Fault::invalid("give start as zero, min, max or an id"))?;
    let status = call.api.job.status();
    if status.term.is_some() && status.intake.halted.is_none() && !force {
        return Err(Fault::conflict(
            "the mailbox's ids have not run backwards, so a reseed may skip rows or read them again; force it if you mean that",
        ));
    }
    Ok(Decided { at: call.api.wish(Wish::Reseed(start)).await? })
}
