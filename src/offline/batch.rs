//! `batch`: rows from files.

use anyhow::Result;
use msgx_domain::input::Input;
use msgx_domain::row::Row;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;

use super::{Consumer, Execution, Feed, run};

const FEED_ROWS: usize = 512;
const FEED_BYTES: usize = 1 << 20;

/// Decides rows, each with its clock reading, from a snapshot. Returns the consumer, and the state at the end.
pub fn batch<C: Consumer>(
    execution: &Execution,
    snapshot: Snapshot,
    mut rows: impl Iterator<Item = Result<(Micros, Row)>> + Send + 'static,
    consumer: C,
) -> Result<(C, Snapshot)> {
    let mut next_page = move || -> Result<Option<Feed>> {
        let (mut inputs, mut bytes) = (Vec::with_capacity(FEED_ROWS), 0);
        while inputs.len() < FEED_ROWS && bytes < FEED_BYTES {
            let Some((reading, row)) = rows.next().transpose()? else { break };
            bytes += row.payload.bytes().len();
            inputs.push((reading, Input::Row(row).into()));
        }
        Ok((!inputs.is_empty()).then_some(Feed::Inputs(inputs, Micros(0))))
    };
    let feeds = std::iter::from_fn(move || next_page().transpose()).chain([Ok(Feed::RunOn)]);
    run(execution, snapshot, false, feeds, consumer)
}
