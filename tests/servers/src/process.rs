//! A child process that can be signalled and never outlives its handle.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::wait_for;

/// A running program, with its output in a log file. Dropping it kills the program and its children.
#[derive(Debug)]
pub struct Process {
    child: Child,
    name: String,
    log: PathBuf,
}

impl Process {
    /// Starts `command`, appending its standard output and error to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let name = command.get_program().display().to_string();
        let output = File::options().create(true).append(true).open(log)?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let child = command.spawn().with_context(|| format!("starting {name}"))?;
        Ok(Self { child, name, log: log.to_owned() })
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Everything in the log so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// The last lines of the log, for error messages.
    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }

    /// How it ended, or `None` while it runs.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Fails, with the end of the log, if it has ended.
    pub fn ensure_running(&mut self) -> Result<()> {
        match self.exit_status()? {
            Some(status) => bail!("{} ended with {status}:\n{}", self.name, self.log_tail()),
            None => Ok(()),
        }
    }

    /// Waits as long as [`wait_for`] does for it to end by itself.
    pub fn wait(&mut self) -> Result<ExitStatus> {
        wait_for(&format!("{} to end", self.name), || Ok(self.exit_status()?.is_some()))
            .with_context(|| self.log_tail())?;
        Ok(self.child.wait()?)
    }

    /// Waits for it to end, and fails, with the end of the log, unless its status is 0.
    pub fn wait_for_success(&mut self) -> Result<()> {
        let status = self.wait()?;
        ensure!(status.success(), "{} ended with {status}:\n{}", self.name, self.log_tail());
        Ok(())
    }

    /// Sends the signal of this name, such as `TERM`, to the process alone.
    pub fn signal(&mut self, name: &str) -> Result<()> {
        // Once it is reaped, its id may be another process's.
        self.ensure_running()?;
        send(name, &[self.id()])
    }

    /// Sends SIGTERM and waits for the end.
    pub fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal("TERM")?;
        self.wait()
    }

    /// Stops it and its children with SIGSTOP. Their sockets stay open and answer nothing.
    pub fn freeze(&mut self) -> Result<()> {
        // The parent goes first, so that it starts no further child.
        self.signal("STOP")?;
        send("STOP", &self.children())
    }

    /// Lets a frozen process go on.
    pub fn thaw(&mut self) -> Result<()> {
        self.ensure_running()?;
        send("CONT", &self.children())?;
        self.signal("CONT")
    }

    /// Ends it and its children with SIGKILL, and waits until they are gone. Does nothing if it has ended.
    pub fn kill(&mut self) -> Result<()> {
        if self.exit_status()?.is_some() {
            return Ok(());
        }
        self.signal("STOP")?;
        let children = self.children();
        send("KILL", &children)?;
        self.child.kill()?;
        self.child.wait()?;
        let is_gone = |&id: &u32| status_fields(id).is_none_or(|fields| fields[STATE] == "Z");
        wait_for("killed children to end", || Ok(children.iter().all(is_gone))).map(drop)
    }

    /// The most memory it has held at once, or `None` once it has ended.
    pub fn peak_memory_bytes(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).ok()?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
        Some(kibibytes.trim().parse::<u64>().ok()? * 1024)
    }

    /// The processor time of all its threads so far, in steps of 10 ms.
    pub fn cpu_time(&self) -> Result<Duration> {
        let fields = status_fields(self.id()).with_context(|| format!("{} has ended", self.name))?;
        let ticks = fields[USER_TICKS].parse::<u64>()? + fields[SYSTEM_TICKS].parse::<u64>()?;
        Ok(Duration::from_millis(ticks * 10))
    }

    /// Found by parent id, because each child of PostgreSQL leads a process group of its own.
    fn children(&self) -> Vec<u32> {
        let parent = self.id().to_string();
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter(|&id| status_fields(id).is_some_and(|fields| fields[PARENT] == parent)).collect()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Err(error) = self.kill() {
            eprintln!("killing {}: {error:#}", self.name);
        }
    }
}

const STATE: usize = 0;
const PARENT: usize = 1;
const USER_TICKS: usize = 11;
const SYSTEM_TICKS: usize = 12;

/// The fields of `/proc/ID/stat` after the program's name, which may hold spaces.
fn status_fields(id: u32) -> Option<Vec<String>> {
    let line = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    Some(line.rsplit_once(") ")?.1.split(' ').map(str::to_owned).collect())
}

/// Uses the shell's `kill`, since the standard library sends only SIGKILL.
fn send(signal: &str, ids: &[u32]) -> Result<()> {
    if !ids.is_empty() {
        let mut kill = Command::new("sh");
        let sent =
            kill.args(["-c", r#"kill -s "$@""#, "kill", signal]).args(ids.iter().map(u32::to_string)).output()?;
        ensure!(sent.status.success(), "sending SIG{signal}: {}", String::from_utf8_lossy(&sent.stderr));
    }
    Ok(())
}
