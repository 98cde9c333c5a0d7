//! Alerts that stay open while anything keeps them so.

use std::sync::Arc;

use super::Ledger;
use crate::Text;
use crate::alert::{Alert, Concern, OpenAlert};
use crate::events::AlertCleared;
use crate::state::Entry;

impl Ledger {
    /// Opens the alert for a concern, or counts one more reason for the open one.
    pub(super) fn raise(&mut self, concern: Concern, related_id: impl Into<Text>, summary: String) {
        let open = match self.state.alerts.get(&concern) {
            Some(open) => OpenAlert { count: open.count + 1, ..OpenAlert::clone(open) },
            None => {
                let (alert_type, severity, related_type) = concern.describe();
                let alert = Alert {
                    alert_id: self.cause.next_name("alert"),
                    alert_type,
                    severity,
                    related_aggregate_type: related_type.into(),
                    related_aggregate_id: related_id.into(),
                    summary,
                };
                self.emit(&alert);
                OpenAlert { alert, raised_at: self.now(), count: 1 }
            }
        };
        self.put(Entry::Alert(concern, Some(Arc::new(open))));
    }

    /// Takes one reason away, and clears the alert with the last.
    pub(super) fn lower(&mut self, concern: &Concern) {
        match self.state.alerts.get(concern) {
            Some(open) if open.count > 1 => {
                let open = OpenAlert { count: open.count - 1, ..OpenAlert::clone(open) };
                self.put(Entry::Alert(concern.clone(), Some(Arc::new(open))));
            }
            _ => self.clear(concern),
        }
    }

    pub(super) fn clear(&mut self, concern: &Concern) {
        if let Some(open) = self.state.alerts.get(concern).cloned() {
            self.emit(&AlertCleared::from(&open.alert));
            self.put(Entry::Alert(concern.clone(), None));
        }
    }

    pub(super) fn dismiss_alert(&mut self, id: &str) {
        let found =
            self.state.alerts.iter().find(|(concern, open)| open.alert.alert_id == id && concern.is_dismissible());
        if let Some(concern) = found.map(|(concern, _)| concern.clone()) {
            self.clear(&concern);
        }
    }
}
