//! The `msgx` binary between real servers, under faults. Most tests end in `Site::audit`.

/// Makes two tests of each function, for MariaDB and for MySQL.
macro_rules! on_both_flavours {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn on_mariadb() -> anyhow::Result<()> {
                super::$test(msgx_servers::Flavour::MariaDb)
            }

            #[test]
            fn on_mysql() -> anyhow::Result<()> {
                super::$test(msgx_servers::Flavour::MySql)
            }
        }
    )*};
}

mod crashes;
mod cutover;
mod dead_letters;
mod holes;
mod leaders;
mod mailbox;
mod onlookers;
mod outages;
mod projection;
mod replay;
mod requests;
mod starting;
mod tls;

/// Counts the rows that wait behind a hole.
const HELD_ROWS: &str = "SELECT COUNT(*) FROM engine_state WHERE kind = 'held'";
/// Retries so short and few that an outage which spent attempts would kill records at once.
const SHORT_LADDER: &str = "msgx.pipeline.max-attempts=3 msgx.pipeline.backoff-ms=10,20";
