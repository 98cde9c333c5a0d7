//! Moves old marked rows to the history table.
//!
//! A row must be in exactly one table whenever we die, so this is our one transaction. It reaches the server whole,
//! `COMMIT` included, so that it never stays open waiting for us.

use std::time::Duration;

use anyhow::Result;
use mysql::prelude::Queryable;

use super::columns::{AGE, ID, IS_MARKED, list};
use super::session::{Session, Table};
use crate::mailbox::found;

/// How many rows one statement examines, and one transaction moves.
const STEP_ROWS: usize = 1000;

impl Session {
    pub fn archive(&mut self, age: Duration, through: u64, limit: usize) -> Result<u64> {
        let history = self.existing(Table::History)?;
        self.history = Some(history.clone());
        // Without its newest row, an older server would hand out the same ids again after a restart.
        let through = through.min(self.highest()?.saturating_sub(1));
        let step = format!(
            "SELECT {ID}, {IS_MARKED}, IFNULL({AGE}, TIMESTAMPDIFF(MICROSECOND, CMINMSGS_DATE_PROCESSED, NOW(6))) \
             FROM `{}` FORCE INDEX(PRIMARY) WHERE {ID} > ? AND {ID} <= ? ORDER BY {ID} LIMIT {STEP_ROWS}",
            self.inbound
        );
        let (mut after, mut moved) = (0, 0);
        while moved < limit as u64 {
            let rows: Vec<(u64, bool, Option<i64>)> = self.reader()?.exec(&step, (after, through))?;
            let is_old = |micros: &Option<i64>| found::age(*micros).map(|each| each >= age);
            // Rows come in order of arrival, so a whole step of young ones is the end of the old.
            if rows.iter().all(|(.., micros)| is_old(micros) == Some(false)) {
                break;
            }
            after = rows[rows.len() - 1].0;
            let due = rows.iter().filter(|(_, marked, micros)| *marked && is_old(micros) == Some(true));
            let ids = list(due.map(|(id, ..)| *id).take(limit - moved as usize));
            if !ids.is_empty() {
                moved += self.move_rows(&history, &ids)?;
            }
        }
        Ok(moved)
    }

    fn move_rows(&mut self, history: &str, ids: &str) -> Result<u64> {
        let inbound = self.inbound.clone();
        let quoted = |column: &mysql::Column| format!("`{}`", column.name_str().replace('`', "``"));
        let shape = format!("SELECT * FROM `{inbound}` LIMIT 0");
        let columns =
            self.reader()?.query_iter(shape)?.columns().as_ref().iter().map(quoted).collect::<Vec<_>>().join(",");
        // A row is deleted only if its copy is there, even if the table was refilled since the ids were chosen.
        let transaction = format!(
            "START TRANSACTION; \
             INSERT INTO `{history}` ({columns}) SELECT {columns} FROM `{inbound}` FORCE INDEX(PRIMARY) \
             WHERE {ID} IN ({ids}) AND {IS_MARKED}; \
             DELETE live FROM `{inbound}` AS live FORCE INDEX(PRIMARY) STRAIGHT_JOIN `{history}` AS copy \
             ON copy.{ID} = live.{ID} AND copy.CMINMSGS_DATE_PROCESSED = live.CMINMSGS_DATE_PROCESSED \
             WHERE live.{ID} IN ({ids}); \
             COMMIT AND NO CHAIN NO RELEASE"
        );
        self.write(|connection| {
            let (mut answers, mut moved) = (connection.query_iter(&transaction)?, 0);
            while let Some(mut answer) = answers.iter() {
                moved = answer.affected_rows().max(moved);
                answer.try_for_each(|row| row.map(drop))?;
            }
            Ok(moved)
        })
    }
}
