//! Months of traffic, long idleness and a stalled store leave memory and the tables level.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use msgexchange::generate::{Feed, Plan};
use msgexchange::store::Database;
use msgx_dataflows::Engine;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;

use crate::aodb::Insert;
use crate::simulation::Simulation;
use crate::world::{START, Server};
use crate::{history, housekeeping};

const HOUR: Duration = Duration::from_secs(3600);

/// The bytes that this thread holds after `work`, less those that it held before. The job runs on this thread.
fn growth(work: impl FnOnce()) -> i64 {
    allocation_counter::measure(work).bytes_current
}

fn row_counts(simulation: &Simulation) -> BTreeMap<String, u64> {
    let database = &mut simulation.world.lock().database;
    let tables = database.query("SELECT name FROM sqlite_schema WHERE type = 'table'", &[]).unwrap();
    let names = tables.into_iter().map(|mut row| row.text().unwrap());
    names
        .map(|name| {
            (
                name.clone(),
                database.query(&format!("SELECT COUNT(*) FROM {name}"), &[]).unwrap().remove(0).number().unwrap(),
            )
        })
        .collect()
}

/// Runs days of a small airport, whose messages come twice a day. Returns each day's memory and row counts.
fn live(simulation: &mut Simulation, days: u32) -> Vec<(i64, BTreeMap<String, u64>)> {
    let plan = Plan { flights_per_day: 6, days: Some(days + 1), faults: false, ..Plan::default() };
    let (mut feed, mut memory) = (Feed::new(plan, &simulation.settings.rules().calendar).peekable(), 0);
    let mut half_day = |simulation: &mut Simulation, end: Micros| {
        // Nothing happens while the job is idle, so time may leap.
        simulation.world.lock().move_to(end);
        for (place, (_, xml)) in std::iter::from_fn(|| feed.next_if(|(sent, _)| *sent < end)).enumerate() {
            simulation.world.lock().aodb.plan(end, Insert { gap: u64::from(place == 0), ..Insert::at_once(xml) });
        }
        simulation.run_until(end + Duration::from_secs(5));
        housekeeping::run_due(simulation).unwrap();
        let world = &mut *simulation.world.lock();
        // The mailbox's owner and the broker have retentions of their own.
        world.aodb.rows.retain(|_, row| !row.marked);
        world.topics = Default::default();
    };
    let day = |day| {
        memory +=
            growth(|| [0, 12].into_iter().for_each(|hours| half_day(simulation, START + (24 * day + hours) * HOUR)));
        (memory, row_counts(simulation))
    };
    (0..days).map(day).collect()
}

#[test]
fn with_default_settings_120_days_leave_memory_and_every_table_but_the_history_level() {
    let days = live(&mut Simulation::calm(&[]), 120);
    let most = |days: &[(i64, BTreeMap<String, u64>)], table: &str| {
        days.iter().map(|(_, counts)| counts[table]).max().unwrap()
    };
    for table in days[119].1.keys() {
        // The longest retention is 90 days. With none, a table would grow by a fifth after week 14.
        let (earlier, last) = (most(&days[..98], table), most(&days[113..], table));
        println!("{table}: {earlier} rows by week 14, {last} in the last");
        assert_eq!(
            last > earlier + earlier / 8 + 8,
            table == "flight_history",
            "{table} went from {earlier} to {last} rows"
        );
    }
    let memory = |days: &[(i64, _)]| days.iter().map(|(bytes, _)| *bytes).max().unwrap();
    let (second_month, fourth_month) = (memory(&days[30..60]), memory(&days[90..]));
    println!("memory: {second_month} bytes in the second month, {fourth_month} in the fourth");
    assert!(fourth_month < second_month + second_month / 10, "memory went from {second_month} to {fourth_month} bytes");
}

#[test]
fn with_the_history_off_no_flight_is_removed() {
    let days = live(&mut Simulation::calm(&["msgx.history.history-store-enabled=false"]), 12);
    assert!(days.iter().map(|(_, counts)| counts["flight_state"]).is_sorted_by(|earlier, later| earlier < later));
    assert_eq!(days[11].1["flight_history"], 0);
}

#[test]
fn a_stalled_store_stops_the_reading_of_a_backlog() {
    let mut simulation = Simulation::calm(&["msgx.pipeline.claim-batch=50"]);
    simulation.run_until(START + Duration::from_secs(1));
    let (now, mut rng) = (simulation.now(), Rng::with_seed(1));
    simulation.world.lock().away_until.insert(Server::Store, now + Duration::from_secs(60));
    (0..5000).for_each(|sequence| {
        simulation.world.lock().aodb.plan(now, Insert::at_once(history::good(&mut rng, sequence)))
    });
    simulation.world.lock().move_to(now);
    let first = growth(|| simulation.run_until(now + Duration::from_secs(2)));
    let rest = growth(|| simulation.run_until(now + Duration::from_secs(59)));
    assert!(first < 4 << 20 && rest < 256 << 10, "memory grew by {first} and then by {rest} bytes");
    simulation.run_while("the marks", |simulation| simulation.world.lock().aodb.rows.values().any(|row| !row.marked));
}

#[test]
fn empty_ticks_write_nothing_and_keep_nothing() {
    let mut engine = Engine::alone(Snapshot::default(), true);
    let mut tick = |ticks: std::ops::Range<u64>| {
        for tick in ticks {
            engine.advance(Micros(10_000 * tick));
            engine.settle();
            assert!(engine.take_commit().is_none());
        }
    };
    // A release build is fast enough for a million.
    let ticks = if cfg!(debug_assertions) { 5_000 } else { 1_000_000 };
    tick(1..1000);
    let grown = growth(|| tick(1000..ticks));
    assert!(grown < 16 << 10, "memory grew by {grown} bytes");
}
