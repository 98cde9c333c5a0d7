//! The ceiling for a drain: reading every row and marking it, on two connections at once, and nothing else.

use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::{Result, ensure};
use mysql::prelude::Queryable;

use crate::feed::Feed;
use crate::rig::Rig;

const READ: &str = "SELECT CMINMSGS_ID, CMINMSGS_CLOB_MSG, CMINMSGS_DATE_RECEIVED, CMINMSGS_STATUS FROM CMINMSGS
                    WHERE CMINMSGS_ID > ? ORDER BY CMINMSGS_ID LIMIT 2000";
const MARK: &str = "UPDATE CMINMSGS SET CMINMSGS_STATUS = 'PROCESSED', CMINMSGS_DATE_PROCESSED = NOW()
                    WHERE CMINMSGS_ID BETWEEN ? AND ?";

/// Rows read and marked a second.
pub fn rate(rig: &Rig, feed: &Feed) -> Result<f64> {
    rig.reset("")?;
    rig.fill(feed, feed.messages)?;
    let (mut reader, mut marker) = (rig.mailbox.connect()?, rig.mailbox.connect()?);
    let (ranges, to_mark) = mpsc::channel::<(u64, u64)>();

    let start = Instant::now();
    let marking = thread::spawn(move || to_mark.iter().try_for_each(|range| marker.exec_drop(MARK, range)));
    let (mut watermark, mut read) = (0, 0);
    loop {
        let page: Vec<(u64, Vec<u8>, mysql::Value, mysql::Value)> = reader.exec(READ, (watermark,))?;
        let Some(&(last, ..)) = page.last() else { break };
        ranges.send((watermark + 1, last))?;
        watermark = last;
        read += page.len() as u64;
    }
    drop(ranges);
    marking.join().expect("the marking thread does not panic")?;
    let seconds = start.elapsed().as_secs_f64();

    ensure!(read == feed.messages, "it read {read} of {} rows", feed.messages);
    rig.check_marked()?;
    Ok(read as f64 / seconds)
}
