//! `msgx requeue` and `msgx dismiss`.

use anyhow::Result;
use clap::Args;
use msgx_domain::outcome::ErrorClass;
use msgx_domain::record::Target;
use serde_json::json;

use super::client::{Remote, escaped};
use crate::config::Settings;

#[derive(Args)]
struct Chosen {
    /// Mailbox ids, as `msgx list dead-letters` shows them
    #[arg(value_name = "ID", group = "choice")]
    ids: Vec<String>,
    /// Every message whose class or first cause is this; may be repeated
    #[arg(long = "class", value_name = "CLASS", value_delimiter = ',', group = "choice")]
    classes: Vec<ErrorClass>,
    /// Every record that this target rejected
    #[arg(long, group = "choice")]
    target: Option<Target>,
    /// Only this one of the target's records
    #[arg(long, value_name = "NUMBER", requires = "target")]
    record: Option<u64>,
}

impl Chosen {
    fn settle(self, route: &str, remote: &Remote, settings: &Settings) -> Result<()> {
        let deliveries = self.target.map(|target| json!({ "target": target, "number": self.record }));
        let body = json!({ "ids": self.ids, "classes": self.classes, "deliveries": deliveries.as_slice() });
        let counts = remote.client(settings)?.post(route, &body)?;
        remote.show_table(&counts, [("Messages", "messages"), ("Records", "deliveries")])
    }
}

fn choice() -> clap::ArgGroup {
    clap::ArgGroup::new("choice").required(true).multiple(true)
}

/// Try dead letters again, or the failed message that holds the head
#[derive(Args)]
#[command(
    group = choice(),
    after_help = "Examples:\n  msgx requeue --class UNSUPPORTED\n  msgx requeue 1041 1042\n  msgx requeue --target schd"
)]
pub(super) struct Requeue {
    #[command(flatten)]
    chosen: Chosen,
    #[command(flatten)]
    remote: Remote,
}

impl Requeue {
    pub fn run(self, settings: &Settings) -> Result<()> {
        self.chosen.settle("requeue", &self.remote, settings)
    }
}

/// Forget dead letters for good, or close an alert that nothing else closes
#[derive(Args)]
#[command(
    group = choice(),
    after_help = "Examples:\n  msgx dismiss 1041\n  msgx dismiss --class MALFORMED\n  msgx dismiss --target msg --record 77"
)]
pub(super) struct Dismiss {
    #[command(flatten)]
    chosen: Chosen,
    /// An alert, as `msgx list alerts` shows it
    #[arg(long, value_name = "ID", group = "choice", conflicts_with_all = ["ids", "classes", "target"])]
    alert: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Dismiss {
    pub fn run(self, settings: &Settings) -> Result<()> {
        let Some(alert) = self.alert else { return self.chosen.settle("dismiss", &self.remote, settings) };
        let answer = self.remote.client(settings)?.post(&format!("alerts/{}/dismiss", escaped(&alert)), &json!({}))?;
        self.remote.show(&answer, |_| Ok("The alert is closed".to_owned()))
    }
}
