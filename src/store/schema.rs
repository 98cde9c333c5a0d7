//! The schema's version, and the embedded migrations.

use anyhow::{Context, Result, bail, ensure};

use super::{Lost, Store};

impl Store {
    /// The schema's version, which is 0 for an empty database, and the version that this binary writes.
    pub fn schema_versions(&mut self) -> Result<(u64, u64)> {
        let known = self.database.migrations().len() as u64;
        if !self.database.has_table("schema_version")? {
            return Ok((0, known));
        }
        let found =
            self.database.query("SELECT MAX(version) FROM schema_version", &[])?.pop().context("no row")?.number()?;
        ensure!(found <= known, Lost::NewerStore { found, known });
        Ok((found, known))
    }

    /// Fails unless the schema is the one that this binary reads.
    pub fn check_schema(&mut self) -> Result<()> {
        match self.schema_versions()? {
            (0, _) => bail!("the store is empty; check that the settings are those of the job"),
            (found, known) if found < known => bail!("the store has schema version {found}; run `msgx migrate`"),
            _ => Ok(()),
        }
    }

    /// Takes the leader's lock and brings the schema up to date. Returns the versions before and after, or `None`
    /// if another instance has the lock.
    pub fn migrate(&mut self) -> Result<Option<(u64, u64)>> {
        if !self.database.try_lock()? {
            return Ok(None);
        }
        let (found, known) = self.schema_versions()?;
        for (version, script) in (1..).zip(self.database.migrations()).skip(found as usize) {
            let versions = "CREATE TABLE IF NOT EXISTS schema_version (version BIGINT PRIMARY KEY)";
            let migration =
                format!("BEGIN; {versions}; {script}; INSERT INTO schema_version VALUES ({version}); COMMIT");
            self.database
                .run_script(&migration)
                .with_context(|| format!("cannot migrate the store to version {version}"))?;
        }
        Ok(Some((found, known)))
    }
}
