//! `msgx pause`, `resume` and `reseed`.

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::client::Remote;
use crate::config::Settings;

fn tell(remote: &Remote, settings: &Settings, route: &str, body: &Value, done: &str) -> Result<()> {
    remote.show(&remote.client(settings)?.post(route, body)?, |_| Ok(done.to_owned()))
}

/// Stop reading the mailbox, until `resume` or a restart. What has been read is still delivered
#[derive(Args)]
#[command(after_help = "Example:\n  msgx pause --config /etc/msgx/msgx.toml")]
pub(super) struct Pause {
    #[command(flatten)]
    remote: Remote,
}

impl Pause {
    pub fn run(self, settings: &Settings) -> Result<()> {
        tell(&self.remote, settings, "pause", &json!({}), "Intake is paused; `msgx resume` starts it again")
    }
}

/// Read the mailbox again, after `pause` or a start with msgx.pipeline.autostart = false
#[derive(Args)]
#[command(after_help = "Example:\n  msgx resume --config /etc/msgx/msgx.toml")]
pub(super) struct Resume {
    #[command(flatten)]
    remote: Remote,
}

impl Resume {
    pub fn run(self, settings: &Settings) -> Result<()> {
        tell(&self.remote, settings, "resume", &json!({}), "Intake is no longer paused")
    }
}

/// Start over in a mailbox whose ids ran backwards, after a truncate or a restore. All state is kept
///
/// Rows are then named by a new generation. A message that is read again within msgx.identity.window is skipped.
#[derive(Args)]
#[command(after_help = "Examples:\n  msgx reseed zero     the table was emptied\n  \
    msgx reseed 52000    it was restored from a backup whose last row is 52000")]
pub(super) struct Reseed {
    /// zero, min, max, or the last id to leave unread [default: zero, if no row is marked]
    start: Option<String>,
    /// Reseed although the ids have not been seen to run backwards
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Reseed {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let body = json!({ "start": self.start, "force": self.force });
        tell(&self.remote, settings, "reseed", &body, "The mailbox is in a new generation; `msgx status` shows where")
    }
}
