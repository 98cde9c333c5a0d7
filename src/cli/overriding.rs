//! `msgx override`.

use anyhow::Result;
use clap::{ArgGroup, Args};
use msgx_domain::flight::{Fact, FlightId};
use serde_json::json;

use super::client::{Remote, escaped};
use crate::config::Settings;

/// Publish a value in place of the AODB's, lift such an override, or settle a review
#[derive(Args)]
#[command(
    group = ArgGroup::new("decision").required(true),
    after_help = "Examples:\n  msgx override 101 STND 014 --reason \"012 is closed\"\n  \
        msgx override 101 ALDT 2026-04-13T08:10 --reason \"tower log\"\n  \
        msgx override 101 STND --lift --reason \"012 is open again\"\n  \
        msgx override --review ID --publish 2026-04-13T08:12 --reason \"tower log\""
)]
pub(super) struct Override {
    /// A FLID
    #[arg(required_unless_present = "review", requires = "fact")]
    flight: Option<FlightId>,
    /// A published fact, such as STND or ALDT
    fact: Option<Fact>,
    /// The value to publish. A time is the airport's local time, unless it has an offset
    #[arg(group = "decision")]
    value: Option<String>,
    /// Publish no value for the fact
    #[arg(long, group = "decision")]
    hide: bool,
    /// Publish the AODB's value again
    #[arg(long, group = "decision")]
    lift: bool,
    /// Settle this review, as `msgx list reviews` shows it
    #[arg(long, value_name = "ID", group = "decision", conflicts_with = "flight")]
    review: Option<String>,
    /// The value that settles the review [default: the one that is published]
    #[arg(long, value_name = "VALUE", conflicts_with = "flight")]
    publish: Option<String>,
    /// Why; it is published with the decision
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Who decided
    #[arg(long, value_name = "NAME", env = "USER")]
    operator: String,
    #[command(flatten)]
    remote: Remote,
}

impl Override {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let overrides = format!("flights/{}/overrides", self.flight.unwrap_or_default());
        let (route, mut body) = match &self.review {
            Some(review) => (format!("reviews/{}/decision", escaped(review)), json!({ "value": self.publish })),
            None if self.lift => (format!("{overrides}/lift"), json!({ "fact": self.fact })),
            None => (overrides, json!({ "fact": self.fact, "value": self.value })),
        };
        (body["operator"], body["reason"]) = (self.operator.into(), self.reason.into());
        let columns = [
            ("Flight", "flight_id"),
            ("Fact", "fact"),
            ("Published", "value"),
            ("AODB", "observed"),
            ("Overridden", "overridden"),
        ];
        self.remote.show_table(&self.remote.client(settings)?.post(&route, &body)?, columns)
    }
}
