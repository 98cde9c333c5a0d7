//! The AODB's mailbox, on MariaDB or MySQL.

use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder};

use crate::installed::{home, is_root, program};
use crate::server::Folder;
use crate::{Certificates, Server, free_port};

const SCHEMA: &str = include_str!("../../../examples/mailbox.sql");

/// Which server holds the mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// MariaDB, from the system's packages.
    MariaDb,
    /// MySQL, from conda-forge.
    MySql,
}

impl Flavour {
    /// Both, for tests that must pass on either.
    pub const ALL: [Self; 2] = [Self::MariaDb, Self::MySql];
}

/// A server with the tables of `examples/mailbox.sql` in the database `aodb`.
pub struct Mailbox {
    /// Kills, restarts and freezes it.
    pub server: Arc<Server>,
    database: String,
}

impl Mailbox {
    /// Starts an empty mailbox.
    pub fn start(flavour: Flavour) -> Result<Self> {
        Self::start_with(flavour, &[])
    }

    /// Starts one with further server options, such as `--auto-increment-increment=3`.
    pub fn start_with(flavour: Flavour, options: &[&str]) -> Result<Self> {
        let (folder, port) = (Folder::new("mailbox")?, free_port());
        let here = folder.path().display();
        // A starting server deletes the temporary tables it finds, so each has a `tmpdir` of its own.
        let mut common = vec!["--no-defaults".to_owned(), format!("--datadir={here}/data"), format!("--tmpdir={here}")];
        common.extend(is_root().then(|| "--user=root".to_owned()));
        let command = |program| {
            let mut command = Command::new(program);
            command.args(&common);
            command
        };
        let mut daemon;
        match flavour {
            Flavour::MariaDb => {
                let mut install = command(program("mariadb-install-db", "mariadb")?);
                folder.run(install.args(["--skip-test-db", "--auth-root-authentication-method=normal"]))?;
                daemon = command(program("mariadbd", "mariadb")?);
            }
            Flavour::MySql => {
                let mysqld = home("mysql")?.join("bin/mysqld");
                folder.run(command(mysqld.clone()).arg("--initialize-insecure"))?;
                daemon = command(mysqld);
                daemon.arg("--mysqlx=OFF");
            }
        }
        daemon.args([format!("--port={port}"), format!("--socket={here}/socket")]);
        daemon.args(["--bind-address=127.0.0.1", "--max-allowed-packet=256M"]).args(options);
        let server = Server::start(folder, port, daemon, move || Conn::new(administrator(port)).is_ok())?;

        Conn::new(administrator(port))?.query_drop("CREATE USER msgx")?;
        Self::create(Arc::new(server), "aodb")
    }

    /// Another empty mailbox on the same server, in a new database.
    pub fn beside(&self, database: &str) -> Result<Self> {
        Self::create(self.server.clone(), database)
    }

    fn create(server: Arc<Server>, database: &str) -> Result<Self> {
        let mut connection = Conn::new(administrator(server.port()))?;
        // One at a time, because the driver reports an error only in the first of several statements.
        let script = format!(
            "CREATE DATABASE {database}; USE {database}; {SCHEMA} GRANT SELECT, UPDATE ON {database}.* TO msgx"
        );
        for statement in script.split(';') {
            connection.query_drop(statement).with_context(|| statement.to_owned())?;
        }
        Ok(Self { server, database: database.to_owned() })
    }

    /// Starts one that lets the user of [`url`](Self::url) in only over TLS.
    pub fn start_tls(flavour: Flavour, certificates: &Certificates) -> Result<Self> {
        let certificate = format!("--ssl-cert={}", certificates.certificate.display());
        let key = format!("--ssl-key={}", certificates.key.display());
        let mailbox = Self::start_with(flavour, &[&certificate, &key])?;
        mailbox.connect()?.query_drop("ALTER USER msgx REQUIRE SSL")?;
        Ok(mailbox)
    }

    /// The URL of the user `msgx`, who has only `SELECT` and `UPDATE`.
    pub fn url(&self) -> String {
        format!("mysql://msgx@127.0.0.1:{}/{}", self.server.port(), self.database)
    }

    /// The URL of the administrator.
    pub fn admin_url(&self) -> String {
        format!("mysql://root@127.0.0.1:{}/{}", self.server.port(), self.database)
    }

    /// A new connection as the administrator, with autocommit on whatever the server's default.
    pub fn connect(&self) -> Result<Conn> {
        let options = administrator(self.server.port()).db_name(Some(&self.database));
        Ok(Conn::new(options.init(vec!["SET autocommit = 1"]))?)
    }

    /// Runs one statement as the administrator.
    pub fn sql(&self, statement: &str) -> Result<()> {
        self.connect()?.query_drop(statement).with_context(|| statement.to_owned())
    }

    /// Inserts and commits messages as the AODB does.
    pub fn insert(&self, messages: &[impl AsRef<[u8]>]) -> Result<()> {
        insert_messages(&mut self.connect()?, messages)
    }

    /// Inserts a message and leaves its transaction open. Dropping the connection rolls it back.
    pub fn insert_pending(&self, message: &str) -> Result<Conn> {
        let mut connection = self.connect()?;
        connection.query_drop("START TRANSACTION")?;
        insert_messages(&mut connection, &[message])?;
        Ok(connection)
    }

    /// How many rows lack `DATE_PROCESSED`. This reads the whole table.
    pub fn unmarked(&self) -> Result<u64> {
        let count =
            self.connect()?.query_first("SELECT COUNT(*) FROM CMINMSGS WHERE CMINMSGS_DATE_PROCESSED IS NULL")?;
        count.context("COUNT gave no row")
    }
}

/// Inserts messages over a connection of the caller's, who may hold a transaction open on it.
pub fn insert_messages(connection: &mut impl Queryable, messages: &[impl AsRef<[u8]>]) -> Result<()> {
    for chunk in messages.chunks(1000) {
        let rows = vec!["(?, NOW(), 'VALID')"; chunk.len()].join(",");
        connection.exec_drop(
            format!("INSERT INTO CMINMSGS (CMINMSGS_CLOB_MSG, CMINMSGS_DATE_RECEIVED, CMINMSGS_STATUS) VALUES {rows}"),
            chunk.iter().map(AsRef::as_ref).collect::<Vec<&[u8]>>(),
        )?;
    }
    Ok(())
}

fn administrator(port: u16) -> OptsBuilder {
    OptsBuilder::new().ip_or_hostname(Some("127.0.0.1")).tcp_port(port).user(Some("root")).prefer_socket(false)
}
