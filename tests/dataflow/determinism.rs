//! The output is the same for any workers, pages and restarts, and a replay notices when it is not.

use std::time::Duration;

use msgexchange::capture::{Frame, unpack};
use msgexchange::feeder::Paging;
use msgexchange::generate::{Feed, Plan};
use msgexchange::offline::{self, Consumer, Execution};
use msgx_dataflows::Topology;
use msgx_domain::input::{Command, Input};
use msgx_domain::intake::{IdSet, Scan};
use msgx_domain::record::Target;
use msgx_domain::request::Subject;
use msgx_domain::row::Row;
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;

use crate::{Records, Stepper};

const SECOND: Duration = Duration::from_secs(1);

/// A live job's inputs: rows out of order, a released hole and its late row, a row that holds the head, a request.
fn history(messages: u64) -> Vec<(Micros, Input)> {
    let plan = Plan { flights_per_day: 40, messages: Some(messages + 40), faults: true, ..Plan::default() };
    let feed = Feed::new(plan, &Rules::default().calendar).map(|(_, xml)| xml);
    let feed = feed.filter(|xml| xml.contains("<TYPE>SCHD") || xml.contains("<TYPE>FLOP")).take(messages as usize);
    let mut inputs: Vec<_> = (1..)
        .zip(feed)
        .map(|(id, xml)| Row::new(id, if id == 30 { xml.replacen("<STYP>", "<STYP>X", 1) } else { xml }.into()))
        .collect();
    inputs.swap(5, 9);
    let late = inputs.remove(14);
    let mut inputs: Vec<_> = inputs.into_iter().map(Input::Row).collect();
    let (began, covered) = (Micros(u64::MAX / 2), IdSet::from_iter([late.id.id..=late.id.id]));
    inputs.insert(
        20,
        Input::Scan(Box::new(Scan { began, covered, table_idle: true, uncommitted: None, committed: IdSet::new() })),
    );
    inputs.insert(25, Input::Late(late));
    inputs.insert(3, Command::Request(Subject::Reference("SLST".into())).into());
    inputs.insert(4, Command::RequestSent(1).into());
    let start: Micros = "2026-04-13T00:00:00Z".parse().unwrap();
    (0..).map(|place| start + SECOND * place / 2).zip(inputs).collect()
}

/// Commits after each input, and gives the records and the frames.
fn live(inputs: Vec<(Micros, Input)>, restarts: bool) -> (Records, Vec<Frame>, Snapshot) {
    let (mut stepper, mut records, mut frames) = (Stepper::new(Snapshot::default()), Records::default(), Vec::new());
    let end = inputs.last().unwrap().0 + 600 * SECOND;
    for (inputs, frontier) in inputs
        .into_iter()
        .map(|input| (input.0.next(), input))
        .map(|(next, input)| (vec![input], next))
        .chain([(Vec::new(), end)])
    {
        let commit = stepper.run(inputs, frontier);
        records.commit(&commit, None).unwrap();
        frames.extend(
            Some(unpack::<Frame>(&Frame::pack(&commit, None).unwrap()).unwrap())
                .filter(|frame| frame.frontier > Micros(0)),
        );
        if restarts {
            stepper.restart();
        }
    }
    (records, frames, stepper.snapshot)
}

fn replay(
    frames: &[Frame],
    execution: &Execution,
    until: Option<Micros>,
) -> (Records, Snapshot, Option<offline::Difference>) {
    offline::replay(execution, Snapshot::default(), Vec::from(frames).into_iter().map(Ok), until, Records::default())
        .unwrap()
}

#[test]
fn workers_and_pages_change_no_byte() {
    let (expected, frames, end) = live(history(1200), false);
    assert!(
        Target::ALL
            .into_iter()
            .filter(|target| *target != Target::ReviewEvents)
            .all(|target| !expected.0[target as usize].is_empty())
    );
    for (workers, inputs) in [1, 2, 4].into_iter().flat_map(|workers| [(workers, 1), (workers, 7), (workers, 1000)]) {
        let execution =
            Execution { paging: Paging { inputs, in_flight: 4 }, ..Execution::on(Topology::local(workers)) };
        let (records, snapshot, difference) = replay(&frames, &execution, None);
        assert_eq!(difference, None);
        assert!(records == expected && snapshot == end, "{workers} workers and pages of {inputs}");
    }
}

#[test]
fn a_restart_after_every_commit_changes_no_byte() {
    let (steady, restarted) = (live(history(90), false), live(history(90), true));
    assert!(steady == restarted);
    let flags = |flag: &str| {
        steady.0.0[Target::Msg as usize].iter().any(|record| String::from_utf8_lossy(&record.value).contains(flag))
    };
    assert!(
        flags("\"late\"") && steady.2.state.alerts.len() > 1,
        "the history has lost its late row or its dead letters"
    );
}

#[test]
fn a_replay_that_differs_names_the_first_record_that_does() {
    let (expected, mut frames, _) = live(history(60), false);
    let changed = frames.iter_mut().flat_map(|frame| &mut frame.inputs).find_map(|(at, input)| match input {
        Input::Row(row) if row.id.id == 12 => Some((*at, row)),
        _ => None,
    });
    let (at, row) = changed.unwrap();
    row.payload = String::from_utf8_lossy(row.payload.bytes()).replace("<SNDR>AODB", "<SNDR>ELSE").into();
    let execution = Execution::on(Topology::local(1));

    let difference = replay(&frames, &execution, None).2.unwrap();
    let line = expected.0[Target::Msg as usize].iter().position(|record| record.at == at).unwrap() as u64 + 1;
    assert_eq!((difference.target, difference.line), (Target::Msg, line));
    assert!(difference.to_string().contains("\"id\":12,\"sender\":\"ELSE\""), "{difference}");

    let (before, _, difference) = replay(&frames, &execution, Some(at - Duration::from_micros(1)));
    assert_eq!((difference, before.0[Target::Msg as usize].len() as u64), (None, line - 1));
}
