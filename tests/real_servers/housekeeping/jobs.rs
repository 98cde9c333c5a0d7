//! The jobs beside live traffic.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::Result;
use msgexchange::config::Settings;
use msgexchange::history;
use msgexchange::store::Store;
use msgx_domain::flight::FlightId;
use msgx_servers::{Job, OpenSearch, Site};
use mysql::prelude::Queryable;
use redis::Commands;
use serde_json::{Value, json};

use crate::fixture::messages::feed;
use crate::fixture::site;

/// The synthetic feed's flights are in the past, so this makes each of them due.
const SWEEP_AT_ONCE: &str = "msgx.history.idle-hours=0 msgx.history.terminal-hours=0 msgx.history.cancelled-hours=0 \
    msgx.history.deleted-hours=0";

fn trigger(job: &Job, name: &str) -> Result<()> {
    job.post(&format!("/api/v1/jobs/{name}"), &json!({})).map(drop)
}

fn wait_for_run(site: &Site, job: &mut Job, name: &str, condition: &str) -> Result<()> {
    let query = format!("SELECT COUNT(*) FROM pump_job WHERE name = '{name}' AND {condition}");
    job.run_until(&query, || Ok(site.stored(&query)? > 0))
}

fn started_with(site: &Site, messages: &[String]) -> Result<Job> {
    site.mailbox.insert(messages)?;
    let mut job = site.start()?;
    site.wait_until_marked(&mut job)?;
    Ok(job)
}

/// A day plan of three flights that are long past. The second has a remark that is an object, and not text.
fn past_flights() -> String {
    let record = |id, remark| format!("<FLTR><FLID>{id}</FLID><MVIN>A</MVIN><SODT>13APR201600</SODT>{remark}</FLTR>");
    let records =
        [record(1, "<REMC>plain</REMC>"), record(2, "<REMC LANG=\"en\">tagged</REMC>"), record(3, "")].concat();
    format!(
        "<MSG><META><SNDR>AODB</SNDR><SEQN>1</SEQN><DTTM>20200413150000</DTTM><TYPE>SCHD</TYPE><STYP>DNLD</STYP></META>\
         <SCHD><RECS>3</RECS>{records}</SCHD></MSG>"
    )
}

#[test]
fn a_sweep_into_opensearch_removes_only_the_flights_that_it_took() -> Result<()> {
    let (cluster, mut site) = (OpenSearch::start()?, site()?);
    site.set(&format!("{SWEEP_AT_ONCE} msgx.history.cancelled-hours=48 msgx.history.url={}", cluster.url()));
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let index = format!("{}/msgx-flights", cluster.url());
    let only_text = json!({ "fields": { "properties": { "REMC": { "type": "keyword" } } } });
    agent.put(&index).send_json(json!({ "mappings": { "properties": only_text } }))?;
    assert!(site.msgx("doctor")?.contains("index msgx-flights"));
    let mut job = started_with(&site, &[past_flights()])?;
    job.run_until("the projection", || Ok(site.projection()?.len() == 3))?;
    let first: Value = serde_json::from_str(&site.projection()?[&1])?;

    // Flight 3 is cancelled while the sweep waits for the cluster.
    cluster.server.freeze()?;
    trigger(&job, "HISTORY_SWEEP")?;
    wait_for_run(&site, &mut job, "HISTORY_SWEEP", "status = 'RUNNING'")?;
    let cancelled =
        past_flights().replace("DNLD", "ADFT").replace("<FLID>3</FLID>", "<FLID>3</FLID><CNCL>13APR201500</CNCL>");
    site.mailbox.insert(&[cancelled])?;
    site.wait_until_marked(&mut job)?;
    cluster.server.thaw()?;
    wait_for_run(&site, &mut job, "HISTORY_SWEEP", "error LIKE '%refused 1 of%'")?;
    job.run_until("flight 1 to leave Redis", || Ok(site.projection()?.into_keys().eq([2, 3])))?;
    assert_eq!(site.stored("SELECT COUNT(*) FROM flight_state")?, 2);

    agent.post(format!("{index}/_refresh")).send_empty()?;
    let sets: Vec<_> = site.settings().iter().map(|(key, value)| format!("{key}={value}")).collect();
    let settings = Settings::load_with(None, [], &sets)?;
    let find = |id| history::find(&settings, &mut Store::open(&settings), FlightId(id));
    assert_eq!((find(1)?, find(2)?), (vec![first], vec![]));
    site.finish(job).map(drop)
}

#[test]
fn a_silent_history_holds_up_no_message_and_a_killed_sweep_is_made_up() -> Result<()> {
    let (silent, mut site) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, site()?);
    site.set(&format!("{SWEEP_AT_ONCE} msgx.history.timeout=1h msgx.history.url=http://{}", silent.local_addr()?));
    let mut job = started_with(&site, &[past_flights()])?;
    trigger(&job, "HISTORY_SWEEP")?;
    silent.set_nonblocking(true)?;
    let mut call = None;
    job.run_until("the sweep's call", || {
        call = silent.accept().ok();
        Ok(call.is_some())
    })?;
    site.mailbox.insert(&feed(300, false))?;
    job.run_until("the messages to be delivered", || site.is_settled())?;
    assert!(site.projection()?.contains_key(&1));
    drop(job);

    site.set("msgx.history.url=");
    let mut job = site.start()?;
    wait_for_run(&site, &mut job, "HISTORY_SWEEP", "status = 'SUCCEEDED' AND attempts = 2")?;
    assert_eq!(site.stored("SELECT COUNT(*) FROM flight_history WHERE flight <= 3")?, 3);
    site.finish(job)?;
    assert!(!site.projection()?.contains_key(&1));
    Ok(())
}

#[test]
fn a_rebuild_under_traffic_ends_equal_to_the_store() -> Result<()> {
    let (site, messages) = (site()?, feed(1200, false));
    let mut job = started_with(&site, &messages[..400])?;
    job.run_until("the projection", || Ok(!site.projection()?.is_empty()))?;
    // The number of fields stays the same, so the job does not notice this by itself.
    let (key, mut redis) = (&site.settings()["redis.key"], site.servers.redis.connect()?);
    let damage: Vec<_> = site.projection()?.into_keys().map(|flight| (flight, "damaged")).collect();
    let () = redis.hset_multiple(key, &damage)?;
    for (round, some) in messages[400..].chunks(100).enumerate() {
        site.mailbox.insert(some)?;
        if round == 3 {
            trigger(&job, "PROJECTION_REBUILD")?;
        }
    }
    wait_for_run(&site, &mut job, "PROJECTION_REBUILD", "status = 'SUCCEEDED'")?;
    job.run_until("the job to catch up", || site.is_settled())?;
    let flights = msgx_servers::lines(&site.replay("")?.join("flights.jsonl"))?.collect::<Result<Vec<_>>>()?;
    job.run_until("Redis to equal the store", || Ok(site.projection()?.values().eq(&flights)))?;
    site.finish(job).map(drop)
}

#[test]
fn an_archive_whose_process_is_killed_leaves_each_row_in_one_table() -> Result<()> {
    let mut site = site()?;
    site.set(&format!("msgx.archive.enabled=true mailbox.shared-mysql.url={}", site.mailbox.admin_url()));
    site.mailbox.insert(&feed(2500, false))?;
    let (mut aodb, mut blocker) = (site.mailbox.connect()?, site.mailbox.connect()?);
    aodb.query_drop("UPDATE CMINMSGS SET CMINMSGS_DATE_RECEIVED = NOW() - INTERVAL 40 DAY WHERE CMINMSGS_ID <= 2400")?;
    let mut tally = || -> Result<Option<(u64, u64, u64)>> {
        Ok(aodb.query_first(
            "SELECT (SELECT COUNT(*) FROM CMINMSGS), (SELECT COUNT(*) FROM CMINMSGS_HST), \
             (SELECT COUNT(*) FROM CMINMSGS JOIN CMINMSGS_HST USING (CMINMSGS_ID))",
        )?)
    };
    let mut job = site.start()?;
    site.wait_until_marked(&mut job)?;

    // The second step copies its rows, and then waits to delete this one.
    blocker.query_drop("BEGIN")?;
    blocker.query_drop("SELECT 1 FROM CMINMSGS WHERE CMINMSGS_ID = 1500 LOCK IN SHARE MODE")?;
    trigger(&job, "ARCHIVE")?;
    let deleting = "SELECT ID FROM information_schema.PROCESSLIST WHERE DB = DATABASE() AND INFO LIKE 'DELETE%,1500,%'";
    job.run_until("the second step", || Ok(blocker.query_first::<u64, _>(deleting)?.is_some()))?;
    drop(job);
    assert_eq!(tally()?, Some((1500, 1000, 0)));
    blocker.query_drop("ROLLBACK")?;

    let mut job = site.start()?;
    wait_for_run(&site, &mut job, "ARCHIVE", "status = 'SUCCEEDED'")?;
    assert_eq!(tally()?, Some((100, 2400, 0)));
    job.stop()
}
