//! A live run, exported and replayed with no server.

use anyhow::Result;
use msgx_servers::{Kafka, Seen, Servers, Site, flights_in};
use mysql::prelude::Queryable;

use super::{HELD_ROWS, SHORT_LADDER};
use crate::fixture::messages::{feed, set};
use crate::fixture::{shared, site_on};

#[test]
fn a_run_with_holes_retries_an_outage_and_a_kill_replays_whole_and_from_a_checkpoint() -> Result<()> {
    let mut site = site_on(Servers { kafka: Kafka::start()?.into(), ..shared() })?;
    site.set(&format!("{SHORT_LADDER} kafka.timeout=1s msgx.schd.flush-period=200ms"));
    let messages = feed(3_000, true);
    let [first, second, third, fourth] = [0, 1, 2, 3].map(|quarter| &messages[quarter * 750..][..750]);
    let (mailbox, mut job) = (&site.mailbox, site.start()?);

    mailbox.insert(first)?;
    mailbox.insert_pending(&second[0])?.query_drop("ROLLBACK")?;
    mailbox.insert(&[set(100_001, "DICE", "unsupported")])?;
    site.wait_until_marked(&mut job)?;

    // The checkpoint is taken with a hole open and rows behind it.
    let mut pending = mailbox.insert_pending(&second[0])?;
    mailbox.insert(&second[1..])?;
    site.wait_until_stored(&mut job, HELD_ROWS, 749)?;
    site.operate(&job, "job CHECKPOINT --wait")?;
    let checkpoint = jiff::Timestamp::from_microsecond(site.stored("SELECT MAX(frontier) FROM checkpoint")? as i64)?;
    pending.query_drop("COMMIT")?;

    site.servers.kafka.server.freeze()?;
    mailbox.insert(&[set(100_001, "DEIC", "unsupported too")])?;
    mailbox.insert(third)?;
    job.wait_for_log("unavailable")?;
    job.process.kill()?;
    mailbox.insert(fourth)?;
    site.servers.kafka.server.thaw()?;
    let audit = site.finish(site.start()?)?;
    assert_eq!(site.stored("SELECT COUNT(*) FROM proc_state WHERE error_class = 'EXHAUSTED' AND attempts = 3")?, 2);
    assert_eq!(site.stored("SELECT COUNT(*) FROM released_hole")?, 1);

    let slice = site.replay(&format!("--from {checkpoint}"))?;
    for name in Site::TOPICS {
        let seen = Seen::read(&site.servers.kafka, &site.topic(name), |_| Ok(()))?;
        let replayed = seen.check_ends_with(&slice.join(format!("topics/{name}.jsonl")))?;
        if name == "msg" {
            assert_eq!(replayed, audit.published.iter().filter(|id| **id > 752).count() as u64);
        }
    }
    assert!(flights_in(&slice)? == audit.flights, "the slice ends at other flights");
    Ok(())
}
