//! The blocking side of each [`Call`](super::calls::Call). The simulator runs these too, over its own servers.

mod reader;
mod sender;

pub use reader::Reader;
pub use sender::{Destination, Sender};

use super::calls::{ProjectCall, Reply, StoreCall};
use crate::store::Leader;
use crate::targets::Projection;

/// The most payload in one read of the mailbox, and in one send.
pub const PAGE_BYTES: usize = 8 << 20;

/// Serves a call for the store's writer.
pub fn write(leader: &mut Leader, call: StoreCall) -> Reply {
    let result = match &call.commit {
        Some(commit) => leader.commit(commit, &call.cursors),
        None => leader.keep_alive(&call.cursors),
    };
    Reply::Store(call, result)
}

/// Serves a call for the projection.
pub fn project(projection: &mut dyn Projection, term: u64, call: &ProjectCall) -> Reply {
    Reply::Projected(projection.write(term, &call.changes, call.whole))
}
