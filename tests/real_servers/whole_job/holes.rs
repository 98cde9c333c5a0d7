//! Ids that are missing from the mailbox, for a while or for good.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use msgx_servers::{Flavour, Job, Site, insert_messages};
use mysql::prelude::Queryable;

use super::HELD_ROWS;
use crate::fixture::messages::{ad_hoc, remark, remarks, set};
use crate::fixture::proxy::{Fate, Proxy};
use crate::fixture::site_with;

on_both_flavours! {
    a_pending_row_holds_its_successor_until_it_commits_or_rolls_back,
    a_hole_gets_its_full_time_after_idling_and_after_a_restart,
    a_jump_of_the_counter_is_one_range_that_is_still_rechecked,
    the_holes_of_a_backlog_age_together,
    a_row_that_commits_between_any_two_queries_is_neither_skipped_nor_late,
    a_late_row_fills_in_and_overwrites_nothing,
}

/// A job with these settings that has applied row 1, which brings flight 1.
fn started(site: &mut Site, settings: &str) -> Result<Job> {
    site.set(settings);
    site.mailbox.insert(&[ad_hoc(1, "")])?;
    let mut job = site.start()?;
    site.wait_until_marked(&mut job)?;
    Ok(job)
}

fn a_pending_row_holds_its_successor_until_it_commits_or_rolls_back(flavour: Flavour) -> Result<()> {
    let mut site = site_with(flavour)?;
    let mut job = started(&mut site, "msgx.pipeline.max-commit-delay=1h msgx.pipeline.hole-grace=50ms")?;
    for (id, ending) in [(2, "COMMIT"), (4, "ROLLBACK")] {
        let mut pending = site.mailbox.insert_pending(&remark(id))?;
        site.mailbox.insert(&[remark(id + 1)])?;
        site.wait_until_stored(&mut job, HELD_ROWS, 1)?;
        // Several times the grace, which must not apply to a row that is pending.
        sleep(Duration::from_millis(300));
        assert_eq!(site.outcomes()?.len() as u64, id - 1);
        pending.query_drop(ending)?;
        site.wait_until_marked(&mut job)?;
    }
    let audit = site.finish(job)?;
    assert_eq!((audit.published, audit.out_of_turn), (vec![1, 2, 3, 5], vec![]));
    Ok(())
}

fn a_hole_gets_its_full_time_after_idling_and_after_a_restart(flavour: Flavour) -> Result<()> {
    const DELAY: Duration = Duration::from_secs(1);
    // These are readings of the engine's own clock, which a slow machine can only push further apart.
    let waited = |site: &Site, id, since: &str| {
        site.stored(&format!("SELECT decided_at - {since} FROM proc_state WHERE id = {id}")).map(Duration::from_micros)
    };
    let mut site = site_with(flavour)?;
    let mut job = started(&mut site, "msgx.pipeline.max-commit-delay=1s")?;
    sleep(DELAY.mul_f64(1.5));
    let _never_commits = site.mailbox.insert_pending(&remark(2))?;
    site.mailbox.insert(&[remark(3)])?;
    site.wait_until_marked(&mut job)?;
    assert!(waited(&site, 3, "read_at")? >= DELAY);
    job.stop()?;

    site.set("msgx.pipeline.max-commit-delay=1h");
    let (mut job, _neither_does_this) = (site.start()?, site.mailbox.insert_pending(&remark(4))?);
    site.mailbox.insert(&[remark(5)])?;
    site.wait_until_stored(&mut job, HELD_ROWS, 1)?;
    job.process.kill()?;
    sleep(DELAY.mul_f64(1.5));
    site.set("msgx.pipeline.max-commit-delay=1s");
    let restarted_at = jiff::Timestamp::now().as_microsecond();
    assert_eq!(site.finish(site.start()?)?.published, [1, 3, 5]);
    assert!(waited(&site, 5, &restarted_at.to_string())? >= DELAY);
    Ok(())
}

fn a_jump_of_the_counter_is_one_range_that_is_still_rechecked(flavour: Flavour) -> Result<()> {
    const FAR: u64 = 1_000_000_000_000;
    let mut site = site_with(flavour)?;
    let mut job = started(&mut site, "msgx.pipeline.late-detect-period=200ms")?;
    let memory_before = job.process.peak_memory_bytes().unwrap();
    site.mailbox.sql(&format!("ALTER TABLE CMINMSGS AUTO_INCREMENT = {FAR}"))?;
    site.mailbox.insert(&[remark(FAR)])?;
    site.wait_until_marked(&mut job)?;
    assert!(site.stored("SELECT SUM(LENGTH(ids)) FROM released_hole")? < 50, "the store holds one range");

    let (id, xml) = (FAR / 2, remark(FAR / 2));
    site.mailbox.sql(&format!("INSERT INTO CMINMSGS (CMINMSGS_ID, CMINMSGS_CLOB_MSG) VALUES ({id}, '{xml}')"))?;
    site.wait_until_marked(&mut job)?;
    assert!(job.process.peak_memory_bytes().unwrap() < memory_before + (64 << 20));
    let audit = site.finish(job)?;
    assert_eq!((audit.published, audit.out_of_turn), (vec![1, FAR, id], vec![id]));
    Ok(())
}

fn the_holes_of_a_backlog_age_together(flavour: Flavour) -> Result<()> {
    // Without the probe only age releases a hole. One wait for each 40 rows that may be read ahead would come to
    // 150 seconds, which is more than a drain is given.
    let by_age = "msgx.pipeline.hole-probe=false msgx.pipeline.max-commit-delay=3s msgx.pipeline.claim-batch=10";
    for settings in [by_age, ""] {
        let mut site = site_with(flavour)?;
        site.set(settings);
        let mut writer = site.mailbox.connect()?;
        writer.query_drop("SET auto_increment_increment = 3")?;
        insert_messages(&mut writer, &remarks(1..=2_000))?;
        site.drain()?;
        let audit = site.audit()?;
        assert_eq!((audit.published, audit.out_of_turn), (Vec::from_iter((1..6_000).step_by(3)), vec![]));
    }
    Ok(())
}

fn a_row_that_commits_between_any_two_queries_is_neither_skipped_nor_late(flavour: Flavour) -> Result<()> {
    let mut site = site_with(flavour)?;
    let proxy = Proxy::to(site.mailbox.server.port())?;
    let url = proxy.url(&site.mailbox.url())?;
    let mut job = started(&mut site, &format!("mailbox.shared-mysql.url={url} msgx.pipeline.claim-batch=2"))?;
    let mut rows = 1;
    // A page has two rows, so the hole lies now within a page and now between two.
    for (queries, rows_before) in (0..20).flat_map(|queries| [(queries, 1), (queries, 2)]) {
        let mut caught = proxy.trap("").wait()?;
        site.mailbox.insert(&remarks(rows + 1..=rows + rows_before))?;
        rows += rows_before + 2;
        let mut pending = site.mailbox.insert_pending(&remark(rows - 1))?;
        site.mailbox.insert(&[remark(rows)])?;
        for _ in 0..queries {
            caught = proxy.step(caught, "")?;
        }
        pending.query_drop("COMMIT")?;
        caught.release(Fate::Passed);
        site.wait_until_marked(&mut job)?;
    }
    let audit = site.finish(job)?;
    assert_eq!((audit.published, audit.out_of_turn), (Vec::from_iter(1..=rows), vec![]));
    Ok(())
}

fn a_late_row_fills_in_and_overwrites_nothing(flavour: Flavour) -> Result<()> {
    let mut site = site_with(flavour)?;
    let mut job = started(&mut site, "msgx.pipeline.max-commit-delay=500ms msgx.pipeline.late-detect-period=1s")?;
    let mut outdated = site.mailbox.insert_pending(&set(1, "REMC", "older"))?;
    let mut still_news = site.mailbox.insert_pending(&set(1, "RENO", "B-1001"))?;
    site.mailbox.insert(&[set(1, "REMC", "newer")])?;
    site.wait_until_marked(&mut job)?;
    outdated.query_drop("COMMIT")?;
    site.wait_until_marked(&mut job)?;
    // Released holes outlive the process.
    job.process.kill()?;
    still_news.query_drop("COMMIT")?;

    let audit = site.finish(site.start()?)?;
    assert_eq!([audit.field(1, "REMC"), audit.field(1, "RENO")], ["newer", "B-1001"]);
    assert_eq!((audit.published, audit.out_of_turn), (vec![1, 4, 2, 3], vec![2, 3]));
    Ok(())
}
