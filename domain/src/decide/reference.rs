//! What reference messages and seasons do.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Ledger;
use crate::Text;
use crate::reference::Reference;
use crate::row::RowId;
use crate::sis::{Kind, ReferenceAction, Value};
use crate::state::Entry;

impl Ledger {
    pub(super) fn apply_reference(
        &mut self,
        row: RowId,
        kind: &Kind,
        action: ReferenceAction,
        records: Vec<(Text, Value)>,
    ) {
        let name = &kind.message_type;
        if kind.subtype == "RESP" {
            self.complete_request(name);
        }
        if self.state.reference_sets.get(name).is_some_and(|replaced_by| *replaced_by > row) {
            return;
        }
        let records: BTreeMap<_, _> = records.into_iter().collect();
        if action == ReferenceAction::Replace {
            let stored =
                self.state.reference.range((name.clone(), Text::default())..).take_while(|(key, _)| key.0 == name);
            let omitted = stored.filter(|(key, held)| held.writer < row && !records.contains_key(&key.1));
            for key in omitted.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
                self.put(Entry::Reference(key, None));
            }
            self.put(Entry::ReferenceSet(name.clone(), Some(row)));
        }
        for (key, fields) in records {
            let (key, fields) = ((name.clone(), key), (action != ReferenceAction::Delete).then(|| Arc::new(fields)));
            // A set's own writer already guards the records that it leaves as they are.
            let stays =
                |held: &Reference| held.writer > row || (action == ReferenceAction::Replace && held.fields == fields);
            if !self.state.reference.get(&key).is_some_and(stays) {
                self.put(Entry::Reference(key, Some(Reference { fields, writer: row })));
            }
        }
    }
}
