//! `msgx request`.

use anyhow::Result;
use clap::Args;
use jiff::civil::Date;
use serde_json::json;

use super::client::Remote;
use crate::config::Settings;

pub(super) const REQUEST_COLUMNS: [(&str, &str); 5] =
    [("Request", "id"), ("For", "subject"), ("Status", "status"), ("Sends", "sends"), ("Made", "created_at")];

/// Ask the AODB to send a schedule, or a type of reference data
#[derive(Args)]
#[command(after_help = "Examples:\n  msgx request SLST\n  msgx request SCHD --day 2026-04-13\n  \
    msgx request SCHD --from 2026-04-13T06:00 --to 2026-04-13T12:00")]
pub(super) struct Request {
    /// SCHD, or a reference type
    #[arg(value_name = "TYPE")]
    answer_type: String,
    /// The schedule of this operation day
    #[arg(long, value_name = "DATE", conflicts_with_all = ["from", "to"])]
    day: Option<Date>,
    /// The earliest scheduled time: the airport's local time, unless it has an offset
    #[arg(long, value_name = "TIME", requires = "to")]
    from: Option<String>,
    /// The latest scheduled time
    #[arg(long, value_name = "TIME", requires = "from")]
    to: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Request {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let body = json!({ "type": self.answer_type, "day": self.day, "from": self.from, "to": self.to });
        self.remote.show_table(&self.remote.client(settings)?.post("requests", &body)?, REQUEST_COLUMNS)
    }
}
