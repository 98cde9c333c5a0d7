//! A leader with the real dataflow, which remembers all that it has committed.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use msgexchange::capture::{Frame, unpack};
use msgexchange::config::Settings;
use msgexchange::generate::{Feed, Plan};
use msgexchange::jobs::{History, JobName, JobRun, Runner, Running};
use msgexchange::mailbox;
use msgexchange::runtime::calls::Wish;
use msgexchange::runtime::election;
use msgexchange::store::{Cursor, Cursors, Leader, Store};
use msgx_dataflows::Engine;
use msgx_domain::change::Commit;
use msgx_domain::input::{Command, Input};
use msgx_domain::intake::{IdSet, Position, Scan};
use msgx_domain::outcome::DeadDelivery;
use msgx_domain::record::{Record, Target};
use msgx_domain::request::Subject;
use msgx_domain::row::Row;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::state::State;
use msgx_domain::time::Micros;
use msgx_servers::wait_for;
use tempfile::TempDir;

use super::Place;

pub const DAY: Duration = Duration::from_hours(24);
/// Noon in Shanghai, on the day of the synthetic feed.
const NOON: &str = "2026-04-13T04:00:00Z";

pub struct Leading {
    pub settings: Settings,
    pub leader: Leader,
    pub now: Micros,
    /// What the store should hold.
    pub expected: Snapshot,
    pub commits: Vec<Commit>,
    /// Inputs that are decided just before the next wish.
    pub racing: Vec<Input>,
    engine: Engine,
    feed: Feed,
    last_id: u64,
    _folder: TempDir,
}

impl Leading {
    /// Leads with these `key=value` words as settings.
    pub fn start(place: &impl Place, sets: &str) -> Result<Self> {
        Self::on(place.store(), sets)
    }

    pub fn on(mut store: Store, sets: &str) -> Result<Self> {
        let folder = TempDir::new()?;
        let sets: Vec<_> = sets.split_whitespace().map(str::to_owned).collect();
        let mut settings = Settings::load_with(None, [], &sets)?;
        settings.msgx.data_dir = folder.path().to_owned();
        // A server notices a moment later that an earlier leader has gone.
        wait_for("the lock", || Ok(store.migrate()?.is_some()))?;
        let (leader, start) = election::lead(store, &settings, 0)?;
        let (expected, position) = (start.snapshot.clone(), start.snapshot.state.position.get(&()).copied());
        let plan = Plan { flights_per_day: 40, faults: true, seed: start.term, days: Some(9), ..Plan::default() };
        let mut leading = Self {
            feed: Feed::new(plan, &settings.rules().calendar),
            now: expected.frontier.max(NOON.parse()?),
            last_id: position.map_or(0, |position| position.row.id),
            engine: Engine::alone(start.snapshot, true),
            commits: Vec::new(),
            racing: Vec::new(),
            _folder: folder,
            settings,
            leader,
            expected,
        };
        leading
            .apply([Input::Start].into_iter().chain(position.is_none().then(|| Input::Seed(Position::default()))))?;
        Ok(leading)
    }

    pub fn row(&mut self, xml: &str) -> Input {
        self.last_id += 1;
        Input::Row(Row { fingerprint: u32::MAX - self.last_id as u32, ..Row::new(self.last_id, xml.to_owned().into()) })
    }

    /// The next rows of a synthetic feed.
    pub fn rows(&mut self, count: usize) -> Vec<Input> {
        let messages: Vec<_> = self.feed.by_ref().take(count).collect();
        messages.iter().map(|(_, xml)| self.row(xml)).collect()
    }

    /// Decides inputs, and leaves it to the caller to make the commit durable.
    pub fn decide(&mut self, inputs: impl IntoIterator<Item = Input>) -> Result<Commit> {
        let commit = decide(&mut self.engine, &mut self.now, inputs)?;
        self.expected.advance(&commit);
        self.commits.push(commit.clone());
        Ok(commit)
    }

    pub fn apply(&mut self, inputs: impl IntoIterator<Item = Input>) -> Result<()> {
        let commit = self.decide(inputs)?;
        self.leader.commit(&commit, &Cursors::new())
    }

    /// Applies rows of the feed, twenty a commit and a commit a second.
    pub fn apply_rows(&mut self, count: usize) -> Result<()> {
        for rows in self.rows(count).chunks(20) {
            self.now = self.now + Duration::from_secs(1);
            self.apply(rows.to_vec())?;
        }
        Ok(())
    }

    /// Leaves out two ids, and releases them. Returns them.
    pub fn release_hole(&mut self) -> Result<IdSet> {
        let ids = IdSet::from_iter([self.last_id + 1..=self.last_id + 2]);
        self.last_id += 2;
        self.apply_rows(1)?;
        let (covered, uncommitted, committed) = (ids.clone(), Some(IdSet::new()), IdSet::new());
        self.apply([Input::Scan(Box::new(Scan {
            began: self.now,
            covered,
            table_idle: true,
            uncommitted,
            committed,
        }))])?;
        Ok(ids)
    }

    /// A history with a little of everything. It ends with a failing row at the head, and a row behind it.
    pub fn live_a_day(&mut self) -> Result<()> {
        self.apply_rows(400)?;
        self.release_hole()?;
        let record = self.records(Target::Msg).swap_remove(3);
        let dead = DeadDelivery { target: Target::Msg, number: 3, record, error: "too large".into() };
        let malformed = self.row("<MSG>\0");
        let request = Command::Request(Subject::Reference("STND".into()));
        self.apply([malformed, Command::DeliveryDied(dead).into(), request.into()])?;
        let unsupported = self.row(&update(1, "ZZZZ", "?"));
        self.apply([unsupported])?;
        let behind = self.rows(1);
        self.apply(behind)
    }

    /// Lets time pass, so that timers fire.
    pub fn pass(&mut self, time: Duration) -> Result<()> {
        self.now = self.now + time;
        self.apply([Command::Flush.into()])
    }

    /// Saves cursors as if these targets had all their records.
    pub fn deliver(&mut self, targets: &[Target]) -> Result<Cursors> {
        let cursor =
            |target| Cursor { delivered: self.expected.state.head(target).count, through: self.now, abandoned: 1 };
        let cursors = targets.iter().map(|target| (*target, cursor(*target))).collect();
        self.leader.keep_alive(&cursors).map(|()| cursors)
    }

    pub fn records(&self, target: Target) -> Vec<Record> {
        self.commits.iter().flat_map(|commit| commit.segments[target as usize].records.clone()).collect()
    }

    pub fn check_load(&self, place: &impl Place) -> Result<()> {
        assert_same(place.store().load()?, self.expected.clone());
        Ok(())
    }

    /// Replays the capture from the checkpoint for `time`, which must give the recorded digests and the present state.
    pub fn check_export(&self, place: &impl Place, time: Micros) -> Result<Micros> {
        let mut store = place.store();
        let (start, packed) = store.checkpoint_for(time)?;
        let mut snapshot: Snapshot = unpack(&packed)?;
        let mut engine = Engine::alone(snapshot.clone(), false);
        store.export_frames(start, Micros(u64::MAX), |packed| {
            let frame: Frame = unpack(packed)?;
            engine.feed(frame.inputs);
            let commit = commit_at(&mut engine, frame.frontier)?;
            assert_eq!(commit.digests[..], frame.digests);
            snapshot.advance(&commit);
            Ok(())
        })?;
        assert_same(snapshot, self.expected.clone());
        Ok(start)
    }

    pub fn runner(&self, store: Store, history: Option<Box<dyn History>>) -> Runner {
        Runner::new(&self.settings, store, history, mailbox::open(&self.settings))
    }

    /// Runs all jobs that are due. Returns when the next one is.
    pub fn run_due(&mut self, runner: &mut Runner) -> Result<Micros> {
        loop {
            let next = runner.turn(self)?;
            if next > self.now {
                return Ok(next);
            }
        }
    }

    /// Runs all jobs that are due, and returns the newest run of one.
    pub fn run_jobs(&mut self, place: &impl Place, name: JobName) -> Result<JobRun> {
        self.run_due(&mut self.runner(place.store(), None))?;
        place.store().latest_job_runs()?.remove(&name).with_context(|| format!("{name} has not run"))
    }
}

impl Running for Leading {
    fn now(&self) -> Micros {
        self.now
    }

    fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.expected.state)
    }

    fn wish(&mut self, wish: Wish) -> Result<()> {
        let Wish::Command(command) = wish else { bail!("there is no driver for {wish:?}") };
        let racing = std::mem::take(&mut self.racing);
        self.apply(racing.into_iter().chain([command.into()]))
    }

    fn heartbeat(&mut self) -> bool {
        true
    }
}

/// An update of one element.
pub fn update(flight: u64, subtype: &str, value: &str) -> String {
    format!(
        "<MSG><META><SNDR>TEST</SNDR><SEQN>1</SEQN><DTTM>20260413120000</DTTM><TYPE>FLOP</TYPE><STYP>{subtype}</STYP></META>\
         <FLOP><FLID>{flight}</FLID><{subtype}>{value}</{subtype}></FLOP></MSG>"
    )
}

fn decide(engine: &mut Engine, now: &mut Micros, inputs: impl IntoIterator<Item = Input>) -> Result<Commit> {
    engine.feed(inputs.into_iter().map(|input| (std::mem::replace(now, now.next()), input)).collect::<Vec<_>>());
    commit_at(engine, *now)
}

fn commit_at(engine: &mut Engine, frontier: Micros) -> Result<Commit> {
    engine.advance(frontier);
    engine.settle();
    let commit = engine.take_commit().context("inputs make a commit")?;
    engine.committed();
    Ok(commit)
}

/// An identity that has expired may be forgotten sooner or later. A failure would print megabytes, so it is brief.
fn assert_same(mut found: Snapshot, mut expected: Snapshot) {
    for Snapshot { frontier, identities, .. } in [&mut found, &mut expected] {
        identities.retain(|binding| binding.expires > *frontier);
    }
    assert_eq!((found.frontier, &found.rules), (expected.frontier, &expected.rules));
    assert!(found.identities == expected.identities, "the identities differ");
    assert!(found.state == expected.state, "the states differ");
}
