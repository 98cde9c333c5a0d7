//! PostgreSQL.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::Result;
use postgres::{Client, Config, NoTls};

use crate::installed::program;
use crate::server::Folder;
use crate::{Certificates, Server, free_port};

/// A PostgreSQL server whose superuser, `postgres`, needs no password.
pub struct Postgres {
    /// Kills, restarts and freezes it, with all its child processes.
    pub server: Server,
    databases: AtomicU32,
}

impl Postgres {
    /// Starts an empty server.
    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// Starts one with further settings, such as `max_connections=5`.
    pub fn start_with(settings: &[&str]) -> Result<Self> {
        Self::launch(Self::initialised()?, settings)
    }

    /// Starts one that refuses TCP connections without TLS.
    pub fn start_tls(certificates: &Certificates) -> Result<Self> {
        let folder = Self::initialised()?;
        folder.copy_in(&certificates.certificate, "data/server.crt")?;
        folder.copy_in(&certificates.key, "data/server.key")?;
        fs::write(folder.join("data/pg_hba.conf"), "local all all trust\nhostssl all all 127.0.0.1/32 trust\n")?;
        Self::launch(folder, &["ssl=on"])
    }

    /// Creates an empty database and returns its URL.
    pub fn fresh_database(&self) -> Result<String> {
        let name = format!("msgx_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.connect("postgres")?.batch_execute(&format!("CREATE DATABASE {name}"))?;
        Ok(format!("postgres://postgres@127.0.0.1:{}/{name}", self.server.port()))
    }

    /// Connects to a database, given by name or by its URL, over the Unix socket, which needs no TLS.
    pub fn connect(&self, database: &str) -> Result<Client> {
        let name = database.rsplit_once('/').map_or(database, |(_, name)| name);
        Ok(superuser(self.server.folder(), self.server.port()).dbname(name).connect(NoTls)?)
    }

    fn initialised() -> Result<Folder> {
        let folder = Folder::unprivileged("postgres")?;
        let options = "--no-sync --username=postgres --auth=trust --encoding=UTF8 --locale=C.UTF-8 data";
        folder.run(Command::new(server_program("initdb")?).args(options.split(' ')))?;
        Ok(folder)
    }

    fn launch(folder: Folder, settings: &[&str]) -> Result<Self> {
        let port = free_port();
        let mut daemon = Command::new(server_program("postgres")?);
        daemon.args(["-D", "data", "-h", "127.0.0.1", "-p", &port.to_string(), "-k"]).arg(folder.path());
        daemon.args(settings.iter().flat_map(|setting| ["-c", setting]));
        let superuser = superuser(folder.path(), port);
        let server = Server::start(folder, port, daemon, move || superuser.connect(NoTls).is_ok())?;
        Ok(Self { server, databases: AtomicU32::new(1) })
    }
}

impl Drop for Postgres {
    /// SIGQUIT is as quick as the SIGKILL that would follow, and frees the server's shared memory.
    fn drop(&mut self) {
        let mut process = self.server.process();
        let _ = process.thaw().and_then(|()| process.signal("QUIT")).and_then(|()| process.wait());
    }
}

fn superuser(socket_folder: &Path, port: u16) -> Config {
    let mut config = Config::new();
    config.host_path(socket_folder).port(port).user("postgres");
    config
}

/// Debian keeps the server's programs off `PATH`, in a folder for each version.
fn server_program(name: &str) -> Result<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let newest = versions.map(|version| version.path().join("bin").join(name)).filter(|file| file.is_file()).max();
    newest.map_or_else(|| program(name, "postgresql"), Ok)
}
