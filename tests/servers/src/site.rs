//! One installation of `msgx`: its own mailbox, store, topics and Redis key, on servers that others may share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf, absolute};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, ensure};
use redis::Commands;
use tempfile::TempDir;

use crate::{Audit, Flavour, Job, Kafka, Mailbox, Postgres, Redis, free_port};

/// The servers that the streaming job works with.
#[derive(Clone)]
pub struct Servers {
    /// The mailbox's server.
    pub mailbox: Arc<Mailbox>,
    /// The store's server.
    pub postgres: Arc<Postgres>,
    /// The broker.
    pub kafka: Arc<Kafka>,
    /// The projection's server.
    pub redis: Arc<Redis>,
}

impl Servers {
    /// Starts all four, with MariaDB for the mailbox.
    pub fn start() -> Result<Self> {
        Ok(Self {
            mailbox: Mailbox::start(Flavour::MariaDb)?.into(),
            postgres: Postgres::start()?.into(),
            kafka: Kafka::start()?.into(),
            redis: Redis::start()?.into(),
        })
    }
}

/// An installation, which starts empty and with no job running.
pub struct Site {
    /// Its mailbox.
    pub mailbox: Mailbox,
    /// The servers that it is on.
    pub servers: Servers,
    /// Its database on the store's server.
    pub store_url: String,
    settings: BTreeMap<String, String>,
    binary: PathBuf,
    folder: TempDir,
}

/// A number that this process has not used, for naming things apart.
fn serial() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Site {
    /// The topics that `msgx` writes.
    pub const TOPICS: [&str; 6] =
        ["msg", "schd", "aodb.flight.events", "aodb.resource.events", "aodb.alert.events", "aodb.review.events"];

    /// Creates the mailbox, the database and the topics, for this `msgx` binary.
    pub fn new(binary: impl AsRef<Path>, servers: Servers) -> Result<Self> {
        let name = format!("site{}", serial());
        let mut site = Self {
            mailbox: servers.mailbox.beside(&name)?,
            store_url: servers.postgres.fresh_database()?,
            servers,
            settings: BTreeMap::new(),
            binary: absolute(binary)?,
            folder: TempDir::with_prefix("msgx-site-")?,
        };
        site.set(&format!("mailbox.shared-mysql.enabled=true mailbox.shared-mysql.url={}", site.mailbox.url()));
        site.set(&format!("datasources.default.url={}", site.store_url));
        site.set(&format!("kafka.bootstrap.servers={} kafka.topic-prefix={name}.", site.servers.kafka.address()));
        site.set(&format!("redis.uri={} redis.key={name}:flights", site.servers.redis.url()));
        site.create_topics()?;
        Ok(site)
    }

    /// Creates the topics under the current prefix. Each has two partitions, so that keys matter.
    pub fn create_topics(&self) -> Result<()> {
        self.servers.kafka.create_topics(&Self::TOPICS.map(|name| self.topic(name)), 2)
    }

    /// Changes the settings of later commands, by `key=value` words. An empty value unsets a key.
    pub fn set(&mut self, words: &str) {
        let pairs = words.split_whitespace().map(|word| word.split_once('=').expect("a setting is key=value"));
        self.settings.extend(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())));
    }

    /// What has been set.
    pub fn settings(&self) -> &BTreeMap<String, String> {
        &self.settings
    }

    /// The working folder of its commands.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `msgx` with these words as arguments, and the site's settings.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.current_dir(self.folder()).args(arguments.split_whitespace());
        command.args(self.settings.iter().flat_map(|(key, value)| ["--set".to_owned(), format!("{key}={value}")]));
        command
    }

    /// Runs a command that ends by itself and must succeed. Returns its standard output.
    pub fn msgx(&self, arguments: &str) -> Result<String> {
        let output = self.command(arguments).output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "msgx {arguments} ended with {}:\n{errors}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Runs a command that operates this job, such as `status`.
    pub fn operate(&self, job: &Job, arguments: &str) -> Result<String> {
        self.msgx(&format!("{arguments} --set msgx.http.listen=127.0.0.1:{}", job.port))
    }

    /// Starts `msgx run`.
    pub fn start(&self) -> Result<Job> {
        self.start_as(self.command("run"))
    }

    /// Starts a `run` command of the caller's, on a free HTTP port and with a log of its own.
    pub fn start_as(&self, mut command: Command) -> Result<Job> {
        let port = free_port();
        command.args(["--set", &format!("msgx.http.listen=127.0.0.1:{port}")]);
        Job::start(&mut command, port, &self.folder().join(format!("job-{}.log", serial())))
    }

    /// Runs `msgx run --drain` to its end.
    pub fn drain(&self) -> Result<()> {
        self.start_as(self.command("run --drain"))?.process.wait_for_success()
    }

    /// Waits, while the job runs, until every row is marked.
    pub fn wait_until_marked(&self, job: &mut Job) -> Result<()> {
        job.run_until("every row to be marked", || Ok(self.mailbox.unmarked()? == 0))
    }

    /// Waits, while the job runs, until a query of the store gives this number.
    pub fn wait_until_stored(&self, job: &mut Job, query: &str, number: u64) -> Result<()> {
        job.wait_to_lead()?;
        job.run_until(&format!("{number} from {query}"), || Ok(self.stored(query)? == number))
    }

    /// Whether every row is marked, and the store says that each target has all its records.
    pub fn is_settled(&self) -> Result<bool> {
        const UNDELIVERED: &str = "SELECT COUNT(*) FROM (SELECT target, MAX(end_record) FROM msg_event GROUP BY 1) head \
            LEFT JOIN lane_cursor USING (target) WHERE max > COALESCE(delivered, 0)";
        Ok(self.mailbox.unmarked()? == 0 && self.stored(UNDELIVERED)? == 0)
    }

    /// Checks that the job catches up by itself. Then stops it, drains what a window still holds, and audits.
    pub fn finish(&self, mut job: Job) -> Result<Audit> {
        job.wait_to_lead()?;
        job.run_until("the job to catch up", || self.is_settled())?;
        job.stop()?;
        self.drain()?;
        self.audit()
    }

    /// A topic's name in Kafka.
    pub fn topic(&self, name: &str) -> String {
        format!("{}{name}", self.settings["kafka.topic-prefix"])
    }

    /// A new connection to its store.
    pub fn store(&self) -> Result<postgres::Client> {
        self.servers.postgres.connect(&self.store_url)
    }

    /// The number that a query of the store gives, as a `BIGINT`.
    pub fn stored(&self, query: &str) -> Result<u64> {
        let number: i64 = self.store()?.query_one(query, &[]).with_context(|| query.to_owned())?.try_get(0)?;
        Ok(number.try_into()?)
    }

    /// The flight records in Redis, by `FLID`.
    pub fn projection(&self) -> Result<BTreeMap<u64, String>> {
        Ok(self.servers.redis.connect()?.hgetall(&self.settings["redis.key"])?)
    }

    /// A path in its folder that nothing has yet.
    pub fn new_path(&self, name: &str) -> PathBuf {
        self.folder().join(format!("{name}-{}", serial()))
    }

    /// Exports a capture with these options, replays it with no server named, and returns the output folder.
    pub fn replay(&self, capture_options: &str) -> Result<PathBuf> {
        let (capture, out) = (self.new_path("capture"), self.new_path("replay"));
        self.msgx(&format!("capture {capture_options} --out {}", capture.display()))?;
        let output = Command::new(&self.binary).arg("replay").arg(capture).arg("--out").arg(&out).output()?;
        ensure!(output.status.success(), "the replay failed:\n{}", String::from_utf8_lossy(&output.stderr));
        Ok(out)
    }
}
