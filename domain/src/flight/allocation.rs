//! The resources that a flight's lists allocate, and what the views read of a flight.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::ToCompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Flight, FlightId};
use crate::Text;
use crate::sis::limits;
use crate::textual::named;
use crate::view::{Claim, Movement, Stay, ViewInput, seconds};

named! {
    /// A kind of resource.
    ResourceType {
        /// An aircraft stand.
        Stand = "Stand",
        /// A boarding gate.
        Gate = "Gate",
        /// A baggage carousel.
        Carousel = "Carousel",
        /// A check-in desk.
        Desk = "Desk",
        /// A baggage chute.
        Chute = "Chute",
        /// An airbridge.
        Airbridge = "Airbridge",
    }
}

/// Each resource type's list, and the elements with its code and its planned start and end.
pub const RESOURCE_LISTS: [(ResourceType, &str, [&str; 3]); 6] = [
    (ResourceType::Stand, "PSDT", ["PSST", "STST", "STET"]),
    (ResourceType::Gate, "GTDT", ["GATE", "PGOT", "PGCT"]),
    (ResourceType::Carousel, "CLDT", ["BELT", "PCOT", "PCCT"]),
    (ResourceType::Desk, "CKDT", ["CHKC", "PCOT", "PCCT"]),
    (ResourceType::Chute, "CHDT", ["CHUT", "PCBT", "PCET"]),
    (ResourceType::Airbridge, "ABTM", ["ABDG", "", ""]),
];

/// The fields, besides the resource lists, that [`Flight::view_inputs`] reads.
const MOVEMENT_FIELDS: [&str; 6] = ["MVIN", "SODT", "RENO", "TAID", "MAID", "CNCL"];

/// A stand, a gate or the like.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Resource {
    /// Its kind.
    pub resource_type: ResourceType,
    /// Its code, with any leading zeros.
    pub code: Text,
}

impl Resource {
    /// Such as `stand_012`.
    pub fn id(&self) -> Text {
        let mut id = Text::from(self.resource_type.name());
        id.make_ascii_lowercase();
        id + "_" + &self.code
    }

    /// The id of a use of it, which stays the same while the flight keeps it.
    pub fn allocation_id(&self, (flight, ordinal): Use) -> Text {
        ["alloc", &Text::from(flight), &self.id(), &ordinal.to_compact_string()].join("_").into()
    }
}

/// A flight, and which of its uses of one resource this is, from 1.
pub type Use = (FlightId, u32);

/// One entry of a flight's resource list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation<'a> {
    /// The resource.
    pub resource: Resource,
    /// Whose it is.
    pub used: Use,
    /// When it is planned for.
    pub window: Window<'a>,
}

impl Allocation<'_> {
    /// Such as `alloc_15_stand_012_1`.
    pub fn id(&self) -> Text {
        self.resource.allocation_id(self.used)
    }
}

/// A planned, half-open window. The AODB may leave either end out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Window<'a> {
    /// The planned start.
    pub start_at: Option<&'a str>,
    /// The planned end.
    pub end_at: Option<&'a str>,
}

impl Flight {
    /// The flight's allocations of the types that `wanted` accepts, given a type and its list's name.
    pub fn allocations(&self, wanted: impl Fn(ResourceType, &str) -> bool) -> Vec<Allocation<'_>> {
        let mut allocations = Vec::new();
        for (resource_type, list, [code, start, end]) in RESOURCE_LISTS {
            if !self.is_live() || !wanted(resource_type, list) {
                continue;
            }
            let mut uses = BTreeMap::new();
            for entry in self.entries(list) {
                let Some(code) = entry.text(code) else { continue };
                let resource = Resource { resource_type, code: code.into() };
                let ordinal = uses.entry(code).and_modify(|count| *count += 1).or_insert(1);
                allocations.push(Allocation {
                    resource,
                    used: (self.id, *ordinal),
                    window: Window { start_at: entry.text(start), end_at: entry.text(end) },
                });
            }
        }
        allocations
    }

    /// Whether a change to this field can change [`Self::view_inputs`].
    pub(crate) fn is_viewed(field: &str, exclusive: &BTreeSet<ResourceType>) -> bool {
        MOVEMENT_FIELDS.contains(&field)
            || RESOURCE_LISTS.iter().any(|(kind, list, _)| *list == field && exclusive.contains(kind))
    }

    /// What the views read of the flight, sorted. Nothing, unless it is live.
    pub fn view_inputs(&self, exclusive: &BTreeSet<ResourceType>) -> Vec<ViewInput> {
        let Some(direction) = self.direction().filter(|_| self.is_live()) else { return Vec::new() };
        let (flight, master) = (self.id, self.reference("MAID").unwrap_or(self.id));
        let cancelled = self.text("CNCL").is_some();
        let moves_at = self.text("SODT").filter(|_| !cancelled && master == flight).and_then(seconds);
        let (partner, registration) = (self.reference("TAID"), self.text("RENO").map(Text::from));
        let movement = Movement { flight, master, direction, partner, registration, moves_at };
        let claims =
            self.allocations(|kind, _| !cancelled && exclusive.contains(&kind)).into_iter().filter_map(|held| {
                let (start, end) = (seconds(held.window.start_at?)?, seconds(held.window.end_at?)?);
                // The code is part of a conflict's key in the store, which has a limit.
                (start < end && held.resource.code.len() <= limits::NAME_BYTES)
                    .then_some(Claim { resource: held.resource, stay: Stay { start, end, used: held.used, master } })
            });
        let mut view_inputs: Vec<_> = claims.map(ViewInput::Claim).chain([ViewInput::Movement(movement)]).collect();
        view_inputs.sort();
        view_inputs
    }
}
