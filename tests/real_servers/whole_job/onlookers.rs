//! The registry, the log sink and the history store, none of which a message may wait for.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use anyhow::Result;
use msgx_servers::{Eureka, wait_for};
use serde_json::Value;

use crate::fixture::messages::{ad_hoc, feed};
use crate::fixture::site;

#[test]
fn the_job_is_up_in_eureka_until_sigterm_and_needs_no_answer_from_it() -> Result<()> {
    let (mut site, eureka) = (site()?, Eureka::start()?);
    site.set(&format!("eureka.url={} eureka.renewal-interval=200ms", eureka.url()));
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let instances = || {
        let mut answer = agent.get(format!("{}/apps", eureka.url())).header("Accept", "application/json").call()?;
        anyhow::Ok(answer.body_mut().read_json::<Value>()?["applications"]["application"][0]["instance"].clone())
    };
    let mut job = site.start()?;
    job.run_until("the registration", || Ok(instances()?[0]["status"] == "UP"))?;
    assert_eq!((&instances()?[0]["app"], &instances()?[0]["port"]["$"]), (&"MSGEXCHANGEAPI".into(), &job.port.into()));
    job.stop()?;
    wait_for("the job to have left", || Ok(instances()?[0].is_null()))?;

    eureka.server.freeze()?;
    site.mailbox.insert(&[ad_hoc(1, "")])?;
    assert_eq!(site.finish(site.start()?)?.published, [1]);
    Ok(())
}

#[test]
fn a_log_sink_and_a_history_store_that_fall_silent_hold_up_no_message() -> Result<()> {
    let (logstash, history) =
        (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?);
    let mut site = site()?;
    site.set(&format!(
        "msgx.log.logstash={} msgx.history.url=http://{}",
        logstash.local_addr()?,
        history.local_addr()?
    ));
    site.set("msgx.history.terminal-hours=0 msgx.history.timeout=1h");
    let messages = feed(8_000, true);
    site.mailbox.insert(&messages[..6_000])?;
    let mut job = site.start()?;
    site.wait_until_marked(&mut job)?;

    let (logs, _) = logstash.accept()?;
    logs.set_read_timeout(Some(Duration::from_secs(120)))?;
    let line: Value = serde_json::from_str(&BufReader::new(&logs).lines().next().unwrap()?)?;
    assert_eq!([&line["@version"], &line["message"], &line["service_name"]], ["1", "starting", "msgexchangeapi"]);
    drop((logs, logstash));

    history.set_nonblocking(true)?;
    site.operate(&job, "job HISTORY_SWEEP")?;
    let mut unanswered = None;
    job.run_until("the sweep's call", || {
        unanswered = history.accept().ok();
        Ok(unanswered.is_some())
    })?;
    site.mailbox.insert(&messages[6_000..])?;
    assert!(site.finish(job)?.published.len() > 7_900);
    Ok(())
}
