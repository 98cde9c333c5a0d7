//! Where a store starts in a mailbox that has a past.

use anyhow::Result;
use msgx_servers::{Site, flights_in};

use crate::fixture::messages::{feed, remarks};
use crate::fixture::site;

const WATERMARK: &str = "msgx.pipeline.cutover-watermark";

fn assert_refused(site: &Site) -> Result<()> {
    let mut job = site.start()?;
    assert_eq!(job.process.wait()?.code(), Some(2));
    assert!(job.process.log().contains(WATERMARK), "{}", job.process.log());
    Ok(())
}

#[test]
fn the_cutover_watermark_seeds_a_new_store_and_never_a_used_one() -> Result<()> {
    let mut site = site()?;
    site.mailbox.insert(&remarks(1..=8))?;
    site.mailbox.sql("DELETE FROM CMINMSGS WHERE CMINMSGS_ID < 3")?;
    site.mailbox.sql("UPDATE CMINMSGS SET CMINMSGS_DATE_PROCESSED = NOW() WHERE CMINMSGS_ID < 6")?;
    assert_refused(&site)?;
    assert_eq!((site.mailbox.unmarked()?, site.outcomes()?.len()), (3, 0), "unset, it does not guess");

    let decided = |site: &Site| anyhow::Ok(Vec::from_iter(site.outcomes()?.iter().map(|outcome| outcome.id)));
    for (watermark, first, unmarked) in [("max", 9, 3), ("6", 7, 1), ("min", 3, 0), ("zero", 3, 0)] {
        site.store_url = site.servers.postgres.fresh_database()?;
        site.set(&format!("datasources.default.url={} {WATERMARK}={watermark}", site.store_url));
        site.drain()?;
        assert_eq!((decided(&site)?, site.mailbox.unmarked()?), (Vec::from_iter(first..=8), unmarked), "{watermark}");
    }

    site.mailbox.insert(&remarks(9..=10))?;
    site.set(&format!("{WATERMARK}=max"));
    assert_refused(&site)?;
    // Left in the settings, the value that seeded the store does no harm.
    site.set(&format!("{WATERMARK}=zero"));
    site.drain()?;
    assert_eq!(decided(&site)?, Vec::from_iter(3..=10));
    Ok(())
}

#[test]
fn a_store_restored_from_a_backup_catches_up_by_itself() -> Result<()> {
    let (mut site, messages) = (site()?, feed(1_500, true));
    site.mailbox.insert(&messages[..500])?;
    site.drain()?;
    let name = site.store_url.rsplit_once('/').unwrap().1.to_owned();
    let mut administrator = site.servers.postgres.connect("postgres")?;
    administrator.batch_execute(&format!("CREATE DATABASE {name}_backup TEMPLATE {name}"))?;
    // Two more terms, which leave Redis ahead of the backup's next one.
    for messages in messages[500..].chunks(500) {
        site.mailbox.insert(messages)?;
        site.drain()?;
    }
    let (before, outcomes, records) = (site.audit()?, site.outcomes()?, site.records("msg")?);

    site.store_url += "_backup";
    site.set(&format!("datasources.default.url={}", site.store_url));
    assert_eq!(site.outcomes()?.len(), 500);
    site.drain()?;
    assert!(site.outcomes()? == outcomes, "the rows have other outcomes");
    assert!(site.records("msg")? == records, "a consumer of msg sees more than repeats");
    assert!(site.projection()? == before.flights, "Redis has other flights");
    assert!(flights_in(&site.replay("")?)? == before.flights, "the store has other flights");
    Ok(())
}
