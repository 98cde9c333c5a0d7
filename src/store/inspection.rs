//! What `msgx doctor` asks of the store. Nothing here writes.

use anyhow::{Context, Result};

use super::Store;
use super::database::cells;

/// What a PostgreSQL server lets our user do.
#[derive(Clone, Debug)]
pub struct PostgresAccess {
    /// The server's major version.
    pub version: u64,
    /// Whether it refuses all writes, as a standby does.
    pub is_read_only: bool,
    /// The user, quoted as SQL needs it.
    pub user: String,
    /// The first schema of the search path that exists and that the user may use, quoted likewise.
    pub schema: Option<String>,
    /// Whether the user may create tables there.
    pub may_create: bool,
    /// The store's tables on which the user lacks any of `SELECT`, `INSERT`, `UPDATE` and `DELETE`.
    pub denied_tables: Vec<String>,
}

impl Store {
    /// The tables that the migrations create.
    fn table_names(&self) -> Vec<&'static str> {
        let creations = self.database.migrations().iter().flat_map(|script| script.split("CREATE TABLE ").skip(1));
        creations.filter_map(|rest| rest.split(' ').next()).chain(["schema_version"]).collect()
    }

    /// The tables that a store with the current schema has, and this one lacks.
    pub fn missing_tables(&mut self) -> Result<Vec<&'static str>> {
        let names = self.table_names().into_iter();
        names.filter_map(|name| self.database.has_table(name).map(|has| (!has).then_some(name)).transpose()).collect()
    }

    /// Fails on the embedded store.
    pub fn postgres_access(&mut self) -> Result<PostgresAccess> {
        const SERVER: &str = "SELECT current_setting('server_version_num')::int8 / 10000, \
            current_setting('transaction_read_only'), quote_ident(current_user), quote_ident(current_schema()), \
            has_schema_privilege(current_schema(), 'CREATE')::text";
        const DENIED: &str = "SELECT DISTINCT tablename::text \
            FROM pg_tables, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS needed \
            WHERE schemaname = current_schema() AND tablename::text = ANY(string_to_array($1, ' ')) \
            AND NOT has_table_privilege(format('%I.%I', schemaname, tablename), needed) ORDER BY 1";
        let mut server = self.database.query(SERVER, &[])?.pop().context("the server did not describe itself")?;
        let denied = self.database.query(DENIED, &cells![self.table_names().join(" ")])?;
        Ok(PostgresAccess {
            version: server.number()?,
            is_read_only: server.text()? == "on",
            user: server.text()?,
            schema: server.maybe_text(),
            may_create: server.maybe_text().as_deref() == Some("true"),
            denied_tables: denied.into_iter().map(|mut row| row.text()).collect::<Result<_>>()?,
        })
    }
}
