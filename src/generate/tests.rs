use std::collections::BTreeSet;

use msgx_domain::change::Commit;
use msgx_domain::decide::{Decider, Ordered};
use msgx_domain::intake::Waiting;
use msgx_domain::outcome::Status;
use msgx_domain::row::Row;
use msgx_domain::rules::Rules;
use msgx_domain::sis::{catalogue, decode};
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Zone;
use msgx_domain::view::ViewInput;

use super::*;

fn feed(plan: Plan) -> Feed {
    Feed::new(plan, &Rules::default().calendar)
}

fn small(flights_per_day: u32, days: u32) -> Plan {
    Plan { flights_per_day, days: Some(days), ..Plan::default() }
}

/// All that deciding a feed changes.
fn decided(feed: impl Iterator<Item = (Micros, String)>, rules: &Rules) -> Commit {
    let mut decider = Decider::new(&Snapshot::new(rules.clone().for_batch()), false);
    let (mut now, mut previous) = (Micros(0), Micros(0));
    let changes = (1..).zip(feed).flat_map(|(id, (sent, xml))| {
        assert!(sent >= std::mem::replace(&mut previous, sent), "message {id} is out of time order");
        now = sent.max(now.next());
        let row = Row::new(id, xml.into());
        let decoded = decode(&row.payload, rules);
        decider.admit(now, Ordered::Row(Box::new((Waiting { row, read_at: now, flag: None }, decoded))));
        decider.take_effects().changes.into_iter().map(|(stamp, change)| (stamp.at, change))
    });
    Commit::gather(Micros(0), changes)
}

fn count(commit: &Commit, status: Status) -> usize {
    commit.outcomes.iter().filter(|outcome| outcome.status == status).count()
}

#[test]
fn a_day_succeeds_whole_and_looks_like_an_airport() {
    let rules = Rules::default();
    let day = decided(feed(Plan::default()), &rules);
    assert!((68_000..76_000).contains(&day.outcomes.len()), "{} messages", day.outcomes.len());
    assert_eq!(day.outcomes.iter().find(|outcome| outcome.status != Status::Succeeded), None);

    let types: BTreeSet<_> = day.outcomes.iter().flat_map(|outcome| outcome.message_type.as_deref()).collect();
    assert_eq!(types.iter().filter(|name| catalogue::reference(name).is_some()).count(), 23);
    assert!(["SCHD", "SCHS", "FLOP"].iter().all(|name| types.contains(name)), "{types:?}");
    assert_eq!(day.downloads.iter().map(|download| download.listed).max(), Some(1200));
    assert!(day.downloads[1].deleted > 0, "the second download withdraws flights");
    assert!(!day.delta.reviews.is_empty(), "some actual times are corrected");

    let flights: Vec<_> = day.delta.flights.values().flatten().collect();
    assert!(flights.iter().all(|flight| flight.day.is_some_and(|day| day.0 == Plan::default().first_day)));
    let claims: Vec<_> = (flights.iter().flat_map(|flight| flight.view_inputs(&rules.exclusive)))
        .filter_map(|projection| if let ViewInput::Claim(claim) = projection { Some(claim) } else { None })
        .collect();
    let aircraft = |id| day.delta.flights[id].as_ref().and_then(|flight| flight.text("RENO"));
    let pairs = claims.iter().flat_map(|one| claims.iter().map(move |other| (one, other)));
    let overlaps = pairs.filter(|(one, other)| {
        one.stay.start < other.stay.end && other.stay.start < one.stay.end && one.resource == other.resource
    });
    let conflicts: BTreeSet<_> = overlaps
        .map(|(one, other)| (aircraft(&one.stay.used.0), aircraft(&other.stay.used.0)))
        .filter(|pair| pair.0 < pair.1)
        .collect();
    assert!((1..15).contains(&conflicts.len()), "{} conflicts", conflicts.len());
}

#[test]
fn a_disrupted_day_succeeds_whole_and_is_heavy_in_changes_of_plan() {
    let plan = |mix| Plan { mix, ..small(200, 1) };
    let day = decided(feed(plan(Mix::Disrupted)), &Rules::default());
    assert_eq!(day.outcomes.iter().find(|outcome| outcome.status != Status::Succeeded), None);

    let [usual, disrupted] = [Mix::Usual, Mix::Disrupted].map(|mix| feed(plan(mix)).collect::<Vec<_>>());
    for subtype in ["STND", "GTDT", "DELY", "ADFT"].map(|name| format!("<STYP>{name}")) {
        let [few, many] = [&usual, &disrupted].map(|day| day.iter().filter(|(_, xml)| xml.contains(&subtype)).count());
        assert!(many > 3 * few, "{subtype}: {many} against {few}");
    }
}

#[test]
fn a_day_at_a_hub_succeeds_whole_and_half_of_its_flights_are_code_shares() {
    let day = decided(feed(Plan { mix: Mix::Hub, ..small(40, 1) }), &Rules::default());
    assert_eq!(count(&day, Status::Succeeded), day.outcomes.len());
    assert_eq!(day.delta.flights.values().flatten().filter(|flight| flight.text("MAID").is_some()).count(), 20);
}

#[test]
fn many_subtypes_turn_up_and_all_are_in_the_catalogue() {
    let subtype = |xml: &str| xml.split_once("<STYP>").unwrap().1[..4].to_owned();
    let seen: BTreeSet<_> = feed(small(1200, 2)).map(|(_, xml)| subtype(&xml)).collect();
    let (updates, others): (Vec<_>, Vec<_>) =
        seen.iter().partition(|name| catalogue::SUBTYPES.iter().any(|subtype| subtype.0 == *name));
    assert_eq!(others, ["ADD<", "ADFT", "DEL<", "DNLD", "UPD<"]);
    assert_eq!(updates.len(), 54);
}

#[test]
fn the_seed_decides_the_feed_and_limits_only_cut_it() {
    let whole: Vec<_> = feed(small(20, 3)).collect();
    assert!(feed(Plan { days: None, messages: Some(2000), ..small(20, 0) }).eq(whole[..2000].iter().cloned()));
    assert!(feed(Plan { seed: 2, ..small(20, 3) }).ne(whole));
}

#[test]
fn faults_are_skipped_or_die_at_once_and_change_no_flight() {
    let [clean, faulty] =
        [false, true].map(|faults| decided(feed(Plan { faults, ..small(100, 1) }), &Rules::default()));
    assert!(count(&faulty, Status::Skipped) > 0 && count(&faulty, Status::Dead) > 0);
    assert_eq!(count(&faulty, Status::Failed), 0);
    assert_eq!(count(&faulty, Status::Succeeded), clean.outcomes.len());
    let records = |commit: &Commit| {
        serde_json::to_string(
            &commit.delta.flights.values().flatten().map(|flight| flight.record()).collect::<Vec<_>>(),
        )
    };
    assert_eq!(records(&clean).unwrap(), records(&faulty).unwrap());
}

#[test]
fn the_same_flights_take_any_number_of_distinct_messages() {
    let plan = Plan { flights_per_day: 11, messages: Some(5000), same_flights: true, ..Plan::default() };
    let commit = decided(feed(plan), &Rules::default());
    assert_eq!(count(&commit, Status::Succeeded), 5000);
    assert_eq!(commit.delta.flights.values().flatten().filter(|flight| flight.is_live()).count(), 11);
}

#[test]
fn days_hold_in_another_zone_and_across_a_clock_change() {
    let calendar = Calendar { zone: Zone::try_from("Europe/London".to_owned()).unwrap(), cutoff_hour: 4 };
    let feed = Feed::new(Plan { first_day: date(2026, 3, 28), ..small(10, 3) }, &calendar);
    let commit = decided(feed, &Rules { calendar, ..Rules::default() });
    assert_eq!(count(&commit, Status::Succeeded), commit.outcomes.len());
    let days = commit.delta.flights.values().flatten().map(|flight| flight.day.unwrap().0.day());
    assert!(days.eq([28, 29, 30].into_iter().flat_map(|day| [day; 10])));
}

#[test]
fn the_largest_message_fits_in_a_mailbox_row() {
    let plan = Plan { flights_per_day: 10_001, ..Plan::default() };
    let schedules = feed(plan).filter(|(_, xml)| xml.contains("<TYPE>SCHD")).take(2).map(|(_, xml)| xml);
    let [download, rest] = &schedules.collect::<Vec<_>>()[..] else { panic!("two schedules") };
    assert!(download.len() < 12 << 20 && download.contains("<RECS>10000<"), "{} bytes", download.len());
    assert!(rest.contains("<STYP>ADFT") && rest.contains("<RECS>1<"));
}

#[test]
fn what_is_written_is_what_a_batch_reads() {
    let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
    let written = write_jsonl(feed(small(4, 1)), &file).unwrap();
    let rows = crate::files::open(&[file.path().into()], None, &Rules::default(), "").unwrap();
    assert_eq!(rows.len() as u64, written);
    let expected = (1..).zip(feed(small(4, 1))).map(|(id, (sent, xml))| (sent, Row::new(id, xml.into())));
    assert!(rows.map(Result::unwrap).eq(expected));
}
