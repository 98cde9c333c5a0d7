//! The identity window, which is how a resent message is known.

use foldhash::HashMap;
use twox_hash::XxHash3_128;

use crate::outcome::Binding;
use crate::row::RowId;
use crate::rules::Rules;
use crate::sis::Digest;
use crate::time::Micros;

/// The identity of a message with this digest that was read at `read_at`.
pub(super) fn identity(digest: Digest, read_at: Micros, rules: &Rules) -> Digest {
    if !rules.identity_includes_day {
        return digest;
    }
    let day = rules.calendar.day_of(read_at.timestamp());
    XxHash3_128::oneshot_with_seed(digest.0[1], format!("{day}{}", digest.0[0]).as_bytes()).into()
}

/// One table would pause the job, and need half as much memory again, each time that it grew.
const TABLES: u64 = 64;

/// Which row holds each identity. Only lookups reach an output, and they check expiry themselves.
pub(super) struct Identities(Vec<HashMap<Digest, (u64, Micros)>>);

fn table_of(identity: Digest) -> usize {
    (identity.0[0] % TABLES) as usize
}

impl Identities {
    pub fn new(bindings: &[Binding]) -> Self {
        let mut tables = vec![HashMap::<Digest, (u64, Micros)>::default(); TABLES as usize];
        for &Binding { identity, row, expires } in bindings {
            let held = tables[table_of(identity)].entry(identity).or_default();
            if expires > held.1 {
                *held = (row.id, expires);
            }
        }
        Self(tables)
    }

    /// The mailbox id of the row that holds an identity at `now`.
    pub fn holder(&self, identity: Digest, now: Micros) -> Option<u64> {
        self.0[table_of(identity)].get(&identity).filter(|(_, expires)| *expires > now).map(|(id, _)| *id)
    }

    pub fn bind(&mut self, identity: Digest, row: RowId, expires: Micros, now: Micros) {
        *self.place_of(identity, now) = (row.id, expires);
    }

    /// The entry of an identity. A new one has expired, so it changes no lookup.
    pub fn place_of(&mut self, identity: Digest, now: Micros) -> &mut (u64, Micros) {
        let table = &mut self.0[table_of(identity)];
        // Expired bindings make room before the table grows. The reserve keeps sweeps far apart.
        if table.len() == table.capacity() {
            table.retain(|_, (_, expires)| *expires > now);
            table.reserve(table.len() / 4 + 1);
        }
        table.entry(identity).or_default()
    }
}
