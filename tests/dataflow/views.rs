//! The views against a plain recomputation that shares no code with them.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use msgx_domain::change::Commit;
use msgx_domain::input::Input;
use msgx_domain::outcome::Status;
use msgx_domain::record::Target;
use msgx_domain::row::Row;
use msgx_domain::rules::Rules;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::time::Micros;

use crate::{Fold, Stepper, events, topic_of};

const FLIGHTS: u64 = 9;

/// A flight as the test sees it. Times are hours since the start of 13 April, local time.
#[derive(Clone, Default)]
struct Plane {
    arrives: bool,
    scheduled: u64,
    registration: Option<u64>,
    partner: Option<u64>,
    master: Option<u64>,
    cancelled: bool,
    stands: Vec<(u64, u64, u64)>,
    gates: Vec<(u64, u64, u64)>,
}

fn dt(hour: u64) -> String {
    format!("{}APR26{:02}00", 13 + hour / 24, hour % 24)
}

fn optional(name: &str, value: Option<u64>) -> String {
    value.map(|value| format!("<{name}>{value}</{name}>")).unwrap_or_default()
}

impl Plane {
    fn stands(&self) -> String {
        self.stands
            .iter()
            .map(|(code, from, to)| {
                format!("<PSDT><PSST>{code}</PSST><STST>{}</STST><STET>{}</STET></PSDT>", dt(*from), dt(*to))
            })
            .collect()
    }

    fn gates(&self) -> String {
        self.gates
            .iter()
            .map(|(code, from, to)| {
                format!("<GTDT><GATE>{code}</GATE><PGOT>{}</PGOT><PGCT>{}</PGCT></GTDT>", dt(*from), dt(*to))
            })
            .collect()
    }

    fn record(&self, id: u64) -> String {
        let links =
            optional("RENO", self.registration) + &optional("TAID", self.partner) + &optional("MAID", self.master);
        let (direction, cancelled) =
            (if self.arrives { "A" } else { "D" }, if self.cancelled { "<CNCL>13APR260000</CNCL>" } else { "" });
        format!(
            "<FLTR><FLID>{id}</FLID><MVIN>{direction}</MVIN><SODT>{}</SODT>{links}{cancelled}{}{}</FLTR>",
            dt(self.scheduled),
            self.stands(),
            self.gates()
        )
    }
}

/// The live flights, and a dataflow that is told of each change to them.
struct Airport {
    planes: BTreeMap<u64, Plane>,
    stepper: Stepper,
    fold: Fold,
    rows: u64,
}

impl Airport {
    fn new() -> Self {
        Self {
            planes: BTreeMap::new(),
            stepper: Stepper::new(Snapshot::new(Rules::default().for_batch())),
            fold: Fold::default(),
            rows: 0,
        }
    }

    fn send(&mut self, kind: &str, subtype: &str, body: String) -> Commit {
        self.rows += 1;
        let meta = format!(
            "<SNDR>AODB</SNDR><SEQN>{}</SEQN><DTTM>20260413000000</DTTM><TYPE>{kind}</TYPE><STYP>{subtype}</STYP>",
            self.rows
        );
        let row = Row::new(self.rows, format!("<MSG><META>{meta}</META><{kind}>{body}</{kind}></MSG>").into());
        let commit = self.stepper.run(vec![(Micros(self.rows), Input::Row(row))], Micros(self.rows + 1));
        assert_eq!(commit.outcomes[0].status, Status::Succeeded, "{:?}", commit.outcomes);
        events(&commit).for_each(|event| self.fold.hear(&event));
        commit
    }

    fn schedule(&mut self, planes: Vec<(u64, Plane)>) -> Commit {
        let records: String = planes.iter().map(|(id, plane)| plane.record(*id)).collect();
        let commit = self.send("SCHD", "ADFT", format!("<RECS>{}</RECS>{records}", planes.len()));
        self.planes.extend(planes);
        commit
    }

    fn update(&mut self, id: u64, subtype: &str, change: impl FnOnce(&mut Plane) -> String) -> Commit {
        let payload = change(self.planes.get_mut(&id).unwrap());
        if subtype == "FDEL" {
            self.planes.remove(&id);
        }
        self.send("FLOP", subtype, format!("<FLID>{id}</FLID>{payload}"))
    }

    fn confirmed(&self) -> BTreeSet<(u64, u64)> {
        let pairs =
            self.planes.iter().flat_map(|arrival| self.planes.iter().map(move |departure| (arrival, departure)));
        let linked = pairs.filter(|((a, one), (d, other))| {
            one.arrives && !other.arrives && (one.partner == Some(**d) || other.partner == Some(**a))
        });
        linked.map(|((arrival, _), (departure, _))| (*arrival, *departure)).collect()
    }

    fn master(&self, id: u64) -> u64 {
        self.planes[&id].master.unwrap_or(id)
    }

    fn links(&self) -> BTreeSet<(u64, u64, String)> {
        let confirmed = self.confirmed();
        let is_free = |id: u64| confirmed.iter().all(|(arrival, departure)| *arrival != id && *departure != id);
        let moving = self
            .planes
            .iter()
            .filter(|(id, plane)| plane.registration.is_some() && !plane.cancelled && self.master(**id) == **id);
        let mut moves: Vec<_> =
            moving.map(|(id, plane)| (plane.registration, plane.scheduled, !plane.arrives, *id)).collect();
        moves.sort();
        let turns = moves
            .windows(2)
            .map(|pair| (pair[0], pair[1]))
            .filter(|(one, next)| one.0 == next.0 && !one.2 && next.2 && next.1 - one.1 <= 24);
        let estimated = turns
            .filter(|(one, next)| is_free(one.3) && is_free(next.3))
            .map(|(one, next)| (one.3, next.3, "estimated".to_owned()));
        confirmed
            .iter()
            .map(|(arrival, departure)| (*arrival, *departure, "confirmed".to_owned()))
            .chain(estimated)
            .collect()
    }

    /// For each resource and pair of occupations, the flights that overlap.
    fn conflicts(&self) -> BTreeMap<(String, u64, u64), BTreeSet<u64>> {
        let ties: Vec<_> =
            self.confirmed().into_iter().map(|(one, other)| (self.master(one), self.master(other))).collect();
        let is_together =
            |one: u64, other: u64| one == other || ties.contains(&(one, other)) || ties.contains(&(other, one));
        let occupation = |id: u64| (0..=FLIGHTS).find(|lowest| is_together(*lowest, self.master(id))).unwrap();
        let mut windows = Vec::new();
        for (id, plane) in self.planes.iter().filter(|(_, plane)| !plane.cancelled) {
            windows.extend(plane.stands.iter().map(|(code, from, to)| (format!("stand_{code}"), *id, *from..*to)));
            windows.extend(plane.gates.iter().map(|(code, from, to)| (format!("gate_{code}"), *id, *from..*to)));
        }
        let mut conflicts = BTreeMap::<_, BTreeSet<_>>::new();
        for ((resource, one, hours), (same, other, others)) in
            windows.iter().flat_map(|one| windows.iter().map(move |other| (one, other)))
        {
            if resource == same
                && hours.clone().any(|hour| others.contains(&hour))
                && !is_together(self.master(*one), self.master(*other))
            {
                let (first, second) = (occupation(*one), occupation(*other));
                conflicts
                    .entry((resource.clone(), first.min(second), first.max(second)))
                    .or_default()
                    .extend([*one, *other]);
            }
        }
        conflicts
    }
}

fn windows(rng: &mut Rng) -> Vec<(u64, u64, u64)> {
    // Multiples of four hours touch often, and cross both the local and the UTC midnight.
    let window = |rng: &mut Rng, from: u64| (rng.u64(1..3), from, from + 4 * rng.choice([0, 1, 1, 2, 3, 8]).unwrap());
    (0..rng.choice([0, 1, 1, 1, 2]).unwrap())
        .map(|_| (4 * rng.u64(0..10), rng.fork()))
        .map(|(from, mut rng)| window(&mut rng, from))
        .collect()
}

fn sometimes(rng: &mut Rng, one_in: u8, most: u64) -> Option<u64> {
    (rng.u8(0..one_in) == 0).then(|| rng.u64(1..=most))
}

fn plane(rng: &mut Rng) -> Plane {
    Plane {
        arrives: rng.bool(),
        scheduled: 4 * rng.u64(0..12),
        registration: sometimes(rng, 1, 2),
        partner: sometimes(rng, 3, FLIGHTS),
        master: sometimes(rng, 6, FLIGHTS),
        cancelled: rng.u8(0..10) == 0,
        stands: windows(rng),
        gates: windows(rng),
    }
}

fn change(airport: &mut Airport, rng: &mut Rng) -> Commit {
    let (id, other, new) = (rng.u64(1..=FLIGHTS), rng.u64(1..=FLIGHTS), plane(rng));
    match (airport.planes.get(&id).cloned(), airport.planes.get(&other).cloned(), rng.u8(0..9)) {
        (None, ..) | (.., 0) => airport.schedule(vec![(id, new)]),
        (Some(one), Some(two), 1) if id != other => airport.schedule(vec![
            (id, Plane { stands: two.stands.clone(), ..one.clone() }),
            (other, Plane { stands: one.stands, ..two }),
        ]),
        (.., 2) => airport.update(id, "FDEL", |_| String::new()),
        (.., 3) => airport.update(id, "CNCL", |plane| {
            plane.cancelled ^= true;
            format!("<CNCL>{}</CNCL>", if plane.cancelled { "13APR260000" } else { "" })
        }),
        (.., 4) => airport.update(id, "TAOP", |plane| {
            plane.partner = sometimes(rng, 2, FLIGHTS);
            optional("TAID", plane.partner)
        }),
        (.., 5) => airport.update(id, "RENO", |plane| {
            plane.registration = new.registration.filter(|_| rng.u8(0..4) > 0);
            optional("RENO", plane.registration)
        }),
        (.., 6) => airport.update(id, "GTDT", |plane| {
            plane.gates = new.gates;
            plane.gates()
        }),
        _ => airport.update(id, "PSDT", |plane| {
            plane.stands = new.stands;
            plane.stands()
        }),
    }
}

#[test]
fn after_every_message_the_events_give_the_conflicts_and_links_of_a_plain_recomputation() {
    let number = |value: &serde_json::Value| value.as_str().unwrap().parse::<u64>().unwrap();
    let (mut conflicts_seen, mut confidences) = (0, BTreeSet::new());
    for seed in 0..25 {
        let (mut rng, mut airport) = (Rng::with_seed(seed), Airport::new());
        for step in 0..80 {
            let before = airport.conflicts();
            let commit = change(&mut airport, &mut rng);
            let (conflicts, place) = (airport.conflicts(), format!("seed {seed}, message {step}"));

            let links = airport.fold.links.values();
            let links = links.map(|link| {
                (
                    number(&link["arrival_flight_id"]),
                    number(&link["departure_flight_id"]),
                    link["link_confidence"].as_str().unwrap().to_owned(),
                )
            });
            assert_eq!(links.collect::<BTreeSet<_>>(), airport.links(), "{place}");
            confidences.extend(airport.links().into_iter().map(|link| link.2));

            let mut open: Vec<_> =
                airport.fold.conflicts.values().map(|conflict| conflict["resource_id"].as_str().unwrap()).collect();
            open.sort();
            assert_eq!(open, conflicts.keys().map(|key| &key.0).collect::<Vec<_>>(), "{place}");
            let detected =
                events(&commit).filter(|event| event["event_type"] == "ResourceConflictDetected").map(|event| {
                    let flights: BTreeSet<_> =
                        event["payload"]["affected_flights"].as_array().unwrap().iter().map(number).collect();
                    assert_eq!(
                        topic_of(&event, &commit),
                        Some((Target::ResourceEvents, flights.first().unwrap().to_string()))
                    );
                    (event["payload"]["resource_id"].as_str().unwrap().to_owned(), flights)
                });
            let begun = conflicts
                .iter()
                .filter(|(key, _)| !before.contains_key(key))
                .map(|(key, flights)| (key.0.clone(), flights.clone()));
            assert_eq!(detected.collect::<BTreeSet<_>>(), begun.collect(), "{place}");
            conflicts_seen += conflicts.len();
        }
    }
    assert!(conflicts_seen > 1000 && confidences.len() == 2, "the histories are too tame");
}

#[test]
fn a_code_too_long_for_a_key_in_the_store_makes_no_conflict() {
    let mut airport = Airport::new();
    airport.schedule(vec![(1, Plane::default()), (2, Plane::default())]);
    for (code, conflicts) in [("S".repeat(64), 1), ("S".repeat(65), 0)] {
        let parking = format!("<PSDT><PSST>{code}</PSST><STST>{}</STST><STET>{}</STET></PSDT>", dt(8), dt(12));
        [1, 2].into_iter().for_each(|flight| drop(airport.update(flight, "PSDT", |_| parking.clone())));
        assert_eq!(airport.stepper.snapshot.state.conflicts.len(), conflicts);
    }
}

#[test]
fn a_window_counts_for_its_first_31_days() {
    let mut airport = Airport::new();
    airport.schedule(vec![(1, Plane::default()), (2, Plane::default())]);
    let parking = |start| format!("<PSDT><PSST>1</PSST><STST>{start}</STST><STET>01JUL260000</STET></PSDT>");
    airport.update(1, "PSDT", |_| parking("13APR260800"));
    for (start, conflicts) in [("14MAY260759", 1), ("14MAY260800", 0)] {
        airport.update(2, "PSDT", |_| parking(start));
        assert_eq!(airport.stepper.snapshot.state.conflicts.len(), conflicts, "{start}");
    }
}

#[test]
fn at_most_ten_thousand_overlaps_are_followed_on_one_stand_and_all_again_once_they_are_fewer() {
    let mut airport = Airport::new();
    airport.schedule((1..=142).map(|id| (id, Plane { stands: vec![(1, 9, 10)], ..Plane::default() })).collect());
    assert_eq!(airport.fold.conflicts.len(), 10_000);

    airport.update(1, "FDEL", |_| String::new());
    assert_eq!(airport.fold.conflicts.len(), 141 * 140 / 2);
}

#[test]
fn a_restart_announces_nothing_again_and_later_ends_things_under_their_first_ids() {
    let mut airport = Airport::new();
    let parked = Plane { stands: vec![(1, 8, 12)], ..Plane::default() };
    airport.schedule(vec![
        (1, Plane { arrives: true, partner: Some(2), ..parked.clone() }),
        (2, parked.clone()),
        (3, parked),
    ]);
    assert_eq!((airport.fold.conflicts.len(), airport.fold.alerts.len(), airport.fold.links.len()), (1, 1, 1));

    airport.stepper.restart();
    assert_eq!(events(&airport.update(3, "REMC", |_| "<REMC>unrelated</REMC>".into())).count(), 0);

    // The fold refuses an ending whose id it does not know.
    airport.update(3, "FDEL", |_| String::new());
    airport.update(2, "FDEL", |_| String::new());
    assert_eq!((airport.fold.conflicts.len(), airport.fold.alerts.len(), airport.fold.links.len()), (0, 0, 0));
}
