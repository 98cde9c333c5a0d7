//! `promtool` accepts the metrics and the alert rules, and the rules, the metrics and the docs agree.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::fixture::messages::remarks;
use crate::fixture::site;

const RULES: &str = include_str!("../../deploy/alerts.yml");

fn promtool(arguments: &str, input: impl Into<Stdio>) -> Result<()> {
    let mut command = Command::new("promtool");
    let ran = command.args(arguments.split(' ')).current_dir(env!("CARGO_MANIFEST_DIR")).stdin(input).output();
    let ran = ran.context("promtool is missing; run `tests/install-servers checkers`")?;
    ensure!(
        ran.status.success(),
        "promtool {arguments}: {}",
        String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat())
    );
    Ok(())
}

#[test]
fn promtool_accepts_the_rules_and_each_has_a_runbook_entry() -> Result<()> {
    promtool("check rules --lint-fatal deploy/alerts.yml", Stdio::null())?;
    let rules: Vec<_> = RULES.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")).collect();
    let entries: Vec<_> =
        include_str!("../../docs/runbook.md").lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(rules, entries);
    Ok(())
}

#[test]
fn promtool_accepts_the_metrics_and_the_rules_and_docs_name_real_ones() -> Result<()> {
    let site = site()?;
    site.mailbox.insert(&remarks(1..=3))?;
    let mut leader = site.start()?;
    site.wait_until_marked(&mut leader)?;
    let mut standby = site.start()?;
    standby.wait_to_stand_by()?;
    let client: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let scrape = |url: &str| anyhow::Ok(client.get(url).call()?.body_mut().read_to_string()?);
    let url = leader.url("/metrics");
    leader.run_until("a latency", || Ok(scrape(&url)?.contains("msgx_latency_seconds_bucket")))?;
    let metrics = scrape(&url)?;
    for text in [&metrics, &scrape(&standby.url("/metrics"))?] {
        let path = site.new_path("metrics");
        fs::write(&path, text)?;
        promtool("check metrics", File::open(path)?)?;
    }

    let served: BTreeSet<_> =
        metrics.lines().filter_map(|line| line.strip_prefix("# TYPE msgx_")?.split(' ').next()).collect();
    let words = RULES.split(|letter: char| letter != '_' && !letter.is_ascii_alphanumeric());
    for name in words.filter_map(|word| word.strip_prefix("msgx_")) {
        assert!(served.contains(name), "a rule uses msgx_{name}, which is not served");
    }
    for name in served {
        assert!(include_str!("../../docs/operating.md").contains(&format!("`{name}`")), "the docs lack {name}");
    }
    Ok(())
}
