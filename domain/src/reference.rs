//! Reference data and seasons.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::row::RowId;
use crate::sis::{Value, catalogue};

/// A reference type, such as `SLST`, and a key within it.
pub type ReferenceKey = (Text, Text);

/// A reference record, or the memory of its deletion.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// The record, key included. `None` once it is deleted.
    pub fields: Option<Arc<Value>>,
    /// The last row that wrote it, unless a later download of its type left it as it was.
    pub writer: RowId,
}

/// A reference record as users see it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReferenceRecord {
    /// The reference type.
    #[serde(rename = "type")]
    pub reference_type: Text,
    /// The key.
    pub key: Text,
    /// The SIS data, key included.
    pub fields: Arc<Value>,
}

impl Reference {
    /// The record as users see it, unless it is deleted. Of personal data only the key is shown, unless `personal`.
    pub fn record(&self, (kind, key): &ReferenceKey, personal: bool) -> Option<ReferenceRecord> {
        let mut fields = self.fields.clone()?;
        if let Some(reference) = catalogue::reference(kind).filter(|reference| reference.personal && !personal) {
            Arc::make_mut(&mut fields).keep_only(reference.key);
        }
        Some(ReferenceRecord { reference_type: kind.clone(), key: key.clone(), fields })
    }
}
