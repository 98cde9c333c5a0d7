//! A row of the mailbox, as it was read.

use std::num::ParseIntError;
use std::str::FromStr;

use bytes::Bytes;
use compact_str::{ToCompactString, format_compact};
use serde::{Deserialize, Serialize};

use crate::Text;
use crate::textual::textual;

/// Names and orders a row. In JSON it is `"7"`, or `"2:7"` once the mailbox has been reseeded twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct RowId {
    /// Rises each time the mailbox's ids start over.
    pub generation: u32,
    /// The mailbox's own id.
    pub id: u64,
}
textual!(RowId, { "type": "string", "pattern": "^([0-9]+:)?[0-9]+$" });

impl From<u64> for RowId {
    fn from(id: u64) -> Self {
        Self { generation: 0, id }
    }
}

impl From<RowId> for Text {
    fn from(RowId { generation, id }: RowId) -> Self {
        if generation == 0 { id.to_compact_string() } else { format_compact!("{generation}:{id}") }
    }
}

impl FromStr for RowId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let (generation, id) = text.split_once(':').unwrap_or(("0", text));
        Ok(Self { generation: generation.parse()?, id: id.parse()? })
    }
}

/// One message, not yet decoded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// Its place in the mailbox.
    pub id: RowId,
    /// The mailbox's checksum of the row, which tells it from a later row with the same id. Zero in a batch.
    pub fingerprint: u32,
    /// Whether `DATE_PROCESSED` was already set when the row was read.
    pub marked: bool,
    /// What the row holds.
    pub payload: Payload,
}

impl Row {
    /// An unmarked row of the first generation.
    pub fn new(id: u64, payload: Payload) -> Self {
        Self { id: id.into(), fingerprint: 0, marked: false, payload }
    }
}

/// The `STATUS` of a new message.
pub const VALID: &str = "VALID";

/// Whether a row with this `STATUS`, without its padding, is for us. `processed_value` is that of a marked row.
pub fn is_for_us(status: &[u8], processed_value: &str) -> bool {
    ["", VALID, processed_value].iter().any(|ours| status.eq_ignore_ascii_case(ours.as_bytes()))
}

/// What a row holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Payload {
    /// Text that its carrier has already turned into UTF-8, whatever its XML declaration says.
    Text(Bytes),
    /// A file's bytes, in the encoding that its byte order mark or declaration names.
    Document(Bytes),
    /// A message of this many bytes, which is past the limit and was not read.
    Oversized(u64),
    /// A row whose `STATUS` is this value, which says that it is not for us.
    Withheld(Text),
}

impl Payload {
    /// What stands for a row with this `STATUS`, which is not for us.
    pub fn withheld(status: &[u8]) -> Self {
        // The value goes into the store, which takes no NUL.
        let printable = |each: char| if each.is_control() { char::REPLACEMENT_CHARACTER } else { each };
        Self::Withheld(String::from_utf8_lossy(status).chars().take(64).map(printable).collect())
    }

    /// The message's bytes, if they were read.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(bytes) | Self::Document(bytes) => bytes,
            Self::Oversized(_) | Self::Withheld(_) => &[],
        }
    }
}

impl From<String> for Payload {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}
