//! The airport's side of the exchange: the SIS protocol, flights, decisions and the records that report them.
//!
//! Everything here is a function of its arguments. Nothing reads a clock, a random source or a socket, and no
//! hash-map order reaches an output, which is what lets a capture replay byte for byte.

pub mod alert;
pub mod binary;
pub mod blocks;
pub mod change;
pub mod decide;
pub mod events;
pub mod flight;
pub mod input;
pub mod intake;
pub mod outcome;
pub mod panics;
pub mod record;
pub mod reference;
pub mod request;
pub mod row;
pub mod rules;
pub mod schema;
pub mod sis;
pub mod snapshot;
pub mod state;
mod textual;
pub mod time;
pub mod view;

/// A string that needs no allocation up to 24 bytes, which holds nearly every SIS value.
pub type Text = compact_str::CompactString;

/// A list that nearly always has one entry, and then needs no allocation.
pub type Few<T> = smallvec::SmallVec<[T; 1]>;
