//! Reference data and seasons.

use std::ops::Bound::{Excluded, Included, Unbounded};

use msgx_domain::Text;
use msgx_domain::reference::ReferenceRecord;
use msgx_domain::sis::catalogue::{self, REFERENCE_TYPES};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::access::Access;
use crate::http::fault::{Answer, Fault};
use crate::http::input::List;
use crate::http::page::Page;
use crate::http::route::Call;

/// Seasons are kept like a reference type of this name.
const SEASONS: &str = "SCHS";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// For operators: show personal data, and not only its keys.
    #[serde(default)]
    personal: bool,
}

/// Says that `kind` is neither a reference type nor `other`.
pub fn unknown_type(kind: &str, other: &str) -> String {
    let names: Vec<_> = REFERENCE_TYPES.iter().map(|reference| reference.name).collect();
    format!("{kind:?} is not a type; there are {} and {other}", names.join(", "))
}

pub async fn list(call: Call, List(paging, filter): List<Filter>) -> Answer<Page<ReferenceRecord>> {
    let kind = call.named::<Text>("a type")?.to_uppercase();
    if kind != SEASONS && catalogue::reference(&kind).is_none() {
        return Err(Fault::missing(unknown_type(&kind, SEASONS)));
    }
    if filter.personal {
        call.access.require(Access::Operator)?;
    }
    let personal = filter.personal || call.api.settings.msgx.reference.publish_personal_data;
    let start = paging.after()?.map_or(Included((kind.clone(), Text::default())), |key| Excluded((kind.clone(), key)));
    call.api.read(|state| {
        let held = state.reference.range((start, Unbounded)).take_while(|(key, _)| key.0 == kind);
        paging.cut(held.filter_map(|(key, reference)| reference.record(key, personal)), |record| record.key.clone())
    })
}
