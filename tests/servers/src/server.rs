//! What every server shares: a folder, a port, and a process that can be killed, frozen and started again.

use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::installed::is_root;
use crate::{Process, wait_for};

/// A port of 127.0.0.1 that nothing listens on, and that this process has not been given lately.
///
/// It lies below the kernel's range for outgoing connections, so none of them takes it while its server is down.
pub fn free_port() -> u16 {
    const FIRST: u32 = 12_000;
    const COUNT: u32 = 20_000;
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..COUNT)));
    (0..COUNT)
        .map(|_| (FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT) as u16)
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .expect("127.0.0.1 has a free port")
}

/// The process of one server. Dropping it kills the server and deletes its data.
pub struct Server {
    // Fields are dropped in this order: the process must end before its folder goes.
    process: Mutex<Process>,
    command: Mutex<Command>,
    is_ready: Box<dyn Fn() -> bool + Send + Sync>,
    port: u16,
    folder: Folder,
}

impl Server {
    pub(crate) fn start(
        folder: Folder,
        port: u16,
        mut command: Command,
        is_ready: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<Self> {
        let process = Mutex::new(folder.spawn(&mut command)?);
        let server = Self { process, command: Mutex::new(command), is_ready: Box::new(is_ready), port, folder };
        server.wait_until_ready()?;
        Ok(server)
    }

    /// The port that clients use. A restart keeps it.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The server's temporary folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The current process, for its log or for other signals.
    pub fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends it with SIGKILL, as a crash would.
    pub fn kill(&self) -> Result<()> {
        self.process().kill()
    }

    /// Kills it if it still runs, starts it on the same port and data, and waits until it answers.
    pub fn restart(&self) -> Result<()> {
        self.kill()?;
        let mut command = self.command.lock().unwrap_or_else(PoisonError::into_inner);
        *self.process() = self.folder.spawn(&mut command)?;
        self.wait_until_ready()
    }

    /// Makes it stop answering while its connections stay open.
    pub fn freeze(&self) -> Result<()> {
        self.process().freeze()
    }

    /// Lets a frozen server go on.
    pub fn thaw(&self) -> Result<()> {
        self.process().thaw()
    }

    /// Has it ended by this signal, and its data deleted, once this process is gone. That is for a server in a
    /// static, which is never dropped. It must not be restarted.
    pub fn end_with_this_process(&self, signal: &str) -> Result<()> {
        let script = r#"read -r _; kill -s "$1" "$2"; sleep 1; rm -rf "$3""#;
        let mut watcher = Command::new("sh");
        watcher.args(["-c", script, "watcher", signal, &self.process().id().to_string()]).arg(self.folder());
        watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // The pipe closes when this process ends, however that comes. Its own group keeps Ctrl-C from the watcher.
        std::mem::forget(watcher.process_group(0).spawn()?);
        Ok(())
    }

    fn wait_until_ready(&self) -> Result<()> {
        let settled =
            wait_for("the server to answer", || Ok(self.process().exit_status()?.is_some() || (self.is_ready)()));
        let mut process = self.process();
        settled.with_context(|| process.log_tail())?;
        process.ensure_running()
    }
}

/// Whether a GET of `url` is answered with success.
pub(crate) fn answers_http(url: &str) -> bool {
    ureq::get(url).config().proxy(None).timeout_global(Some(Duration::from_secs(5))).build().call().is_ok()
}

/// A server's temporary folder, and the user who runs the programs in it.
pub(crate) struct Folder {
    temporary: TempDir,
    owner: Option<u32>,
}

impl Folder {
    pub(crate) fn new(server: &str) -> Result<Self> {
        Ok(Self { temporary: TempDir::with_prefix(format!("msgx-{server}-"))?, owner: None })
    }

    /// For a server that refuses to run as root: under root, it runs as `nobody`.
    pub(crate) fn unprivileged(server: &str) -> Result<Self> {
        const NOBODY: u32 = 65_534;
        let folder = Self { owner: is_root().then_some(NOBODY), ..Self::new(server)? };
        chown(folder.path(), folder.owner, folder.owner)?;
        Ok(folder)
    }

    pub(crate) fn path(&self) -> &Path {
        self.temporary.path()
    }

    pub(crate) fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// Runs a preparing step to its end.
    pub(crate) fn run(&self, command: &mut Command) -> Result<()> {
        self.spawn(command)?.wait_for_success()
    }

    /// Copies a file in, for the folder's owner.
    pub(crate) fn copy_in(&self, from: &Path, name: &str) -> Result<()> {
        std::fs::copy(from, self.join(name))?;
        Ok(chown(self.join(name), self.owner, self.owner)?)
    }

    fn spawn(&self, command: &mut Command) -> Result<Process> {
        if let Some(owner) = self.owner {
            command.uid(owner).gid(owner);
        }
        Process::spawn(command.current_dir(self.path()), &self.join("output.log"))
    }
}
