//! A server is away, or in somebody else's use.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use msgx_servers::{Kafka, Postgres, Servers, wait_for};

use super::SHORT_LADDER;
use crate::fixture::messages::{ad_hoc, feed, remark};
use crate::fixture::{shared, site_on};

const DEAD_RECORDS: &str = "SELECT COUNT(*) FROM dead_delivery";

#[test]
fn a_broker_that_freezes_in_a_drain_past_every_timeout_leaves_no_gap() -> Result<()> {
    let mut site = site_on(Servers { kafka: Kafka::start()?.into(), ..shared() })?;
    site.set(&format!("{SHORT_LADDER} kafka.timeout=1s kafka.producers.default.batch-num-messages=5"));
    site.mailbox.insert(&feed(10_000, false))?;
    let (kafka, mut job) = (&site.servers.kafka, site.start()?);
    let consumer = kafka.consumer(&site.topic("msg"))?;
    (0..50).try_for_each(|_| consumer.next_record().map(drop))?;
    kafka.server.freeze()?;
    job.wait_for_log("unavailable")?;
    sleep(Duration::from_secs(4));
    let delivered = site.stored("SELECT COALESCE(MAX(delivered), 0) FROM lane_cursor WHERE target = 'msg'")?;
    assert!(delivered < 10_000, "it froze on the way");
    kafka.server.thaw()?;

    assert_eq!(site.finish(job)?.published, Vec::from_iter(1..=10_000));
    assert_eq!(site.stored(DEAD_RECORDS)?, 0);
    Ok(())
}

#[test]
fn while_kafka_is_away_redis_flows_and_nothing_dies() -> Result<()> {
    let mut site = site_on(Servers { kafka: Kafka::start()?.into(), ..shared() })?;
    site.set(&format!("{SHORT_LADDER} kafka.timeout=1s"));
    site.mailbox.insert(&[ad_hoc(1, "")])?;
    let mut job = site.start()?;
    site.wait_until_marked(&mut job)?;
    site.servers.kafka.server.kill()?;
    for id in 2..=40 {
        site.mailbox.insert(&[remark(id)])?;
        let field = format!("\"REMC\":\"{id}\"");
        job.run_until("Redis to follow", || Ok(site.projection()?.get(&1).is_some_and(|it| it.contains(&field))))?;
        if id == 20 {
            // The backlog is in the store, and a start does not need Kafka.
            job.wait_for_log("unavailable")?;
            job.process.kill()?;
            job = site.start()?;
        }
    }
    site.wait_until_marked(&mut job)?;
    job.wait_for_log("unavailable")?;
    site.servers.kafka.server.restart()?;

    assert_eq!(site.finish(job)?.published, Vec::from_iter(1..=40));
    assert_eq!(site.stored(DEAD_RECORDS)?, 0);
    Ok(())
}

#[test]
fn a_snapshot_held_open_stops_nothing_and_an_idle_job_writes_nothing() -> Result<()> {
    // A server of its own, on which every transaction id is the job's.
    let site = site_on(Servers { postgres: Postgres::start_with(&["autovacuum=off"])?.into(), ..shared() })?;
    site.mailbox.insert(&[ad_hoc(1, "")])?;
    let mut job = site.start()?;
    site.wait_until_marked(&mut job)?;
    let mut analyst = site.store()?;
    analyst.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM proc_state, flight_state, commit_log")?;
    for id in 2..=100 {
        site.mailbox.insert(&[remark(id)])?;
        site.wait_until_marked(&mut job)?;
    }

    let next_transaction = || site.stored("SELECT pg_snapshot_xmax(pg_current_snapshot())::text::int8");
    wait_for("several heartbeats and a whole window without a write", || {
        let before = next_transaction()?;
        sleep(Duration::from_secs(4));
        Ok(next_transaction()? == before)
    })?;
    assert_eq!(site.finish(job)?.published, Vec::from_iter(1..=100));
    Ok(())
}
