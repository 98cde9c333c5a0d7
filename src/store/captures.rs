//! The record of the past: checkpoints, captured frames and the log of downloads.

use anyhow::{Context, Result, ensure};
use msgx_domain::change::Commit;
use msgx_domain::input::{Command, Input};
use msgx_domain::outcome::Outcome;
use msgx_domain::row::Row;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;

use super::database::cells;
use super::{Operation, Store, Table, Write};
use crate::capture::{Frame, pack, unpack};

const SCHD_SNAP_LOG: Table = Table {
    name: "schd_snap_log",
    columns: &[
        ("generation", "int8"),
        ("id", "int8"),
        ("applied_at", "int8"),
        ("subtype", "text"),
        ("op_date", "text"),
        ("listed", "int8"),
        ("deleted", "int8"),
    ],
    key_columns: 2,
};

pub(super) fn download_write(commit: &Commit) -> Write<'_> {
    let rows = commit
        .downloads
        .iter()
        .map(|it| cells![it.row.generation, it.row.id, it.at, &*it.subtype, it.day.to_string(), it.listed, it.deleted]);
    Write::new(SCHD_SNAP_LOG, Operation::Upsert, rows)
}

impl Store {
    /// Keeps a snapshot from which a replay can start.
    pub fn save_checkpoint(&mut self, snapshot: &Snapshot) -> Result<()> {
        let sql = "INSERT INTO checkpoint (frontier, snapshot) VALUES ($1, $2) ON CONFLICT (frontier) DO UPDATE SET snapshot = excluded.snapshot";
        self.database.execute(sql, &cells![snapshot.frontier, pack(snapshot)?]).map(drop)
    }

    /// The frontier of the last checkpoint at or before `time`.
    pub fn checkpoint_before(&mut self, time: Micros) -> Result<Option<Micros>> {
        let row =
            self.database.query("SELECT MAX(frontier) FROM checkpoint WHERE frontier <= $1", &cells![time])?.pop();
        Ok(row.and_then(|mut row| row.maybe_number()).map(Micros))
    }

    /// The frontier and packed snapshot of the last checkpoint at or before `time`, or else of the oldest.
    pub fn checkpoint_for(&mut self, time: Micros) -> Result<(Micros, Vec<u8>)> {
        const CHECKPOINT: &str = "SELECT frontier, snapshot FROM checkpoint WHERE frontier = \
            COALESCE((SELECT MAX(frontier) FROM checkpoint WHERE frontier <= $1), (SELECT MIN(frontier) FROM checkpoint))";
        let mut row =
            self.database.query(CHECKPOINT, &cells![time])?.pop().context("no job has run on this store yet")?;
        Ok((row.time()?, row.bytes()?))
    }

    /// Hands over the packed frames from a checkpoint's frontier until one passes `until`. Returns the last frontier.
    pub fn export_frames(
        &mut self,
        mut since: Micros,
        until: Micros,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Micros> {
        // A job that is running must not keep the export going.
        let until = until.min(self.last_commit()?.0 - std::time::Duration::from_micros(1));
        while since <= until {
            let page = self.database.query(
                "SELECT since, frontier, frame FROM commit_log WHERE since >= $1 ORDER BY since LIMIT 100",
                &cells![since],
            )?;
            if page.is_empty() {
                break;
            }
            for mut row in page {
                ensure!(row.time()? == since, "the capture after {since} was pruned meanwhile; export it again");
                if since > until {
                    break;
                }
                since = row.time()?;
                take(&row.bytes()?)?;
            }
        }
        Ok(since)
    }

    /// A row as it was read, if it is a dead letter or the capture still holds it.
    pub fn raw_row(&mut self, outcome: &Outcome) -> Result<Option<Row>> {
        if let Some(letter) = self.dead_letter(outcome.row())? {
            return Ok(Some(letter.row));
        }
        let sql = "SELECT frame FROM commit_log WHERE since <= $1 ORDER BY since DESC LIMIT 1";
        let Some(mut row) = self.database.query(sql, &cells![outcome.read_at])?.pop() else { return Ok(None) };
        let input = unpack::<Frame>(&row.bytes()?)?.inputs.into_iter().find(|(at, _)| *at == outcome.read_at);
        Ok(match input {
            Some((_, Input::Row(row) | Input::Late(row))) => Some(row),
            Some((_, Input::Command(command))) => match *command {
                Command::Requeue(letters) => {
                    letters.into_iter().map(|letter| letter.row).find(|row| row.id == outcome.row())
                }
                _ => None,
            },
            _ => None,
        })
    }
}
