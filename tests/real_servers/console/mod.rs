//! The console in headless Chromium, on a job with the embedded mailbox and store.

mod demo;
mod guards;
mod operating;

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use msgx_servers::{Browser, Job, Process, free_port};
use serde_json::Value;
use tempfile::TempDir;

/// An unsupported message dies at its first attempt.
const NO_RETRIES: &str = "--set msgx.pipeline.max-attempts=1 --set msgx.pipeline.backoff-ms=";

/// A job and a browser.
struct Desk {
    browser: Browser,
    job: Job,
    folder: TempDir,
}

impl Desk {
    /// Starts `msgx` with these words as arguments, and these variables alone.
    fn open(arguments: &str, environment: &[(&str, &str)]) -> Result<Self> {
        let folder = TempDir::new()?;
        Ok(Self { browser: Browser::start()?, job: start(folder.path(), free_port(), arguments, environment)?, folder })
    }

    /// A job that has applied the first messages of `examples/morning`. The second has flights 101, 102 and 103.
    fn with_morning(messages: usize) -> Result<Self> {
        let desk = Self::open(&format!("run {NO_RETRIES}"), &[])?;
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/morning").read_dir()?;
        let mut files = folder.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        files.sort();
        files[..messages].iter().try_for_each(|file| desk.send(&std::fs::read_to_string(file)?))?;
        Ok(desk)
    }

    fn visit(&self, page: &str) -> Result<()> {
        self.browser.open(&self.job.url(&format!("/#/{page}")))
    }

    fn send(&self, xml: &str) -> Result<()> {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        Ok(agent.post(self.job.url("/api/v1/messages")).send(xml).map(drop)?)
    }

    /// Sends a message whose payload holds `elements`.
    fn tell(&self, kind: &str, subtype: &str, elements: &str) -> Result<()> {
        self.send(&format!(
            "<MSG><META><SNDR>AODB</SNDR><SEQN>99</SEQN><DTTM>20260413070000</DTTM><TYPE>{kind}</TYPE>\
             <STYP>{subtype}</STYP></META><{kind}>{elements}</{kind}></MSG>"
        ))
    }

    fn update(&self, flight: &str, field: &str, value: &str) -> Result<()> {
        self.tell("FLOP", field, &format!("<FLID>{flight}</FLID><{field}>{value}</{field}>"))
    }

    fn flight(&self, id: u64) -> Result<Value> {
        self.job.get(&format!("/api/v1/flights/{id}"))
    }

    /// Signs the open form and sends it.
    fn sign(&self, reason: &str) -> Result<()> {
        self.browser.clear("dialog [name=operator]")?;
        self.browser.type_into("dialog [name=operator]", "duty desk")?;
        self.browser.type_into("dialog [name=reason]", reason)?;
        self.browser.click("dialog button.primary", "")
    }
}

fn start(folder: &Path, port: u16, arguments: &str, environment: &[(&str, &str)]) -> Result<Job> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_msgx"));
    command.env_clear().envs(environment.iter().copied()).current_dir(folder).args(arguments.split_whitespace());
    command.args(["--set", &format!("msgx.http.listen=127.0.0.1:{port}"), "--set", "msgx.data-dir=data"]);
    let mut job = Job { process: Process::spawn(&mut command, &folder.join("job.log"))?, port };
    let (agent, ready) = (ureq::Agent::config_builder().proxy(None).build().new_agent(), job.url("/health/ready"));
    job.run_until("the job to lead", || Ok(agent.get(&ready).call().is_ok()))?;
    Ok(job)
}
