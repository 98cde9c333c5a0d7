//! The servers that the streaming contenders share, and their reset between runs.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use msgx_servers::{Flavour, Kafka, Mailbox, Postgres, Site, insert_messages};
use mysql::Conn;
use mysql::prelude::Queryable;

use crate::feed::Feed;

/// MariaDB, PostgreSQL and Kafka, with default durability.
pub struct Rig {
    pub mailbox: Mailbox,
    pub postgres: Postgres,
    pub kafka: Kafka,
    topics: RefCell<Vec<String>>,
}

/// The store's database, which every run finds empty.
const STORE: &str = "store";

impl Rig {
    /// Starts the servers with no binary log, as MariaDB has by default.
    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// Starts them with the binary log that Debezium needs. All contenders of its comparisons bear it.
    pub fn start_with_binary_log() -> Result<Self> {
        Self::start_with(&["--log-bin=binlog", "--binlog-format=ROW", "--server-id=1"])
    }

    fn start_with(options: &[&str]) -> Result<Self> {
        // The backlog fits in memory, so no contender waits for the disk to read it.
        let options = [&["--innodb-buffer-pool-size=2G"], options].concat();
        Ok(Self {
            mailbox: Mailbox::start_with(Flavour::MariaDb, &options)?,
            postgres: Postgres::start()?,
            kafka: Kafka::start()?,
            topics: RefCell::default(),
        })
    }

    /// Empties the mailbox and the store, and leaves only these topics, empty.
    pub fn reset_with_topics(&self, topics: Vec<String>) -> Result<()> {
        self.mailbox.connect()?.query_drop("TRUNCATE CMINMSGS")?;
        let mut postgres = self.postgres.connect("postgres")?;
        postgres.batch_execute(&format!("DROP DATABASE IF EXISTS {STORE} WITH (FORCE)"))?;
        postgres.batch_execute(&format!("CREATE DATABASE {STORE}"))?;
        postgres.batch_execute("CHECKPOINT")?;
        let old_topics = self.topics.replace(topics);
        if !old_topics.is_empty() {
            self.kafka.delete_topics(&old_topics)?;
        }
        self.kafka.create_topics(&self.topics.borrow(), 1)
    }

    /// Empties everything, and makes the topics of msgx under this prefix.
    pub fn reset(&self, prefix: &str) -> Result<()> {
        self.reset_with_topics(Site::TOPICS.map(|topic| format!("{prefix}{topic}")).to_vec())
    }

    /// Puts the first `count` messages of the feed into the mailbox.
    pub fn fill(&self, feed: &Feed, count: u64) -> Result<()> {
        let mut connection = self.mailbox.connect()?;
        let mut texts = feed.rows()?.take(count as usize).map(|row| Ok(row?.xml)).peekable();
        while texts.peek().is_some() {
            insert_messages(&mut connection, &texts.by_ref().take(1000).collect::<Result<Vec<_>>>()?)?;
        }
        // Writes the table out now, so that the first contender's time does not include it.
        Ok(connection.query_drop("FLUSH TABLES CMINMSGS FOR EXPORT")?)
    }

    /// The settings that point msgx at these servers, and then `others`.
    pub fn settings(&self, others: &[&str]) -> Vec<String> {
        let servers = [
            "mailbox.shared-mysql.enabled=true".to_owned(),
            format!("mailbox.shared-mysql.url={}", self.mailbox.url()),
            format!("datasources.default.url={}", self.store_url()),
            format!("kafka.bootstrap.servers={}", self.kafka.address()),
        ];
        servers.into_iter().chain(others.iter().map(|&setting| setting.to_owned())).collect()
    }

    pub fn store_url(&self) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{STORE}", self.postgres.server.port())
    }

    /// The size of the store's database, with its indexes.
    pub fn store_bytes(&self) -> Result<i64> {
        Ok(self.postgres.connect(STORE)?.query_one("SELECT pg_database_size(current_database())", &[])?.get(0))
    }

    /// Fails unless every row is marked.
    pub fn check_marked(&self) -> Result<()> {
        let unmarked = self.mailbox.unmarked()?;
        ensure!(unmarked == 0, "{unmarked} rows are left unmarked");
        Ok(())
    }
}

/// Whether the newest row is marked. Unlike a count, this is cheap enough to ask during a run.
pub fn is_newest_marked(mailbox: &mut Conn) -> Result<bool> {
    let query = "SELECT CMINMSGS_DATE_PROCESSED IS NOT NULL FROM CMINMSGS ORDER BY CMINMSGS_ID DESC LIMIT 1";
    Ok(mailbox.query_first(query)? == Some(true))
}
