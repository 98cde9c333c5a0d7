//! What every mailbox must do. `main.rs` runs it on SQLite, and the real-server tests on MariaDB and MySQL.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use msgexchange::config::Settings;
use msgexchange::mailbox::{self, Limit, Mailbox, Visibility};
use msgx_domain::intake::IdSet;
use msgx_domain::record::Mark;
use msgx_domain::row::{Payload, Row};

/// An empty mailbox, and its owner's access to it.
pub trait Site {
    fn settings(&mut self) -> &mut Settings;
    fn sql(&mut self, statement: &str) -> Result<()>;
    fn count(&mut self, rows: &str) -> Result<u64>;
    /// Empties the inbound table and resets its counter.
    fn truncate(&mut self) -> Result<()>;

    fn open(&mut self) -> Box<dyn Mailbox> {
        mailbox::open(self.settings())
    }

    /// Adds rows with these ids, received long ago.
    fn add_old(&mut self, ids: impl IntoIterator<Item = u64>) -> Result<()> {
        let rows: Vec<_> =
            ids.into_iter().map(|id| format!("({id}, 'old {id}', '2001-01-01 00:00:00', 'VALID')")).collect();
        let columns = "CMINMSGS_ID, CMINMSGS_CLOB_MSG, CMINMSGS_DATE_RECEIVED, CMINMSGS_STATUS";
        self.sql(&format!("INSERT INTO CMINMSGS ({columns}) VALUES {}", rows.join(",")))
    }
}

/// Runs each of these functions on a fresh site, and says which.
macro_rules! run_each {
    ($fresh:expr; $($scenario:ident),* $(,)?) => {{
        $(
            println!("{}", stringify!($scenario));
            $scenario(&mut $fresh)?;
        )*
    }};
}
#[allow(unused_imports, reason = "only the real-server tests have more scenarios")]
pub(crate) use run_each;

pub fn run<S: Site>(fresh: impl Fn() -> Result<S>) -> Result<()> {
    run_each!(fresh()?;
        pages_follow_each_other_within_their_limits,
        text_comes_back_as_it_went_in,
        chosen_ids_are_found_across_many_and_huge_ranges,
        a_row_that_is_too_large_or_not_for_us_comes_without_its_message,
        a_row_with_no_date_or_a_zero_one_is_read_and_marked,
        marks_touch_only_their_rows_and_keep_an_earlier_date,
        a_refilled_table_shows_in_the_anchor_and_takes_no_old_marks,
        a_request_reaches_the_outbound_table,
        only_old_marked_rows_are_archived_and_a_reader_behind_still_gets_them,
        an_archive_from_before_a_reset_fills_no_hole,
    );
    Ok(())
}

pub const ALL: Limit = Limit { rows: 100_000, bytes: 1 << 30 };
pub const DAY: Duration = Duration::from_secs(24 * 3600);

pub fn ids(rows: &[Row]) -> Vec<u64> {
    rows.iter().map(|row| row.id.id).collect()
}

pub fn marks(rows: &[Row]) -> Vec<Mark> {
    rows.iter().map(|row| Mark { row: row.id, fingerprint: row.fingerprint }).collect()
}

pub fn set(ranges: impl IntoIterator<Item = RangeInclusive<u64>>) -> IdSet {
    ranges.into_iter().collect()
}

/// Every row, a page at a time.
pub fn drain(mailbox: &mut dyn Mailbox, limit: Limit) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    loop {
        let page = mailbox.read(rows.last().map_or(0, |row| row.id.id), limit)?.rows;
        let Some((_, all_but_last)) = page.split_last() else { return Ok(rows) };
        let bytes: usize = all_but_last.iter().map(|row| row.payload.bytes().len()).sum();
        assert!(page.len() <= limit.rows && bytes < limit.bytes, "{} rows, {bytes} bytes", page.len());
        rows.extend(page);
    }
}

/// Reads and marks every row.
pub fn consume(mailbox: &mut dyn Mailbox) -> Result<Vec<Row>> {
    let rows = drain(mailbox, ALL)?;
    assert_eq!(mailbox.mark(&marks(&rows))?, 0);
    Ok(rows)
}

fn pages_follow_each_other_within_their_limits(site: &mut impl Site) -> Result<()> {
    let mut mailbox = site.open();
    let empty = mailbox.read(0, ALL)?;
    assert_eq!((empty.rows.len(), empty.highest, empty.anchor), (0, 0, None));
    assert_eq!((mailbox.survey()?.ids, mailbox.next_id()?), (None, 1));

    site.add_old([2, 3, 5, 6, 9])?;
    let all = mailbox.read(0, ALL)?;
    assert_eq!((ids(&all.rows), all.highest, all.ages.len()), (vec![2, 3, 5, 6, 9], 9, 5));
    assert!(all.ages[0] > 365 * DAY);
    let anchor = |index: usize| Some((all.rows[index].id.id, all.rows[index].fingerprint));
    for (after, rows, expected) in [
        (1, vec![2, 3], None),
        (3, vec![5, 6], anchor(1)),
        (4, vec![5, 6], anchor(1)),
        (9, vec![], anchor(4)),
        (12, vec![], anchor(4)),
    ] {
        let page = mailbox.read(after, Limit { rows: 2, ..ALL })?;
        assert_eq!((ids(&page.rows), page.highest, page.anchor), (rows, 9, expected), "after {after}");
    }
    for limit in [Limit { rows: 1, ..ALL }, Limit { bytes: 1, ..ALL }, Limit { bytes: 11, ..ALL }] {
        assert_eq!(drain(&mut *mailbox, limit)?, all.rows);
    }
    let survey = mailbox.survey()?;
    assert_eq!((survey.ids, survey.any_marked, mailbox.next_id()?), (Some((2, 9)), false, 10));
    Ok(())
}

fn text_comes_back_as_it_went_in(site: &mut impl Site) -> Result<()> {
    let mut messages = vec!["<MSG/>"; 2500];
    messages.extend(["", "流量控制 🛫", "'); DELETE FROM CMINMSGS; -- \\' ? :name", "a\0b\r\n "]);
    let mut mailbox = site.open();
    assert_eq!((mailbox.insert(&messages)?, mailbox.insert(&["last"])? > 2504), (1, true));
    messages.push("last");
    let page = site.open().read(0, ALL)?;
    assert!(
        page.rows.iter().map(|row| row.payload.clone()).eq(messages.iter().map(|text| Payload::from(text.to_string())))
    );
    assert!(page.ages.len() == messages.len() && page.ages.iter().all(|age| *age < DAY / 48));
    Ok(())
}

fn chosen_ids_are_found_across_many_and_huge_ranges(site: &mut impl Site) -> Result<()> {
    const FAR: u64 = 1_000_000_000_000;
    site.add_old((1..=2400).chain([FAR]))?;
    let even = (1..=1200).map(|half| 2 * half);
    let (within, expected) =
        (set(even.clone().map(|id| id..=id).chain([3000..=u64::MAX])), Vec::from_iter(even.chain([FAR])));
    let mut mailbox = site.open();
    for visibility in [Visibility::Committed, Visibility::Uncommitted] {
        assert_eq!(mailbox.ids(&within, visibility, 5000)?, expected);
        assert_eq!(mailbox.ids(&within, visibility, 600)?, expected[..600]);
        assert!(mailbox.ids(&set([]), visibility, 10)?.is_empty());
    }
    let rows = mailbox.read_ids(&within, ALL)?;
    assert_eq!(ids(&rows), expected);
    assert_eq!(mailbox.read_ids(&within, Limit { rows: 600, ..ALL })?, rows[..600]);
    assert_eq!(mailbox.read_ids(&within, Limit { bytes: 6, ..ALL })?, rows[..2]);
    assert_eq!(mailbox.mark(&marks(&rows))?, 0);
    assert_eq!(site.count("CMINMSGS WHERE CMINMSGS_STATUS = 'PROCESSED'")?, 1201);
    Ok(())
}

fn a_row_that_is_too_large_or_not_for_us_comes_without_its_message(site: &mut impl Site) -> Result<()> {
    site.settings().msgx.pipeline.max_message_bytes = 6;
    let mut mailbox = site.open();
    mailbox.insert(&["123456", "流量控", "held", "null", "empty", "done"])?;
    for (id, status) in [(3, "'INVALID'"), (4, "NULL"), (5, "''"), (6, "'PROCESSED'")] {
        site.sql(&format!("UPDATE CMINMSGS SET CMINMSGS_STATUS = {status} WHERE CMINMSGS_ID = {id}"))?;
    }
    let (rows, text) = (mailbox.read(0, ALL)?.rows, |text: &str| Payload::from(text.to_owned()));
    let expected = [
        text("123456"),
        Payload::Oversized(9),
        Payload::Withheld("INVALID".into()),
        text("null"),
        text("empty"),
        text("done"),
    ];
    assert_eq!(rows.iter().map(|row| row.payload.clone()).collect::<Vec<_>>(), expected);
    assert_eq!(mailbox.mark(&marks(&rows[1..2]))?, 0);
    Ok(())
}

fn a_row_with_no_date_or_a_zero_one_is_read_and_marked(site: &mut impl Site) -> Result<()> {
    let rows = "('a', NULL), ('b', '0000-00-00 00:00:00'), ('c', '2026-00-00 00:00:00'), ('d', NULL)";
    site.sql(&format!("INSERT INTO CMINMSGS (CMINMSGS_CLOB_MSG, CMINMSGS_DATE_RECEIVED) VALUES {rows}"))?;
    let mut mailbox = site.open();
    assert!(mailbox.read(0, ALL)?.ages.is_empty());
    assert_eq!(ids(&consume(&mut *mailbox)?), [1, 2, 3, 4]);
    assert_eq!(mailbox.archive(DAY, 9, 9)?, 0);
    site.sql("UPDATE CMINMSGS SET CMINMSGS_DATE_PROCESSED = '2001-01-01 00:00:00'")?;
    assert_eq!(mailbox.archive(DAY, 9, 9)?, 3);
    Ok(())
}

fn marks_touch_only_their_rows_and_keep_an_earlier_date(site: &mut impl Site) -> Result<()> {
    site.settings().mailbox.processed_value = "it's done\\".into();
    site.settings().msgx.pipeline.backfill_batch = 2;
    site.add_old(1..=7)?;
    site.sql("UPDATE CMINMSGS SET CMINMSGS_DATE_PROCESSED = '2002-02-02 00:00:00' WHERE CMINMSGS_ID = 3")?;
    let mut mailbox = site.open();
    let before = mailbox.read(0, ALL)?.rows;
    site.sql("DELETE FROM CMINMSGS WHERE CMINMSGS_ID = 6")?;
    let chosen = marks(&[7, 1, 3, 6, 4].map(|id| before[id - 1].clone()));
    assert_eq!((mailbox.mark(&chosen)?, mailbox.mark(&chosen)?, mailbox.mark(&[])?), (1, 1, 0));

    let mut expected = before.clone();
    expected.remove(5);
    expected.iter_mut().for_each(|row| row.marked = ![2, 5].contains(&row.id.id));
    assert_eq!(mailbox.read(0, ALL)?.rows, expected);
    assert_eq!(site.count("CMINMSGS WHERE CMINMSGS_STATUS = 'VALID'")?, 2);
    assert_eq!(site.count("CMINMSGS WHERE CMINMSGS_DATE_PROCESSED = '2002-02-02 00:00:00'")?, 1);
    assert!(before[2].marked && mailbox.survey()?.any_marked);
    Ok(())
}

fn a_refilled_table_shows_in_the_anchor_and_takes_no_old_marks(site: &mut impl Site) -> Result<()> {
    site.add_old(1..=3)?;
    let mut mailbox = site.open();
    let old = mailbox.read(0, ALL)?.rows;
    site.sql("DELETE FROM CMINMSGS")?;
    assert_eq!((mailbox.read(3, ALL)?.anchor, mailbox.next_id()?), (None, 4));

    site.truncate()?;
    assert_eq!(mailbox.next_id()?, 1);
    mailbox.insert(&["old 1", "new", "new", "new"])?;
    let anchor = mailbox.read(3, ALL)?.anchor.unwrap();
    assert!(anchor.0 == 3 && anchor.1 != old[2].fingerprint);
    assert_eq!((mailbox.mark(&marks(&old))?, mailbox.survey()?.any_marked), (3, false));

    let both_generations = [old, mailbox.read(0, ALL)?.rows].concat();
    assert_eq!(mailbox.mark(&marks(&both_generations))?, 3);
    assert_eq!(site.count("CMINMSGS WHERE CMINMSGS_DATE_PROCESSED IS NULL")?, 0);
    Ok(())
}

fn a_request_reaches_the_outbound_table(site: &mut impl Site) -> Result<()> {
    site.open().send_request("MSGXRQFD", "<MSG a='时'/>")?;
    let row = "ROUTINGID = 'MSGXRQFD' AND COUTMSGS_CLOB_MSG = '<MSG a=''时''/>' AND COUTMSGS_DATE_SENT IS NULL";
    assert_eq!(site.count(&format!("COUTMSGS WHERE {row} AND COUTMSGS_DATE_INSERTED > '2020-01-01'"))?, 1);
    Ok(())
}

fn only_old_marked_rows_are_archived_and_a_reader_behind_still_gets_them(site: &mut impl Site) -> Result<()> {
    site.add_old([1, 2, 3, 5, 6, 7, 8])?;
    let mut mailbox = site.open();
    consume(&mut *mailbox)?;
    site.sql("UPDATE CMINMSGS SET CMINMSGS_DATE_PROCESSED = NULL WHERE CMINMSGS_ID = 3")?;
    assert_eq!(mailbox.archive(DAY, 8, 1)?, 1, "the limit");
    assert_eq!(mailbox.archive(DAY, 5, 9)?, 2, "up to 5, but not the unmarked 3");
    assert_eq!(mailbox.archive(DAY, 99, 9)?, 2, "not the newest");
    mailbox.insert(&["young", "newest"])?;
    let young = mailbox.read(8, ALL)?.rows;
    mailbox.mark(&marks(&young))?;
    assert_eq!(mailbox.archive(DAY, 99, 9)?, 1, "not the young");
    assert_eq!((site.count("CMINMSGS")?, site.count("CMINMSGS_HST")?), (3, 6));

    for limit in [ALL, Limit { rows: 1, ..ALL }, Limit { rows: 2, ..ALL }, Limit { bytes: 7, ..ALL }] {
        assert_eq!(ids(&drain(&mut *site.open(), limit)?), [1, 2, 3, 5, 6, 7, 8, 9, 10], "{limit:?}");
    }
    assert_eq!(consume(&mut *mailbox)?[3].payload.bytes(), b"old 5");
    Ok(())
}

fn an_archive_from_before_a_reset_fills_no_hole(site: &mut impl Site) -> Result<()> {
    site.add_old(1..=5)?;
    let mut mailbox = site.open();
    consume(&mut *mailbox)?;
    assert_eq!(mailbox.archive(DAY, 9, 9)?, 4);
    site.truncate()?;
    assert!(mailbox.read(0, ALL)?.rows.is_empty());
    mailbox.insert(&["new"; 6])?;
    site.sql("DELETE FROM CMINMSGS WHERE CMINMSGS_ID = 3")?;
    assert_eq!(ids(&consume(&mut *mailbox)?), [1, 2, 4, 5, 6]);

    site.sql("UPDATE CMINMSGS SET CMINMSGS_DATE_RECEIVED = '2003-01-01 00:00:00'")?;
    assert!(mailbox.archive(DAY, 9, 9).is_err(), "the history has those ids already");
    assert_eq!((site.count("CMINMSGS")?, site.count("CMINMSGS_HST")?), (5, 4));
    Ok(())
}
