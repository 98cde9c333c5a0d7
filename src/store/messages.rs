//! What became of each row: outcomes, and dead letters with their text.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use msgx_domain::change::Commit;
use msgx_domain::flight::FlightId;
use msgx_domain::outcome::{DeadLetter, ErrorClass, Outcome};
use msgx_domain::row::RowId;

use super::database::cells;
use super::{Cell, Cells, Operation, Store, Table, Write};
use crate::capture::{pack, unpack};

const PROC_STATE: Table = Table {
    name: "proc_state",
    columns: &[
        ("generation", "int8"),
        ("id", "int8"),
        ("status", "text"),
        ("error_class", "text"),
        ("cause", "text"),
        ("error", "text"),
        ("attempts", "int8"),
        ("duplicate_of", "int8"),
        ("message_type", "text"),
        ("subtype", "text"),
        ("flight", "int8"),
        ("read_at", "int8"),
        ("decided_at", "int8"),
        ("fingerprint", "int8"),
        ("identity", "bytea"),
        ("identity_expires", "int8"),
    ],
    key_columns: 2,
};
const OUTCOME: &str = "generation, id, status, error_class, cause, error, attempts, duplicate_of, message_type, subtype, \
    flight, read_at, decided_at, fingerprint";
const DEAD_LETTER: Table = Table {
    name: "dead_letter",
    columns: &[("generation", "int8"), ("id", "int8"), ("letter", "bytea")],
    key_columns: 2,
};

/// Which dead letters to list.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeadFilter {
    /// Only those whose class or first cause is this.
    pub class: Option<ErrorClass>,
    /// Only those after this row.
    pub after: RowId,
}

pub(super) fn writes(commit: &Commit) -> Result<[Write<'_>; 4]> {
    // Nearly every row has one outcome, which a plain insert writes faster than an upsert does.
    let replacing: BTreeMap<_, _> =
        commit.outcomes.iter().filter(|outcome| outcome.replaces).map(|outcome| (outcome.row(), outcome)).collect();
    let first = commit.outcomes.iter().filter(|outcome| !outcome.replaces);
    let gone = commit
        .dead_letters
        .iter()
        .filter(|(_, letter)| letter.is_none())
        .map(|(row, _)| cells![row.generation, row.id]);
    let letters = commit
        .dead_letters
        .values()
        .flatten()
        .map(|letter| Ok(cells![letter.row.id.generation, letter.row.id.id, pack(letter)?]));
    Ok([
        Write::new(PROC_STATE, Operation::Insert, first.map(cells_of)),
        Write::new(PROC_STATE, Operation::Upsert, replacing.into_values().map(cells_of)),
        Write::new(DEAD_LETTER, Operation::Delete, gone),
        Write::new(DEAD_LETTER, Operation::Upsert, letters.collect::<Result<Vec<_>>>()?),
    ])
}

fn cells_of(outcome: &Outcome) -> [Cell<'_>; 16] {
    cells![
        outcome.generation,
        outcome.id,
        outcome.status.name(),
        outcome.error_class.map(ErrorClass::name),
        outcome.cause.map(ErrorClass::name),
        outcome.error.as_deref(),
        outcome.attempts,
        outcome.duplicate_of,
        outcome.message_type.as_deref(),
        outcome.subtype.as_deref(),
        outcome.flight_id.map(|flight| flight.0),
        outcome.read_at,
        outcome.decided_at,
        outcome.fingerprint,
        outcome.identity.map(|(digest, _)| u128::from(digest).to_be_bytes().to_vec()),
        outcome.identity.map(|(_, expires)| expires),
    ]
}

fn outcome_of(mut row: Cells) -> Result<Outcome> {
    Ok(Outcome {
        generation: row.number()?.try_into()?,
        id: row.number()?,
        status: row.name()?,
        error_class: row.maybe_name()?,
        cause: row.maybe_name()?,
        error: row.maybe_text(),
        attempts: row.number()?.try_into()?,
        duplicate_of: row.maybe_number(),
        message_type: row.maybe_text().map(Into::into),
        subtype: row.maybe_text().map(Into::into),
        flight_id: row.maybe_number().map(FlightId),
        read_at: row.time()?,
        decided_at: row.time()?,
        fingerprint: row.number()?.try_into()?,
        identity: None,
        replaces: false,
    })
}

impl Store {
    /// The outcomes of the rows of one generation in a range of ids, without their identities.
    pub fn outcomes(&mut self, generation: u32, ids: RangeInclusive<u64>) -> Result<Vec<Outcome>> {
        let sql =
            format!("SELECT {OUTCOME} FROM proc_state WHERE generation = $1 AND id BETWEEN $2 AND $3 ORDER BY id");
        let last = (*ids.end()).min(i64::MAX as u64);
        self.database.query(&sql, &cells![generation, *ids.start(), last])?.into_iter().map(outcome_of).collect()
    }

    /// The outcome of one row.
    pub fn outcome(&mut self, row: RowId) -> Result<Option<Outcome>> {
        Ok(self.outcomes(row.generation, row.id..=row.id)?.pop().filter(|outcome| outcome.id == row.id))
    }

    /// The outcomes of rows that are dead letters, in order.
    pub fn dead_outcomes(&mut self, filter: DeadFilter, limit: usize) -> Result<Vec<Outcome>> {
        let sql = format!(
            "SELECT {OUTCOME} FROM dead_letter JOIN proc_state USING (generation, id) \
             WHERE (generation, id) > ($1, $2) AND $3 IN ('', error_class, cause) ORDER BY generation, id LIMIT $4"
        );
        let parameters =
            cells![filter.after.generation, filter.after.id, filter.class.map_or("", ErrorClass::name), limit];
        self.database.query(&sql, &parameters)?.into_iter().map(outcome_of).collect()
    }

    /// A dead letter, with its text.
    pub fn dead_letter(&mut self, row: RowId) -> Result<Option<DeadLetter>> {
        let rows = self.database.query(
            "SELECT letter FROM dead_letter WHERE generation = $1 AND id = $2",
            &cells![row.generation, row.id],
        )?;
        rows.into_iter().next().map(|mut row| unpack(&row.bytes()?)).transpose()
    }
}
