//! The job is killed, and starts again from the store.

use anyhow::Result;
use msgx_servers::{Kafka, Servers, flights_in, free_port, lines};
use serde_json::{Value, json};

use crate::fixture::messages::{ad_hoc, feed, remark};
use crate::fixture::proxy::{Fate, Proxy};
use crate::fixture::{shared, site, site_on};

#[test]
fn a_hundred_thousand_messages_come_through_kills_as_they_do_through_a_batch() -> Result<()> {
    let (site, messages) = (site()?, feed(100_000, true));
    site.mailbox.insert(&messages)?;
    for decided in [1, 15_000, 35_000, 55_000, 80_000] {
        let mut job = site.start()?;
        job.wait_to_lead()?;
        job.run_until("a commit", || Ok(site.stored("SELECT COALESCE(MAX(id), 0) FROM proc_state")? >= decided))?;
        job.process.kill()?;
    }
    assert!(site.mailbox.unmarked()? > 0, "the kills came on the way");
    site.drain()?;
    let audit = site.audit()?;

    let rows: String = messages.iter().map(|xml| format!("{}\n", json!({ "xml": xml }))).collect();
    std::fs::write(site.folder().join("feed.jsonl"), rows)?;
    let batch = site.command("batch feed.jsonl --out batch").output()?;
    assert_eq!(batch.status.code(), Some(3), "{}", String::from_utf8_lossy(&batch.stderr));
    let mut succeeded = Vec::new();
    for line in lines(&site.folder().join("batch/messages.jsonl"))? {
        let outcome: Value = serde_json::from_str(&line?)?;
        succeeded.extend(outcome["id"].as_u64().filter(|_| outcome["status"] == "SUCCEEDED"));
    }
    assert!(succeeded.len() > 99_000 && !audit.dead.is_empty() && !audit.skipped.is_empty());
    assert!(audit.published == succeeded, "the rows on msg are not those that a batch applies");
    assert!(audit.flights == flights_in(&site.folder().join("batch"))?, "the flights are not those of a batch");
    Ok(())
}

#[test]
fn a_kill_or_a_broken_connection_around_each_commit_send_and_mark_changes_state_once() -> Result<()> {
    // Clients go where the broker tells them, so it has to name the proxy.
    let advertised = free_port();
    let kafka = Kafka::start_with(&[&format!("advertised.listeners=PLAINTEXT://127.0.0.1:{advertised}")])?;
    let broker = Proxy::between(advertised, kafka.server.port())?;
    let mut site = site_on(Servers { kafka: kafka.into(), ..shared() })?;
    let (store, mailbox) = (Proxy::to(site.servers.postgres.server.port())?, Proxy::to(site.mailbox.server.port())?);
    site.set(&format!("datasources.default.url={}", store.url(&site.store_url)?));
    site.set(&format!("mailbox.shared-mysql.url={}", mailbox.url(&site.mailbox.url())?));
    // With no window closing, each message is the only thing under way.
    site.set("msgx.schd.flush-period=24h");
    site.mailbox.insert(&[ad_hoc(1, "")])?;

    let (mut job, mut rows) = (site.start()?, 1);
    // What leads up to each request. Other transactions commit too, so the one with the message is picked out first.
    let steps: [(_, &[_]); 3] = [(&store, &["SUCCEEDED", "COMMIT"]), (&broker, &["REMC"]), (&mailbox, &["UPDATE"])];
    let faults = [(true, Fate::Lost), (true, Fate::Passed), (false, Fate::Lost), (false, Fate::ReplyLost)];
    for ((proxy, texts), (kills, fate)) in steps.into_iter().flat_map(|step| faults.map(|fault| (step, fault))) {
        job.wait_to_lead()?;
        job.run_until("the job to settle", || site.is_settled())?;
        rows += 1;
        let trap = proxy.trap(texts[0]);
        site.mailbox.insert(&[remark(rows)])?;
        let caught = texts[1..].iter().try_fold(trap.wait()?, |caught, text| proxy.step(caught, text))?;
        if kills {
            job.process.kill()?;
        }
        caught.release(fate);
        if kills {
            job = site.start()?;
        }
    }
    let audit = site.finish(job)?;
    assert_eq!(audit.published, Vec::from_iter(1..=rows));
    assert_eq!(serde_json::from_str::<Value>(&audit.flights[&1])?["version"], rows);
    assert!(audit.repeats > 0, "a record whose acknowledgement was lost is sent again");
    Ok(())
}
