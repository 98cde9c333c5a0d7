//! Open alerts.

use msgx_domain::Text;
use msgx_domain::alert::{Alert, AlertType, OpenAlert};
use msgx_domain::input::Command;
use msgx_domain::time::Micros;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Decided;
use crate::http::fault::{Answer, Fault};
use crate::http::input::List;
use crate::http::page::{Page, Pair};
use crate::http::route::Call;
use crate::runtime::calls::Wish;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// Those of this type.
    #[serde(rename = "type")]
    alert_type: Option<AlertType>,
}

/// An alert that has not been cleared.
#[derive(Serialize, JsonSchema)]
pub struct StandingAlert {
    #[serde(flatten)]
    alert: Alert,
    raised_at: Micros,
    /// How many things, such as dead letters, keep it open.
    count: u64,
    /// Whether an operator may close it. The others close when their cause is gone.
    dismissible: bool,
}

pub async fn list(call: Call, List(paging, filter): List<Filter>) -> Answer<Page<StandingAlert>> {
    let (alerts, conflicts): (_, Vec<_>) =
        call.api.read(|state| (state.alerts.clone(), state.conflicts.values().cloned().collect()))?;
    let alerts = alerts.iter().map(|(concern, open)| (open.as_ref(), concern.is_dismissible()));
    let wanted = alerts
        .chain(conflicts.iter().map(|open| (&open.alert, false)))
        .filter(|(open, _)| filter.alert_type.is_none_or(|wanted| open.alert.alert_type == wanted));
    let page = paging.of(wanted.collect(), |(open, _)| Pair(open.raised_at, open.alert.alert_id.clone()))?;
    Ok(page.map(|(open, dismissible)| {
        let OpenAlert { alert, raised_at, count } = open.clone();
        StandingAlert { alert, raised_at, count, dismissible }
    }))
}

pub async fn dismiss(call: Call, (): ()) -> Answer<Decided> {
    let id: Text = call.named("an alert")?;
    call.api.read(|state| {
        let is_named = |open: &OpenAlert| open.alert.alert_id == id;
        match state.alerts.iter().find(|(_, open)| is_named(open)) {
            Some((concern, _)) if concern.is_dismissible() => Ok(()),
            _ if state.open_alerts().any(is_named) => Err(Fault::conflict(
                "this alert closes when its cause is gone; mend that, or requeue or dismiss its dead letters",
            )),
            _ => Err(Fault::missing(format!("no alert {id:?} is open; /api/v1/alerts lists those that are"))),
        }
    })??;
    Ok(Decided { at: call.api.wish(Wish::Command(Command::DismissAlert(id))).await? })
}
