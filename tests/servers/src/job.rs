//! A running `msgx run`, and its HTTP API.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::wait::PATIENCE;
use crate::{Process, wait_for};

/// A job, leading or standing by. Dropping it kills it.
pub struct Job {
    /// Signals it and reads its log.
    pub process: Process,
    /// Its HTTP port on 127.0.0.1.
    pub port: u16,
}

impl Job {
    pub(crate) fn start(command: &mut Command, port: u16, log: &Path) -> Result<Self> {
        Ok(Self { process: Process::spawn(command, log)?, port })
    }

    /// Waits for something that the job must bring about while it keeps running.
    pub fn run_until(&mut self, what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
        let waited = wait_for(what, || self.process.ensure_running().and_then(|()| holds()));
        waited.map(drop).with_context(|| format!("the job's log ends:\n{}", self.process.log_tail()))
    }

    /// Waits until its log holds this text.
    pub fn wait_for_log(&mut self, text: &str) -> Result<()> {
        let is_logged = || Ok(self.process.log().contains(text) || self.process.ensure_running().map(|()| false)?);
        wait_for(&format!("{text:?} in the log"), is_logged).map(drop).with_context(|| self.process.log_tail())
    }

    /// Whether it has begun to lead. It may have been deposed since.
    pub fn has_led(&self) -> bool {
        self.process.log().contains(LEADING)
    }

    /// Waits until it leads.
    pub fn wait_to_lead(&mut self) -> Result<()> {
        self.wait_for_log(LEADING)
    }

    /// Waits until it has found that another instance leads.
    pub fn wait_to_stand_by(&mut self) -> Result<()> {
        self.wait_for_log("waiting as a standby")
    }

    /// Stops it with SIGTERM, which it must take well.
    pub fn stop(mut self) -> Result<()> {
        self.process.signal("TERM")?;
        self.process.wait_for_success()
    }

    /// The JSON that a GET of this path is answered with, whatever the status.
    pub fn get(&self, path: &str) -> Result<Value> {
        Ok(agent().get(self.url(path)).call()?.body_mut().read_json()?)
    }

    /// Posts JSON, which must be accepted, and returns the answer.
    pub fn post(&self, path: &str, body: &Value) -> Result<Value> {
        let mut answer = agent().post(self.url(path)).send_json(body)?;
        let text = answer.body_mut().read_to_string()?;
        ensure!(answer.status().is_success(), "POST {path}: {}: {text}", answer.status());
        Ok(serde_json::from_str(&text)?)
    }

    /// The URL of a path.
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }
}

const LEADING: &str = "\"leading\"";

fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE)).build().into()
}
