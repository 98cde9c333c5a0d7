//! Runs the commands of `docs/cutover.md`, and plays the older system between them.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use msgx_servers::{Job, Site, flights_in};
use mysql::prelude::Queryable;
use serde_json::json;

use crate::fixture::messages::feed;
use crate::fixture::{MSGX, site};

const PAGE: &str = include_str!("../../../docs/cutover.md");
const USUAL_ADDRESS: &str = "127.0.0.1:8080";

/// The page's commands that have not been run yet.
struct Runbook<'a> {
    site: &'a Site,
    commands: std::vec::IntoIter<String>,
    /// Where the last job that was started listens.
    address: String,
}

impl<'a> Runbook<'a> {
    fn new(site: &'a Site) -> Result<Self> {
        let settings: String = site.settings().iter().map(|(key, value)| format!("{key} = {value:?}\n")).collect();
        fs::write(site.folder().join("msgx.toml"), settings)?;
        let blocks = PAGE.split("```sh\n").skip(1).filter_map(|rest| Some(rest.split_once("```")?.0));
        let script = blocks.collect::<String>().replace("\\\n", "");
        let commands = Vec::from_iter(script.lines().map(str::to_owned)).into_iter();
        Ok(Self { site, commands, address: String::new() })
    }

    fn next(&mut self, name: &str) -> Result<Command> {
        let line = self.commands.next().context("the page has no more commands")?.replace(USUAL_ADDRESS, &self.address);
        ensure!(line.starts_with(&format!("msgx {name} ")), "expected `msgx {name}`, and the page has `{line}`");
        let mut command = Command::new(MSGX);
        command.current_dir(self.site.folder()).args(line.split_whitespace().skip(1));
        Ok(command)
    }

    fn start(&mut self) -> Result<Job> {
        let job = self.site.start_as(self.next("run")?)?;
        self.address = format!("127.0.0.1:{}", job.port);
        Ok(job)
    }

    fn run(&mut self, name: &str) -> Result<()> {
        let output = self.next(name)?.env("MSGX_HTTP_LISTEN", &self.address).output()?;
        ensure!(output.status.success(), "msgx {name}: {output:?}");
        Ok(())
    }
}

#[test]
fn the_runbook_leads_from_a_shadow_through_cutover_to_rollback() -> Result<()> {
    let (site, messages) = (site()?, feed(1_000, false));
    let (mut runbook, mailbox) = (Runbook::new(&site)?, &site.mailbox);
    let older_system_marks = || {
        mailbox.sql("UPDATE CMINMSGS SET CMINMSGS_DATE_PROCESSED = '2001-01-01' WHERE CMINMSGS_DATE_PROCESSED IS NULL")
    };
    site.servers.kafka.create_topics(&Site::TOPICS.map(|name| format!("shadow.{name}")), 1)?;
    mailbox.insert(&messages[..400])?;
    older_system_marks()?;

    let mut shadow = runbook.start()?;
    mailbox.insert(&messages[400..600])?;
    shadow.run_until("the shadow to catch up", || Ok(site.servers.kafka.count("shadow.msg")? >= 600))?;
    assert_eq!((mailbox.unmarked()?, site.records("msg")?.len(), site.projection()?.len()), (200, 0, 0));

    // A batch over the same rows stands in for the older system's export.
    let rows: String = messages[..600].iter().map(|xml| format!("{}\n", json!({ "xml": xml }))).collect();
    fs::write(site.folder().join("rows.jsonl"), rows)?;
    site.msgx("batch rows.jsonl --out old")?;
    fs::copy(site.folder().join("old/flights.jsonl"), site.folder().join("old-flights.jsonl"))?;
    runbook.run("status")?;
    runbook.run("diff")?;

    shadow.stop()?;
    mailbox.insert(&messages[600..650])?;
    older_system_marks()?;
    mailbox.insert(&messages[650..800])?;
    let mut live = runbook.start()?;
    site.wait_until_marked(&mut live)?;

    live.stop()?;
    mailbox.insert(&messages[800..])?;
    runbook.start()?.process.wait_for_success()?;
    assert_eq!(runbook.commands.next(), None);

    let kept = "SELECT COUNT(*) FROM CMINMSGS WHERE CMINMSGS_DATE_PROCESSED = '2001-01-01'";
    assert_eq!((mailbox.unmarked()?, mailbox.connect()?.query_first(kept)?), (0, Some(650)));
    let ids: Vec<_> = site.records("msg")?.iter().map(|record| record["id"].clone()).collect();
    assert_eq!(ids, Vec::from_iter(601..=1_000));
    let alerts = site.records("aodb.alert.events")?;
    assert_eq!(alerts.iter().filter(|event| event["payload"]["alert_type"] == "foreign_mark").count(), 1);

    let (flights, windows) = (flights_in(&site.replay("")?)?, site.records("schd")?);
    let shown = windows.iter().flat_map(|window| window["flights"].as_array().unwrap());
    let shown: BTreeSet<_> = shown.map(|flight| flight["flight_id"].as_str().unwrap()).collect();
    assert!(!flights.is_empty() && flights.keys().all(|id| shown.contains(&*id.to_string())), "schd lacks a flight");
    assert!(site.projection()? == flights, "Redis has other flights");
    Ok(())
}
