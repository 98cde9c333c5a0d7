//! Requests to the AODB, which the tests play.

use anyhow::Result;
use msgx_servers::{Job, Site, wait_for};
use mysql::prelude::Queryable;
use serde_json::Value;

use crate::fixture::messages::listing;
use crate::fixture::site;

fn site_that_may_ask() -> Result<Site> {
    let site = site()?;
    site.mailbox.sql("GRANT INSERT ON COUTMSGS TO msgx")?;
    Ok(site)
}

/// The documents in the outbound table.
fn asked(site: &Site) -> Result<Vec<String>> {
    Ok(site.mailbox.connect()?.query("SELECT COUTMSGS_CLOB_MSG FROM COUTMSGS ORDER BY COUTMSGS_ID")?)
}

fn wait_for_status(job: &mut Job, status: &str) -> Result<()> {
    job.wait_to_lead()?;
    let is_reached = || Ok(job.get("/api/v1/requests")?["items"][0]["status"] == status);
    wait_for(&format!("the request to be {status}"), is_reached).map(drop)
}

#[test]
fn a_rejected_download_is_repaired_by_a_request_and_its_answer() -> Result<()> {
    let site = site_that_may_ask()?;
    let miscounted = listing("DNLD", &[2, 3, 4]).replace("<RECS>3", "<RECS>9");
    site.mailbox.insert(&[listing("DNLD", &[1, 2, 3]), miscounted])?;
    let mut job = site.start()?;
    site.wait_until_marked(&mut job)?;

    site.operate(&job, "request SCHD --day 2026-04-13")?;
    wait_for_status(&mut job, "SENT")?;
    let asked = asked(&site)?;
    assert!(asked.len() == 1 && asked[0].contains("<RQFD><STDB>13APR260000</STDB>"), "{asked:?}");
    // The answer comes while no job runs.
    job.process.kill()?;
    site.mailbox.insert(&[listing("RESP", &[2, 3, 4])])?;
    let mut job = site.start()?;
    wait_for_status(&mut job, "DONE")?;

    let audit = site.finish(job)?;
    assert_eq!((audit.dead, Vec::from_iter(audit.flights.into_keys())), (vec![2], vec![2, 3, 4]));
    Ok(())
}

#[test]
fn an_unanswered_request_outlives_kills_is_resent_and_times_out_with_an_alert() -> Result<()> {
    let mut site = site()?;
    site.set("msgx.request.timeout=1s");
    site.mailbox.insert(&[listing("DNLD", &[1])])?;
    let mut job = site.start()?;
    job.wait_to_lead()?;
    // Without the grant it cannot be sent, so the first kill finds it pending.
    site.operate(&job, "request GLST")?;
    job.wait_for_log("grant")?;
    job.process.kill()?;
    site.mailbox.sql("GRANT INSERT ON COUTMSGS TO msgx")?;
    let mut job = site.start()?;
    job.run_until("the first resend", || Ok(asked(&site)?.len() >= 2))?;
    job.process.kill()?;

    let mut job = site.start()?;
    wait_for_status(&mut job, "TIMED_OUT")?;
    site.finish(job)?;
    let asked = asked(&site)?;
    // A kill between a send and its commit repeats that send.
    assert!((3..=4).contains(&asked.len()) && asked.iter().all(|xml| xml.contains("<RTYP>GLST")), "{asked:?}");
    let alerts = site.records("aodb.alert.events")?;
    let kinds: Vec<&Value> = alerts.iter().map(|event| &event["payload"]["alert_type"]).collect();
    assert_eq!(kinds, ["request_timed_out"]);
    Ok(())
}
