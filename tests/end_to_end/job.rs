//! A running `msgx run` in a folder of its own, and the ways to talk to it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

/// Only ends a test that hangs.
const PATIENCE: Duration = Duration::from_secs(60);

/// The binary, working in `folder`, with none of the caller's settings.
pub fn msgx(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_msgx"));
    command.env_clear().current_dir(folder);
    command
}

/// A file or folder of `examples/`.
pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name)
}

/// Asks until there is an answer.
pub fn wait_for<T>(what: &str, mut ask: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        match ask() {
            Some(answer) => return answer,
            None => assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What the job answered.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {}", self.text))
    }

    /// The body of a success.
    #[track_caller]
    pub fn success(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        self.json()
    }
}

/// The process is killed when this is dropped.
pub struct Job {
    /// Such as `http://127.0.0.1:40000`.
    pub url: String,
    /// Its working folder, which holds `msgx-data`.
    pub folder: Arc<TempDir>,
    /// The bearer token of [`Self::get`] and [`Self::post`].
    pub token: Option<String>,
    process: Child,
    log: NamedTempFile,
    agent: Agent,
}

impl Job {
    /// A new leader with these `key=value` settings.
    pub fn start(settings: &[&str]) -> Self {
        Self::spawn(Arc::new(TempDir::new().unwrap()), settings, &[]).leading()
    }

    /// A job that listens on a free port, and may not lead yet.
    pub fn spawn(folder: Arc<TempDir>, settings: &[&str], environment: &[(&str, &str)]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = File::options().append(true).open(log.path()).unwrap();
        let settings = ["msgx.http.listen=127.0.0.1:0"].iter().chain(settings).flat_map(|setting| ["--set", setting]);
        let mut command = msgx(folder.path());
        command.arg("run").args(settings).envs(environment.iter().copied());
        let process = command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap();
        let agent = Agent::config_builder().http_status_as_error(false).proxy(None).timeout_global(Some(PATIENCE));
        let mut job = Self { url: String::new(), folder, token: None, process, log, agent: agent.build().into() };
        job.url = wait_for("the job to listen", || {
            assert!(job.process.try_wait().unwrap().is_none(), "the job ended:\n{}", job.log());
            let line: Value = serde_json::from_str(job.log().lines().find(|line| line.contains("listening"))?).ok()?;
            Some(line["url"].as_str()?.to_owned())
        });
        job
    }

    /// Waits until it leads.
    pub fn leading(self) -> Self {
        wait_for("the job to lead", || (self.call("GET", "/health/ready", &[], "").status == 200).then_some(()));
        self
    }

    /// All that it has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    /// Sends SIGTERM, and waits for the end.
    pub fn stop(&mut self) -> ExitStatus {
        let kill = format!("kill -TERM {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        wait_for("the job to stop", || self.process.try_wait().unwrap())
    }

    /// One request, with exactly these headers beside the usual ones.
    pub fn call(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = match method {
            "GET" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body.as_ref()).unwrap()),
        };
        let (head, mut body) = response.unwrap_or_else(|error| panic!("{path}: {error}\n{}", self.log())).into_parts();
        Reply { status: head.status.as_u16(), headers: head.headers, text: body.read_to_string().unwrap() }
    }

    fn call_with_token(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        self.call(method, path, bearer.as_deref().map(|bearer| ("authorization", bearer)).as_slice(), body)
    }

    pub fn get(&self, path: &str) -> Reply {
        self.call_with_token("GET", path, &[])
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.call_with_token("POST", path, body.to_string().as_bytes())
    }

    /// Puts a message into the mailbox, and returns its id.
    pub fn send(&self, xml: impl AsRef<[u8]>) -> u64 {
        self.call_with_token("POST", "/api/v1/messages", xml.as_ref()).success()["id"].as_u64().unwrap()
    }

    /// Waits for a message's final outcome.
    pub fn outcome(&self, id: u64) -> Value {
        wait_for("an outcome", || {
            let outcome = self.get(&format!("/api/v1/messages/{id}")).success();
            Some(outcome).filter(|outcome| outcome["status"] != "PENDING" && outcome["status"] != "FAILED")
        })
    }

    /// Sends a message, and waits for its final outcome.
    pub fn apply(&self, xml: impl AsRef<[u8]>) -> Value {
        self.outcome(self.send(xml))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}
