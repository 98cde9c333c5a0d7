//! Headless Chromium, driven through chromedriver.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::installed::{is_root, program};
use crate::{Process, free_port, wait_for};

/// WebDriver's name for the id in a reference to an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const FLAGS: [&str; 10] = [
    "--headless",
    "--window-size=1366,900",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

/// One browser with a new profile, in English. Its methods that take a CSS selector wait for the element.
pub struct Browser {
    agent: ureq::Agent,
    /// The session's URL.
    session: String,
    _driver: Process,
    _folder: TempDir,
}

impl Browser {
    /// Starts the `chromium` and `chromedriver` that are on `PATH`.
    pub fn start() -> Result<Self> {
        let (folder, port) = (TempDir::new()?, free_port());
        let mut command = Command::new(program("chromedriver", "checkers")?);
        let mut driver = Process::spawn(command.arg(format!("--port={port}")), &folder.path().join("driver.log"))?;
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let root = format!("http://127.0.0.1:{port}");
        wait_for("chromedriver", || {
            driver.ensure_running().map(|()| agent.get(format!("{root}/status")).call().is_ok())
        })?;

        let profile = format!("--user-data-dir={}", folder.path().join("profile").display());
        // Chromium's sandbox refuses to run as root.
        let flags: Vec<_> = FLAGS.into_iter().chain([&*profile]).chain(is_root().then_some("--no-sandbox")).collect();
        let chromium = program("chromium", "checkers")?;
        let options = json!({ "binary": chromium, "args": flags, "prefs": { "intl.accept_languages": "en" } });
        let mut browser = Self { agent, session: format!("{root}/session"), _driver: driver, _folder: folder };
        let started =
            browser.post("", json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": options } } }))?;
        browser.session = format!("{root}/session/{}", started["sessionId"].as_str().context("no session began")?);
        Ok(browser)
    }

    fn post(&self, path: &str, body: Value) -> Result<Value> {
        let mut response = self.agent.post(format!("{}{path}", self.session)).send_json(body)?;
        let value = response.body_mut().read_json::<Value>()?["value"].take();
        ensure!(response.status().is_success(), "WebDriver refused {path}: {}", value["message"]);
        Ok(value)
    }

    /// Goes to an address.
    pub fn open(&self, url: &str) -> Result<()> {
        self.post("/url", json!({ "url": url })).map(drop)
    }

    /// Runs the body of a function in the page, and returns its result, awaited if it is a promise.
    pub fn run(&self, script: &str, arguments: &[Value]) -> Result<Value> {
        self.post("/execute/sync", json!({ "script": script, "args": arguments }))
    }

    /// The text that the matching elements show now, one a line.
    pub fn text(&self, selector: &str) -> Result<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map(found => found.innerText).join('\\n')";
        Ok(self.run(script, &[selector.into()])?.as_str().unwrap_or_default().to_owned())
    }

    /// Waits until a matching element shows `text`.
    pub fn expect(&self, selector: &str, text: &str) -> Result<()> {
        self.find(selector, text).map(drop)
    }

    /// Clicks the first matching element that shows `text`.
    pub fn click(&self, selector: &str, text: &str) -> Result<()> {
        self.post(&format!("/element/{}/click", self.find(selector, text)?), json!({})).map(drop)
    }

    /// Types into a field, after what it holds.
    pub fn type_into(&self, selector: &str, keys: &str) -> Result<()> {
        self.post(&format!("/element/{}/value", self.find(selector, "")?), json!({ "text": keys })).map(drop)
    }

    /// Empties a field.
    pub fn clear(&self, selector: &str) -> Result<()> {
        self.post(&format!("/element/{}/clear", self.find(selector, "")?), json!({})).map(drop)
    }

    fn find(&self, selector: &str, text: &str) -> Result<String> {
        let script = "return [...document.querySelectorAll(arguments[0])]
            .find(found => found.checkVisibility() && found.innerText.includes(arguments[1]) || found.label === arguments[1])";
        let mut id = None;
        wait_for(&format!("{selector} to show {text:?}"), || {
            id = self.run(script, &[selector.into(), text.into()])?[ELEMENT].as_str().map(str::to_owned);
            Ok(id.is_some())
        })
        .with_context(|| format!("the page shows:\n{}", self.text("body").unwrap_or_default()))?;
        id.context("the element has no id")
    }
}

impl Drop for Browser {
    /// Lets Chromium end its own helper processes.
    fn drop(&mut self) {
        drop(self.agent.delete(&self.session).call());
    }
}
