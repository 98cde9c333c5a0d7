//! What every route is given.

use std::time::Duration;

use msgx_domain::state::State;
use msgx_domain::time::{Calendar, Micros};

use super::backlog::BacklogCache;
use super::fault::{Answer, Fault};
use super::pool::{Pool, within};
use super::posts::Posts;
use crate::config::Settings;
use crate::jobs::Jobs;
use crate::mailbox::{self, Mailbox};
use crate::runtime::calls::Wish;
use crate::runtime::{Handle, Refused};
use crate::store::Store;

const STORE_PATIENCE: Duration = Duration::from_secs(5);
const SLOW_STORE: &str = "the store does not answer; see /health";
const SLOW_MAILBOX: &str = "the mailbox does not answer; see /health";
const SLOW_HISTORY: &str = "the flight is not in current state, and the history does not answer; ask again later";
const SLOW_COMMAND: &str = "this is not committed yet, and may still take effect; see /health before asking again";

pub struct Api {
    pub settings: Settings,
    pub calendar: Calendar,
    pub job: Handle,
    pub jobs: Jobs,
    pub posts: Posts,
    pub backlog: BacklogCache,
    /// For reading only.
    pub mailboxes: Pool<Box<dyn Mailbox>>,
    /// The history may be another server, whose outage must not use up the store's turns.
    pub histories: Pool<Store>,
    stores: Pool<Store>,
    /// Commands wait for a commit, so they have turns of their own.
    commands: Pool<Store>,
}

impl Api {
    /// Connects to nothing yet.
    pub fn new(settings: &Settings, job: Handle, jobs: Jobs) -> Self {
        let (store, seconds) = (|| Store::open(settings), Duration::from_secs);
        Self {
            settings: settings.clone(),
            calendar: settings.rules().calendar,
            job,
            jobs,
            posts: Posts::start(settings),
            backlog: BacklogCache::default(),
            mailboxes: Pool::new(2, || mailbox::open(settings), seconds(2), SLOW_MAILBOX),
            histories: Pool::new(2, store, seconds(10), SLOW_HISTORY),
            stores: Pool::new(4, store, STORE_PATIENCE, SLOW_STORE),
            commands: Pool::new(8, store, seconds(30), SLOW_COMMAND),
        }
    }

    /// Reads committed state, of which a standby has none. The next commit waits, so only copy here.
    pub fn read<T>(&self, read: impl FnOnce(&State) -> T) -> Answer<T> {
        if self.job.is_leading() { Ok(self.job.read(read)) } else { Err(Refused::NotLeading.into()) }
    }

    /// Reads the store.
    pub async fn stored<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Store) -> anyhow::Result<T> + Send + 'static,
    ) -> Answer<T> {
        self.read(|_| ())?;
        self.stores.run(|store| Ok(read(store)?)).await
    }

    /// Waits until [`Self::read`] shows what was decided at this time. The store shows it a moment earlier, and a
    /// caller who is told that a message succeeded must find its flight changed.
    pub async fn caught_up_with(&self, decided_at: Micros) -> Answer<()> {
        let caught_up = async {
            while self.job.status().durable <= decided_at {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            Ok(())
        };
        within(STORE_PATIENCE, SLOW_STORE, caught_up).await
    }

    /// Does something that waits for the job.
    pub async fn command<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Handle, &mut Store) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let job = self.job.clone();
        self.commands.run(move |store| work(&job, store)).await
    }

    /// Returns when the wish was decided, once that is committed.
    pub async fn wish(&self, wish: Wish) -> Answer<Micros> {
        self.command(|job, _| Ok(job.wish(wish)?)).await
    }

    pub fn require_own_mailbox(&self) -> Answer<()> {
        match self.settings.msgx.shadow {
            true => Err(Fault::conflict("a shadow never writes to the mailbox; use the live system")),
            false => Ok(()),
        }
    }
}
