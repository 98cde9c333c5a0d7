//! The embedded mailbox.

mod contract;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use contract::{ALL, Site};
use msgexchange::config::Settings;
use msgexchange::mailbox;
use rusqlite::Connection;
use tempfile::TempDir;

struct Embedded {
    settings: Settings,
    owner: Connection,
    _folder: TempDir,
}

fn settings() -> Result<(Settings, TempDir)> {
    let (mut settings, folder) = (Settings::default(), TempDir::new()?);
    settings.msgx.data_dir = folder.path().join("data");
    Ok((settings, folder))
}

impl Site for Embedded {
    fn settings(&mut self) -> &mut Settings {
        &mut self.settings
    }

    fn sql(&mut self, statement: &str) -> Result<()> {
        Ok(self.owner.execute_batch(statement)?)
    }

    fn count(&mut self, rows: &str) -> Result<u64> {
        Ok(self.owner.query_row(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get::<_, u32>(0))?.into())
    }

    fn truncate(&mut self) -> Result<()> {
        self.sql("DELETE FROM CMINMSGS; DELETE FROM sqlite_sequence")
    }
}

#[test]
fn sqlite_keeps_the_contract() -> Result<()> {
    contract::run(|| {
        let (settings, _folder) = settings()?;
        mailbox::open(&settings).survey()?;
        Ok(Embedded { owner: Connection::open(settings.msgx.data_dir.join("mailbox.db"))?, settings, _folder })
    })
}

#[test]
fn writers_that_start_together_share_one_private_file() -> Result<()> {
    let (settings, _folder) = settings()?;
    let mut reader = mailbox::open(&settings);
    assert!(!settings.msgx.data_dir.exists(), "nothing is created before the first call");
    std::thread::scope(|scope| {
        for _ in 0..6 {
            let mut writer = mailbox::open(&settings);
            scope.spawn(move || (0..10).for_each(|_| assert!(writer.insert(&["<MSG/>"]).unwrap() > 0)));
        }
    });
    assert_eq!(contract::ids(&reader.read(0, ALL)?.rows), Vec::from_iter(1..=60));
    for file in fs::read_dir(&settings.msgx.data_dir)? {
        let path = file?.path();
        assert_eq!(fs::metadata(&path)?.permissions().mode() & 0o077, 0, "{}", path.display());
    }
    Ok(())
}
