//! Finds what `tests/install-servers` installed, and says how to get what it did not.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub(crate) fn is_root() -> bool {
    fs::metadata("/proc/self").is_ok_and(|own| own.uid() == 0)
}

/// A program of a system package. Daemons are in `sbin`, which an ordinary user's `PATH` often lacks.
pub(crate) fn program(name: &str, server: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(name)).find(|file| file.is_file()).with_context(|| advice(name, server))
}

/// The folder of a server that came from conda-forge or Maven.
pub(crate) fn home(server: &str) -> Result<PathBuf> {
    let home = cache()?.join(server);
    ensure!(home.join("installed").exists(), advice(&home.display().to_string(), server));
    Ok(home)
}

/// A `java` command whose class path holds what `tests/install-servers` installed under `name`.
pub fn java(name: &str) -> Result<Command> {
    let home = home(name)?;
    let mut java = Command::new(program("java", name)?);
    java.arg("-cp").arg(format!("{0}/classes:{0}/lib/*", home.display()));
    // A killed JVM would leave its counters behind in /tmp.
    java.arg("-XX:-UsePerfData");
    Ok(java)
}

pub(crate) fn advice(missing: &str, server: &str) -> String {
    format!("{missing} is missing: run `tests/install-servers {server}`")
}

/// The same rule as in `tests/install-servers`.
fn cache() -> Result<PathBuf> {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(chosen) = setting("MSGX_SERVERS") {
        return Ok(chosen);
    }
    let caches = if is_root() {
        Some(Path::new("/var/cache").to_owned())
    } else {
        setting("XDG_CACHE_HOME").or_else(|| Some(setting("HOME")?.join(".cache")))
    };
    Ok(caches.context("set HOME or MSGX_SERVERS")?.join("msgx"))
}
