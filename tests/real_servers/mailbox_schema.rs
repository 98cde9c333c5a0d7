//! `examples/mailbox.sql` on both servers that can hold a mailbox.

use anyhow::Result;
use msgx_servers::{Flavour, Mailbox};
use mysql::prelude::Queryable;

#[test]
fn the_example_schema_loads_and_keeps_a_message_whole() -> Result<()> {
    let message = "<MSG>流量控制 ✈️ 🛫</MSG>";
    for flavour in Flavour::ALL {
        let mailbox = Mailbox::start(flavour)?;
        let mut connection = mailbox.connect()?;
        let mut tables: Vec<String> = connection.query("SHOW TABLES")?;
        tables.sort();
        assert_eq!(tables, ["CMINMSGS", "CMINMSGS_HST", "COUTMSGS"], "{flavour:?}");

        mailbox.insert(&[message])?;
        connection.query_drop("INSERT INTO CMINMSGS_HST SELECT * FROM CMINMSGS")?;
        let archived: Vec<(u64, String)> =
            connection.query("SELECT CMINMSGS_ID, CMINMSGS_CLOB_MSG FROM CMINMSGS_HST")?;
        assert_eq!(archived, [(1, message.to_owned())], "{flavour:?}");
        assert_eq!(mailbox.unmarked()?, 1, "{flavour:?}");
    }
    Ok(())
}
