//! Kills and freezes. Each victim has a schedule of its own, so faults overlap.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use msgx_servers::{Job, Server, Site};

use crate::Night;

const TICK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
enum Fault {
    /// SIGKILL, and a new start after this long.
    Kill(Duration),
    /// SIGSTOP for this long. The longer ones cost a leader its lock.
    Freeze(Duration),
}

/// One victim's faults: the night is cut into equal slots, and each has one at a random time.
pub struct Schedule<'a> {
    night: &'a Night,
    /// The latest first.
    faults: Vec<(Instant, Fault)>,
    caused: u32,
}

impl<'a> Schedule<'a> {
    pub fn new(night: &'a Night, slots: u32, mut rng: Rng) -> Self {
        let slot = (night.end - night.start) / slots;
        let draw = |index| {
            let fault = match rng.bool() {
                true => Fault::Kill(Duration::from_millis(rng.u64(..2_000))),
                false => Fault::Freeze(Duration::from_millis(rng.u64(500..15_000))),
            };
            (night.start + slot * index + slot.mul_f64(rng.f64()), fault)
        };
        Self { night, faults: (0..slots).rev().map(draw).collect(), caused: 0 }
    }

    /// The next fault, if its time has come.
    fn take_due(&mut self, victim: impl FnOnce() -> &'static str) -> Option<Fault> {
        let (_, fault) = self.faults.pop_if(|(at, _)| *at <= Instant::now())?;
        let (verb, length) = match fault {
            Fault::Kill(length) => ("killed", length),
            Fault::Freeze(length) => ("frozen", length),
        };
        let what = format!("{} {verb}", victim());
        eprintln!("{:>7.1} s  {what} for {length:.1?}", self.night.start.elapsed().as_secs_f64());
        self.night.count(&format!("times {what}"));
        self.caused += 1;
        Some(fault)
    }

    /// Causes all its faults on a server, and leaves it running. Returns their number.
    pub fn afflict(mut self, name: &'static str, server: &Server) -> Result<u32> {
        while !self.faults.is_empty() && !self.night.is_over() {
            match self.take_due(|| name) {
                Some(Fault::Kill(length)) => server.kill().map(|()| sleep(length)).and_then(|()| server.restart())?,
                Some(Fault::Freeze(length)) => server.freeze().map(|()| sleep(length)).and_then(|()| server.thaw())?,
                None => sleep(TICK),
            }
        }
        Ok(self.caused)
    }
}

/// One of the two instances of the job, under a supervisor such as a site would have.
pub struct Instance<'a> {
    site: &'a Site,
    job: Job,
    peak_bytes: u64,
}

impl<'a> Instance<'a> {
    /// Keeps an instance running, between its faults, until the night is over. Returns its peak memory and the
    /// number of faults.
    pub fn supervise(site: &'a Site, mut schedule: Schedule) -> Result<(u64, u32)> {
        let (mut instance, night) = (Self { site, job: site.start()?, peak_bytes: 0 }, schedule.night);
        while !night.is_over() {
            instance.restart_if_deposed(night)?;
            let job = &mut instance.job;
            let caused = match schedule.take_due(|| if job.has_led() { "the leader" } else { "the standby" }) {
                Some(Fault::Kill(length)) => job.process.kill().map(|()| sleep(length)).and_then(|()| {
                    *job = site.start()?;
                    Ok(())
                }),
                Some(Fault::Freeze(length)) => {
                    job.process.freeze().map(|()| sleep(length)).and_then(|()| job.process.thaw())
                }
                None => {
                    sleep(TICK);
                    Ok(())
                }
            };
            // A signal fails if the process has just ended, and the next round judges that end.
            if job.process.exit_status()?.is_none() {
                caused?;
            }
        }
        instance.job.process.kill()?;
        Ok((instance.peak_bytes, schedule.caused))
    }

    /// Having been deposed is the only good reason for the job to end by itself.
    fn restart_if_deposed(&mut self, night: &Night) -> Result<()> {
        let process = &mut self.job.process;
        self.peak_bytes = self.peak_bytes.max(process.peak_memory_bytes().unwrap_or_default());
        if let Some(status) = process.exit_status()? {
            let log = process.log_tail();
            ensure!(log.contains("another instance has taken over"), "the job ended with {status}:\n{log}");
            night.count("times a deposed leader stopped itself");
            self.job = self.site.start()?;
        }
        Ok(())
    }
}
