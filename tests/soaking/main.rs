//! A bad night, made short: steady traffic while every process is killed or frozen at random. `tests/soak` runs it.

mod faults;
mod writers;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use fastrand::Rng;
use msgexchange::generate::{Feed, Plan};
use msgx_domain::rules::Rules;
use msgx_servers::{Audit, Flavour, Kafka, Mailbox, Postgres, Redis, Servers, Site, wait_up_to};

use faults::{Instance, Schedule};
use writers::Writer;

const WRITERS: u64 = 4;
/// Two instances of the job, and three servers.
const VICTIMS: u32 = 5;
/// How long the job has to catch up once the faults are over.
const CATCH_UP: Duration = Duration::from_secs(10 * 60);
/// Short enough that some commits come late, and that some freezes outlast every timeout.
const SCALED_DOWN: &str = "msgx.pipeline.max-commit-delay=3s mailbox.shared-mysql.socket-timeout-ms=5000 \
    datasources.default.data-source-properties.socketTimeout=5 kafka.timeout=5s";

/// Soaks msgx in faults on real servers, with a synthetic feed. Exits with 1 if anything is lost or stalls.
#[derive(Parser)]
#[command(name = "tests/soak")]
struct Options {
    /// How long traffic and faults go on
    #[arg(long, default_value_t = 20, value_parser = value_parser!(u32).range(1..=600))]
    minutes: u32,
    /// Messages a second, from all writers together
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u64).range(1..=100_000))]
    rate: u64,
    /// Kills and freezes a minute
    #[arg(long, default_value_t = 6, value_parser = value_parser!(u32).range(1..=15))]
    faults: u32,
    /// Chooses the feed and the schedule of faults
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The binary to soak [default: the one built with this harness]
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_msgx"), hide_default_value = true)]
    msgx: PathBuf,
}

/// What the threads share.
struct Night {
    start: Instant,
    end: Instant,
    /// Set once the job has caught up, or a thread has failed.
    is_over: AtomicBool,
    counts: Mutex<BTreeMap<String, u64>>,
}

impl Night {
    fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }

    fn count(&self, what: &str) {
        *self.counts.lock().unwrap().entry(what.to_owned()).or_default() += 1;
    }

    /// Runs a thread's work, and ends the night for all if it fails.
    fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().inspect_err(|error| {
            eprintln!("{error:#}");
            self.is_over.store(true, Ordering::Relaxed);
        })
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let servers = Servers {
        // Without its binary log, a crashed MariaDB can take back a row that others have read.
        mailbox: Mailbox::start_with(Flavour::MariaDb, &["--log-bin=binlog", "--binlog-format=ROW"])?.into(),
        postgres: Postgres::start()?.into(),
        kafka: Kafka::start()?.into(),
        redis: Redis::start()?.into(),
    };
    let mut site = Site::new(&options.msgx, servers)?;
    site.set(SCALED_DOWN);
    soak(&options, &site).inspect_err(|_| match keep_logs(&site) {
        Ok(folder) => eprintln!("The jobs' logs are in {}", folder.display()),
        Err(error) => eprintln!("The jobs' logs could not be kept: {error:#}"),
    })
}

fn soak(options: &Options, site: &Site) -> Result<()> {
    let (start, length) = (Instant::now(), Duration::from_secs(60) * options.minutes);
    let night = &Night { start, end: start + length, is_over: false.into(), counts: Mutex::default() };
    let (mut rng, each_writes) = (Rng::with_seed(options.seed), options.rate * length.as_secs() / WRITERS);
    let plan = Plan { seed: options.seed, messages: Some(each_writes * WRITERS), ..Plan::default() };
    let feed = &Mutex::new(Feed::new(plan, &Rules::default().calendar));
    let slots = (options.faults * options.minutes).div_ceil(VICTIMS);

    let (caught_up_in, peak_bytes, faults) = thread::scope(|scope| {
        let writers = [(); WRITERS as usize].map(|()| {
            let writer = Writer { mailbox: &site.mailbox, feed, night, messages: each_writes, rng: rng.fork() };
            scope.spawn(move || night.guard(|| writer.run()))
        });
        let Servers { mailbox, postgres, kafka, .. } = &site.servers;
        let servers = [("MariaDB", &*mailbox.server), ("PostgreSQL", &postgres.server), ("Kafka", &kafka.server)];
        let servers = servers.map(|(name, server)| {
            let schedule = Schedule::new(night, slots, rng.fork());
            scope.spawn(move || night.guard(|| schedule.afflict(name, server)))
        });
        let instances = [(); 2].map(|()| {
            let schedule = Schedule::new(night, slots, rng.fork());
            scope.spawn(move || night.guard(|| Instance::supervise(site, schedule)))
        });

        let faults = join(writers).and(join(servers));
        let caught_up_in = wait_up_to(CATCH_UP, "the job to catch up", || Ok(night.is_over() || site.is_settled()?));
        night.is_over.store(true, Ordering::Relaxed);
        let (peaks, instance_faults): (Vec<u64>, Vec<u32>) = join(instances)?.into_iter().unzip();
        let faults: u32 = faults?.into_iter().chain(instance_faults).sum();
        anyhow::Ok((caught_up_in?, peaks.into_iter().max().unwrap_or_default(), faults))
    })?;

    eprintln!("The faults are over and the job has caught up. Auditing.");
    site.drain()?;
    let Audit { published, out_of_turn, skipped, dead, records, repeats, flights } = site.audit()?;
    let written = each_writes * WRITERS;
    ensure!(dead.is_empty(), "good messages died: rows {dead:?}");
    ensure!(published.len() as u64 == written, "{written} messages were written, and {} applied", published.len());

    let Options { minutes, rate, seed, .. } = options;
    println!("Passed: {minutes} min at {rate} synthetic messages/s from {WRITERS} writers, seed {seed}");
    let figures = [
        ("messages written, and applied once", written),
        ("of them flagged late", out_of_turn.len() as u64),
        ("rows skipped as repeats, after a writer lost the reply to its commit", skipped.len() as u64),
        ("records in Kafka, equal to the replay's", records),
        ("identical resends in Kafka", repeats),
        ("flights in Redis, equal to the replay's", flights.len() as u64),
        ("leaders' terms", site.stored("SELECT term FROM leader")?),
        ("seconds to catch up, once writers and servers were done", caught_up_in.as_secs()),
        ("MiB of peak memory", peak_bytes >> 20),
        ("kills and freezes", faults.into()),
    ];
    let counts = night.counts.lock().unwrap();
    for (what, count) in figures.into_iter().chain(counts.iter().map(|(what, count)| (what.as_str(), *count))) {
        println!("{count:>10}  {what}");
    }
    Ok(())
}

fn join<T, const N: usize>(threads: [ScopedJoinHandle<'_, Result<T>>; N]) -> Result<Vec<T>> {
    threads.map(|thread| thread.join().expect("no thread panics")).into_iter().collect()
}

fn keep_logs(site: &Site) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("soak-{}", std::process::id()));
    fs::create_dir_all(&folder)?;
    for entry in fs::read_dir(site.folder())? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "log") {
            fs::copy(entry.path(), folder.join(entry.file_name()))?;
        }
    }
    Ok(folder)
}
