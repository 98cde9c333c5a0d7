//! The AODB's own mailbox, on MySQL or MariaDB.
//!
//! The table is somebody else's, so every statement goes by primary key, commits by itself, and takes no lock that an
//! insert could wait for. The main job needs only `SELECT` and `UPDATE`.

mod archive;
mod columns;
mod inspect;
mod marks;
mod read;
mod scan;
mod session;
mod write;

use std::time::Duration;

use anyhow::Result;
use msgx_domain::intake::IdSet;
use msgx_domain::record::Mark;
use msgx_domain::row::Row;

use super::{Limit, Mailbox, Page, Survey, Visibility};
use crate::config::Settings;
pub use inspect::{Access, inspect};
use session::{Options, Session};

pub struct SharedMailbox {
    options: Options,
    session: Option<Session>,
}

impl SharedMailbox {
    pub fn new(settings: &Settings) -> Self {
        Self { options: Options::new(settings), session: None }
    }

    /// Runs `work` on a connection, which is kept only if all went well.
    fn call<T>(&mut self, doing: &str, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let mut session = match self.session.take().and_then(Session::if_alive) {
            Some(session) => session,
            None => Session::open(&self.options).map_err(|error| session::explain("connect to the mailbox", error))?,
        };
        let answer = work(&mut session).map_err(|error| session::explain(doing, error))?;
        self.session = Some(session);
        Ok(answer)
    }
}

impl Mailbox for SharedMailbox {
    fn read(&mut self, after: u64, limit: Limit) -> Result<Page> {
        self.call("read the mailbox", |session| session.read(after, limit))
    }

    fn read_ids(&mut self, ids: &IdSet, limit: Limit) -> Result<Vec<Row>> {
        self.call("read the mailbox", |session| session.read_ids(ids, limit))
    }

    fn ids(&mut self, within: &IdSet, visibility: Visibility, limit: usize) -> Result<Vec<u64>> {
        self.call("scan the mailbox", |session| session.ids(within, visibility, limit))
    }

    fn is_idle(&mut self) -> Result<bool> {
        self.call("list the mailbox's open tables", Session::is_idle)
    }

    fn next_id(&mut self) -> Result<u64> {
        self.call("read the mailbox's id counter", Session::next_id)
    }

    fn survey(&mut self) -> Result<Survey> {
        self.call("survey the mailbox", Session::survey)
    }

    fn mark(&mut self, marks: &[Mark]) -> Result<u64> {
        self.call("mark rows in the mailbox", |session| session.mark(marks))
    }

    fn insert(&mut self, messages: &[&str]) -> Result<u64> {
        self.call("insert into the mailbox", |session| session.insert(messages))
    }

    fn send_request(&mut self, routing_id: &str, xml: &str) -> Result<()> {
        self.call("send a request to the AODB", |session| session.send_request(routing_id, xml))
    }

    fn archive(&mut self, age: Duration, through: u64, limit: usize) -> Result<u64> {
        self.call("archive the mailbox's old rows", |session| session.archive(age, through, limit))
    }
}
