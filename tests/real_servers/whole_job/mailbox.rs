//! A mailbox that its owner sets up oddly, fills with rubbish, or starts over.

use anyhow::Result;
use msgx_servers::{Flavour, Mailbox, Servers, wait_for};
use mysql::prelude::Queryable;

use crate::fixture::messages::{ad_hoc, remark, remarks, set};
use crate::fixture::{AWKWARD_DEFAULTS, shared, site, site_on, site_with};

on_both_flavours! {
    a_refilled_mailbox_stops_intake_unmarked_until_a_reseed,
    hostile_bytes_cost_one_short_dead_letter_each,
    zones_encodings_bad_dates_and_no_autocommit_change_no_output,
}

fn a_refilled_mailbox_stops_intake_unmarked_until_a_reseed(flavour: Flavour) -> Result<()> {
    let site = site_with(flavour)?;
    site.mailbox.insert(&[vec![ad_hoc(1, "")], remarks(2..=10)].concat())?;
    let (mut job, mut published) = (site.start()?, Vec::from_iter(1..=10));
    site.wait_until_marked(&mut job)?;
    // First with fewer rows than before, and then with more.
    for (alarms, rows) in [(1, 4), (2, 15)] {
        // Frozen, it never sees the table empty.
        job.process.freeze()?;
        site.mailbox.sql("TRUNCATE CMINMSGS")?;
        site.mailbox.insert(&remarks(alarms * 100 + 1..=alarms * 100 + rows))?;
        job.process.thaw()?;
        wait_for("the alarm", || Ok(job.process.log().matches("run backwards").count() as u64 == alarms))?;
        assert!(job.get("/health")?.to_string().contains("reseed"), "{}", job.get("/health")?);
        assert_eq!((site.mailbox.unmarked()?, site.outcomes()?.len()), (rows, published.len()));

        site.operate(&job, "reseed")?;
        site.wait_until_marked(&mut job)?;
        published.extend(1..=rows);
    }
    let audit = site.finish(job)?;
    assert_eq!(audit.field(1, "REMC"), "215", "the flight is kept, and a low id of a new generation is newer");
    assert_eq!(audit.published, published);
    Ok(())
}

fn hostile_bytes_cost_one_short_dead_letter_each(flavour: Flavour) -> Result<()> {
    let site = site_with(flavour)?;
    // A text column would refuse the invalid UTF-8 itself.
    site.mailbox.sql("ALTER TABLE CMINMSGS MODIFY CMINMSGS_CLOB_MSG MEDIUMBLOB")?;
    let hostile = [
        set(1, "REMC", "a\0b").into_bytes(),
        set(1, "REMC", "&#0;").into_bytes(),
        set(1, "REMC", "~").bytes().map(|byte| if byte == b'~' { 0xff } else { byte }).collect(),
        set(1, "REMC", &format!("<{}/>", "A".repeat(1 << 20))).into_bytes(),
    ];
    let mut rows = vec![ad_hoc(1, "").into_bytes()];
    rows.extend((1..).zip(hostile).flat_map(|(number, bytes)| [bytes, remark(number).into_bytes()]));
    site.mailbox.insert(&rows)?;
    site.drain()?;
    let audit = site.audit()?;
    assert_eq!((audit.published, audit.dead), (vec![1, 3, 5, 7, 9], vec![2, 4, 6, 8]));
    let short = "SELECT COUNT(*) FROM proc_state WHERE error_class = 'MALFORMED' AND LENGTH(error) BETWEEN 1 AND 300";
    assert_eq!(site.stored(short)?, 4);
    Ok(())
}

fn zones_encodings_bad_dates_and_no_autocommit_change_no_output(flavour: Flavour) -> Result<()> {
    let declared_gbk = format!("<?xml version=\"1.0\" encoding=\"GBK\"?>{}", set(1, "REMC", "流量控制"));
    let messages = [ad_hoc(1, ""), declared_gbk, set(1, "ESTT", "13APR261610")];
    let plain = site()?;
    plain.mailbox.insert(&messages)?;
    plain.drain()?;

    let site = site_on(Servers { mailbox: Mailbox::start_with(flavour, &AWKWARD_DEFAULTS)?.into(), ..shared() })?;
    let mut owner = site.mailbox.connect()?;
    owner.query_drop("SET NAMES utf8mb4, sql_mode = '', time_zone = '+13:00', lock_wait_timeout = 30")?;
    owner.query_drop("ALTER TABLE CMINMSGS CONVERT TO CHARACTER SET gbk")?;
    let mut command = site.command("run");
    command.env("TZ", "America/St_Johns");
    let mut job = site.start_as(command)?;
    for (number, (xml, received)) in messages.iter().zip(["NULL", "NOW()", "'0000-00-00'"]).enumerate() {
        let columns = "CMINMSGS_CLOB_MSG, CMINMSGS_DATE_RECEIVED";
        owner.query_drop(format!("INSERT INTO CMINMSGS ({columns}) VALUES ('{xml}', {received})"))?;
        site.wait_until_marked(&mut job)?;
        // This times out if the job has left a transaction open.
        owner.query_drop(format!("ALTER TABLE CMINMSGS ADD extra_{number} INT"))?;
    }
    let audit = site.finish(job)?;
    assert_eq!([audit.field(1, "REMC"), audit.field(1, "ESTT")], ["流量控制", "2026-04-13T08:10:00Z"]);
    assert_eq!((audit.flights, site.records("msg")?), (plain.audit()?.flights, plain.records("msg")?));
    Ok(())
}
