//! Throwaway real servers for tests and benchmarks, on Linux.
//!
//! Each listens on 127.0.0.1, on a free port, keeps its data in a temporary folder with default durability, and is
//! stopped when dropped. Its `server` field, a [`Server`], kills, restarts, freezes and thaws it.
//! `tests/install-servers` installs them; one that is missing is an error, never a skipped test.
//!
//! A [`Site`] is one installation of `msgx` on such servers, and [`Site::audit`] checks all that it has published.
//!
//! ```no_run
//! use msgx_servers::{Flavour, Mailbox};
//!
//! let mailbox = Mailbox::start(Flavour::MariaDb)?;
//! mailbox.insert(&["<MSG/>"])?;
//! mailbox.server.kill()?;
//! mailbox.server.restart()?;
//! assert_eq!(mailbox.unmarked()?, 1);
//! # anyhow::Ok(())
//! ```

mod audit;
mod browser;
mod certificates;
mod eureka;
mod installed;
mod job;
mod kafka;
mod mailbox;
mod opensearch;
mod postgresql;
mod process;
mod published;
mod redis;
mod server;
mod site;
mod wait;

pub use self::redis::Redis;
pub use audit::{Audit, Outcome, flights_in};
pub use browser::Browser;
pub use certificates::Certificates;
pub use eureka::Eureka;
pub use installed::java;
pub use job::Job;
pub use kafka::{Consumer, Kafka, Record};
pub use mailbox::{Flavour, Mailbox, insert_messages};
pub use opensearch::OpenSearch;
pub use postgresql::Postgres;
pub use process::Process;
pub use published::{Msg, Seen, lines};
pub use server::{Server, free_port};
pub use site::{Servers, Site};
pub use wait::{wait_for, wait_up_to};
