//! From an insert into the mailbox to a Kafka consumer.

use std::collections::HashSet;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hdrhistogram::Histogram;
use msgx_servers::{Consumer, Msg, insert_messages};
use mysql::Conn;

use crate::bench::{Bench, contender};
use crate::check::Schd;
use crate::feed::Size;
use crate::figure::Figure;
use crate::figure::Target::{Any, AtMost};
use crate::msgx::Job;
use crate::rig::{Rig, is_newest_marked};
use crate::rivals::debezium;

const MESSAGES_A_SECOND: u64 = 1_000;
const INTERVAL: Duration = Duration::from_micros(1_000_000 / MESSAGES_A_SECOND);
/// Sent at the same rate but not counted, so that a JVM has compiled its hot code.
const WARM_UP_MESSAGES: u64 = 15 * MESSAGES_A_SECOND;

pub fn at_steady_rate(bench: &Bench) -> Result<Vec<Figure>> {
    const MSGX: &str = "msgx";
    const SLOW_POLL: &str = "msgx, polling each second";
    const DEBEZIUM: &str = "Debezium, defaults";
    const TUNED: &str = "Debezium, tuned";

    let messages = WARM_UP_MESSAGES + bench.options.seconds * MESSAGES_A_SECOND;
    let (work, rig) = (bench.work(Size::Messages(messages))?, Rig::start_with_binary_log()?);
    ensure!(work.feed.messages == messages, "it needs a feed of {messages} messages");
    let texts = work.feed.texts()?;

    let msgx = |settings| {
        let expected = work.expected()?;
        rig.reset("")?;
        let mut job = bench.msgx.run(&rig.settings(settings))?;
        let completed_row = |value: &str| {
            let record = Msg::of(value)?;
            Ok((record.part == record.parts).then_some(record.id))
        };
        Topic { name: "msg", rows: &expected.published, completed_row }.latencies(&rig, &mut job, &texts)
    };
    let debezium = |tuning| {
        debezium::reset(&rig)?;
        let mut debezium = debezium::start(&rig, tuning)?;
        let rows: Vec<_> = (1..=messages).collect();
        let topic =
            Topic { name: debezium::TOPIC, rows: &rows, completed_row: |value| debezium::row_id(value).map(Some) };
        topic.latencies(&rig, &mut debezium.job, &texts)
    };

    let title = |percentile| format!("Insert to consumer at {MESSAGES_A_SECOND} messages/s, {percentile}");
    let figures = [
        Figure::new(title("p50"), "ms"),
        Figure::new(title("p99"), "ms")
            .ratio(MSGX, SLOW_POLL, AtMost(1.0 / 40.0))
            .ratio(MSGX, DEBEZIUM, AtMost(0.5))
            .ratio(MSGX, TUNED, Any),
    ];
    let contenders = [
        contender(MSGX, || msgx(&[])),
        contender(SLOW_POLL, || msgx(&["msgx.pipeline.poll-interval=1s"])),
        contender(DEBEZIUM, || debezium(debezium::DEFAULTS)),
        contender(TUNED, || debezium(debezium::FOR_LATENCY)),
    ];
    Ok(bench.measure(figures, &contenders).into())
}

pub fn of_a_download(bench: &Bench) -> Result<Vec<Figure>> {
    let (work, rig) = (bench.work(Size::Days { days: 1, flights: 10_000 })?, Rig::start()?);
    let texts = work.feed.texts()?;
    let flights_in = |xml: &str| xml.matches("<FLTR>").count();
    let is_download = |xml: &&String| xml.contains("<TYPE>SCHD<") && xml.contains("<STYP>DNLD<");
    let download = texts.iter().find(is_download).context("the feed has no download")?;
    let other = texts.iter().find(|xml| flights_in(xml) == 0).context("the feed has only schedules")?;
    let flights = flights_in(download);

    let run = || {
        rig.reset("")?;
        let (msg, schd) = (rig.kafka.consumer("msg")?, rig.kafka.consumer("schd")?);
        let mut mailbox = rig.mailbox.connect()?;
        let mut job = bench.msgx.run(&rig.settings(&[]))?;
        insert_messages(&mut mailbox, &[other])?;
        job.run_until("the job to start", || is_newest_marked(&mut mailbox))?;

        let start = Instant::now();
        insert_messages(&mut mailbox, &[download])?;
        let is_last_part = |record: Msg| record.id == 2 && record.part == record.parts;
        while !is_last_part(Msg::of(&msg.next_record()?.value)?) {}
        let msg_seconds = start.elapsed().as_secs_f64();
        let mut seen = HashSet::new();
        while seen.len() < flights {
            let record: Schd = serde_json::from_str(&schd.next_record()?.value)?;
            seen.extend(record.flights.into_iter().map(|flight| flight.flight_id));
        }
        Ok([msg_seconds, start.elapsed().as_secs_f64()])
    };
    let figures = [
        Figure::new(format!("A download of {flights} flights, to its last msg record"), "s"),
        Figure::new("The same to its last flight on schd, with the wait for the window", "s"),
    ];
    Ok(bench.measure(figures, &[contender("msgx", run)]).into())
}

/// Where a contender publishes rows.
struct Topic<'a> {
    name: &'a str,
    /// The ids that must appear, in order.
    rows: &'a [u64],
    /// The row that a record completes, if it does.
    completed_row: fn(&str) -> Result<Option<u64>>,
}

impl Topic<'_> {
    /// The median and the 99th percentile in milliseconds. Each is timed from when its insert was due, not from when
    /// it was made, so a stall counts against every message that it delays.
    fn latencies(&self, rig: &Rig, job: &mut Job, texts: &[String]) -> Result<[f64; 2]> {
        let (consumer, mut mailbox) = (rig.kafka.consumer(self.name)?, rig.mailbox.connect()?);
        let (probes, paced) = texts.split_at(self.rows[0] as usize);
        insert_messages(&mut mailbox, probes)?;
        job.run_until("the first record", || Ok(rig.kafka.count(self.name)? > 0))?;

        let start = Instant::now();
        let mut microseconds = Histogram::<u64>::new(3)?;
        thread::scope(|scope| {
            let sender = scope.spawn(|| send_on_schedule(&mut mailbox, paced, start));
            for &id in self.rows {
                ensure!(self.next_row(&consumer)? == id, "row {id} is missing or out of order");
                if id > WARM_UP_MESSAGES {
                    let due = start + INTERVAL * u32::try_from(id - 1 - probes.len() as u64)?;
                    microseconds.record(u64::try_from(due.elapsed().as_micros())?)?;
                }
            }
            sender.join().expect("the sender does not panic")
        })?;
        Ok([0.5, 0.99].map(|quantile| microseconds.value_at_quantile(quantile) as f64 / 1000.0))
    }

    fn next_row(&self, consumer: &Consumer) -> Result<u64> {
        loop {
            if let Some(id) = (self.completed_row)(&consumer.next_record()?.value)? {
                return Ok(id);
            }
        }
    }
}

/// Commits each message when it is due. After a slow commit, those that are overdue go together.
fn send_on_schedule(mailbox: &mut Conn, texts: &[String], start: Instant) -> Result<()> {
    let mut sent = 0;
    while sent < texts.len() {
        sleep((start + INTERVAL * u32::try_from(sent)?).saturating_duration_since(Instant::now()));
        let due = (start.elapsed().div_duration_f64(INTERVAL) as usize + 1).clamp(sent + 1, texts.len());
        insert_messages(mailbox, &texts[sent..due])?;
        sent = due;
    }
    Ok(())
}
