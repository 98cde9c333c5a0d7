//! Marks that keep failing: the alert, and the two reasons for giving one up.

use std::fs;
use std::time::Duration;

use fastrand::Rng;
use msgx_domain::alert::Concern;
use msgx_domain::record::Target;
use tracing::Dispatch;
use tracing::subscriber::NoSubscriber;

use crate::aodb::Insert;
use crate::history;
use crate::simulation::Simulation;

const ATTEMPTS: u64 = 4;
const SECOND: Duration = Duration::from_secs(1);

/// A job that has two rows, and whose mailbox refuses marks.
fn refused() -> Simulation {
    let simulation = Simulation::calm(&[
        &format!("msgx.pipeline.backfill-max-attempts={ATTEMPTS}"),
        "msgx.pipeline.backfill-backoff-ms=500",
        "msgx.pipeline.backfill-backoff-cap-ms=2000",
        "msgx.pipeline.overdue-backfill=15m",
        "msgx.pipeline.poll-interval=500ms",
    ]);
    simulation.world.lock().refuses_marks = true;
    (1..=2).for_each(|sequence| insert(&simulation, sequence));
    simulation
}

fn insert(simulation: &Simulation, sequence: usize) {
    let (now, xml) = (simulation.now(), history::stands(&mut Rng::with_seed(1), sequence, "DNLD"));
    simulation.world.lock().aodb.plan(now, Insert::at_once(xml));
}

/// Runs for a while, and returns what the job logged.
fn run_for(simulation: &mut Simulation, time: Duration) -> String {
    let log = tempfile::NamedTempFile::new().unwrap();
    // While there is only one dispatcher, another test's thread can turn a log line off for all.
    let _second = Dispatch::new(NoSubscriber::new());
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish();
    tracing::subscriber::with_default(subscriber, || simulation.run_until(simulation.now() + time));
    fs::read_to_string(log.path()).unwrap()
}

fn is_alerted(simulation: &mut Simulation) -> bool {
    simulation.leader().is_some_and(|leader| leader.committed.read().alerts.contains_key(&Concern::Marks))
}

/// The ids of the marked rows, and how many the stored cursor has given up.
fn marked_and_abandoned(simulation: &Simulation) -> (Vec<u64>, u64) {
    let abandoned = simulation.store().cursors().unwrap().get(&Target::Marks).map_or(0, |cursor| cursor.abandoned);
    (simulation.world.lock().aodb.rows.iter().filter(|(_, row)| row.marked).map(|(id, _)| *id).collect(), abandoned)
}

#[test]
fn the_alert_opens_after_the_last_attempt_and_clears_on_success() {
    let mut simulation = refused();
    simulation.run_while("the alert", |simulation| !is_alerted(simulation));
    assert_eq!(simulation.world.lock().refused_marks, ATTEMPTS);
    assert_eq!(simulation.world.lock().topics[Target::Msg as usize].len(), 2, "marks hold nothing up");

    simulation.world.lock().refuses_marks = false;
    run_for(&mut simulation, 10 * SECOND);
    assert!(!is_alerted(&mut simulation));
    assert_eq!(marked_and_abandoned(&simulation), (vec![1, 2], 0));
}

#[test]
fn only_overdue_marks_are_given_up() {
    let mut simulation = refused();
    run_for(&mut simulation, 890 * SECOND);
    assert_eq!(marked_and_abandoned(&simulation), (vec![], 0));
    insert(&simulation, 3);
    let log = run_for(&mut simulation, 20 * SECOND);
    assert!(log.contains("TRANSIENT_DEADLINE") && !log.contains("MISSING_ROW"), "{log}");
    assert_eq!(marked_and_abandoned(&simulation), (vec![], 2));

    simulation.world.lock().refuses_marks = false;
    run_for(&mut simulation, 10 * SECOND);
    assert_eq!(marked_and_abandoned(&simulation), (vec![3], 2));
}

#[test]
fn the_mark_of_a_row_that_is_gone_is_given_up() {
    let mut simulation = refused();
    simulation.run_while("the alert", |simulation| !is_alerted(simulation));
    simulation.world.lock().aodb.rows.remove(&1).unwrap();
    simulation.world.lock().refuses_marks = false;
    let log = run_for(&mut simulation, 10 * SECOND);
    assert!(log.contains("MISSING_ROW") && !log.contains("TRANSIENT_DEADLINE"), "{log}");
    assert_eq!(marked_and_abandoned(&simulation), (vec![2], 1));
    assert!(!is_alerted(&mut simulation));
}
