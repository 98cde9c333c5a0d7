//! `announce`: remembers open conflicts and links with their ids, and turns the views' changes into events.
//!
//! After each decision it compares what the views now show with what it has announced. A loaded snapshot shows what
//! was announced already, so a restart says nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use msgx_domain::Text;
use msgx_domain::alert::{Alert, AlertType, OpenAlert, Severity};
use msgx_domain::events::{AlertCleared, Cause, Event, TurnaroundUnlinked};
use msgx_domain::flight::{FlightId, Use};
use msgx_domain::rules::Source;
use msgx_domain::snapshot::Snapshot;
use msgx_domain::state::{Entry, State};
use msgx_domain::time::Stamp;
use msgx_domain::view::{Confidence, Conflict, ConflictKey, Finding, Link, LinkKey, OpenConflict, turnaround_id};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Concat, Operator};

use crate::link::DriverLink;
use crate::timed::{self, Machine, Published, Shared};
use crate::{Batch, Flow};

pub(crate) trait Announce<'scope> {
    /// Each cause is stamped right after the findings of its decision.
    fn announce(
        self,
        causes: Flow<'scope, Batch<Cause>>,
        home: Option<&Snapshot>,
        driver: &DriverLink,
    ) -> Flow<'scope, Shared<Published>>;
}

impl<'scope> Announce<'scope> for Flow<'scope, (Stamp, Finding, isize)> {
    fn announce(
        self,
        causes: Flow<'scope, Batch<Cause>>,
        home: Option<&Snapshot>,
        driver: &DriverLink,
    ) -> Flow<'scope, Shared<Published>> {
        let findings = self.unary::<CapacityContainerBuilder<_>, _, _, _>(Pipeline, "Findings", |_, _| {
            |input, output| {
                input.for_each(|time, found| {
                    let news =
                        found.drain(..).map(|(stamp, finding, difference)| (stamp, News::Found(finding, difference)));
                    output.session(&time).give(news.collect::<Batch<_>>());
                });
            }
        });
        let causes =
            causes.map(|batch| batch.into_iter().map(|(stamp, cause)| (stamp, News::Decided(cause))).collect());
        timed::run::<Announcer>(findings.concat(causes), "Announce", home, driver)
    }
}

#[derive(Clone)]
enum News {
    Found(Finding, isize),
    Decided(Cause),
}

/// The evidence for each key, with its multiplicity, and the keys whose evidence has changed.
struct Evidence<K, V> {
    counts: BTreeMap<K, BTreeMap<V, isize>>,
    touched: BTreeSet<K>,
}

impl<K: Ord + Clone, V: Ord + Clone> Evidence<K, V> {
    /// What is open counts as touched, in case the rules have changed what the views find.
    fn new<Open>(open: &BTreeMap<K, Open>) -> Self {
        Self { counts: BTreeMap::new(), touched: open.keys().cloned().collect() }
    }

    fn add(&mut self, key: K, value: V, difference: isize) {
        let counts = self.counts.entry(key.clone()).or_default();
        if *counts.entry(value.clone()).and_modify(|count| *count += difference).or_insert(difference) == 0 {
            counts.remove(&value);
        }
        if counts.is_empty() {
            self.counts.remove(&key);
        }
        self.touched.insert(key);
    }

    /// The touched keys, those that have lost all evidence first, so that what ends is told before what replaces it.
    fn take_touched(&mut self) -> Vec<K> {
        let mut keys: Vec<_> = take(&mut self.touched).into_iter().collect();
        keys.sort_by_key(|key| self.counts.contains_key(key));
        keys
    }
}

struct Announcer {
    source: Source,
    state: State,
    overlaps: Evidence<ConflictKey, [Use; 2]>,
    links: Evidence<LinkKey, (Confidence, Option<Text>)>,
    stamp: Stamp,
    output: Published,
}

impl Machine for Announcer {
    type Input = News;
    type Output = Published;

    fn resume(Snapshot { rules, state, .. }: &Snapshot, _: &DriverLink) -> Self {
        Self {
            source: rules.source.clone(),
            overlaps: Evidence::new(&state.conflicts),
            links: Evidence::new(&state.links),
            state: State { conflicts: state.conflicts.clone(), links: state.links.clone(), ..State::default() },
            stamp: Stamp::default(),
            output: Published::default(),
        }
    }

    fn on_input(&mut self, stamp: Stamp, news: News) {
        self.stamp = stamp;
        match news {
            News::Found(Finding::Overlap(key, pair), difference) => self.overlaps.add(key, pair, difference),
            News::Found(Finding::Link(key, confidence, tail), difference) => {
                self.links.add(key, (confidence, tail), difference)
            }
            News::Decided(mut cause) => {
                self.links.take_touched().into_iter().for_each(|key| self.link(key, &mut cause));
                self.overlaps.take_touched().into_iter().for_each(|key| self.conflict(key, &mut cause));
            }
        }
    }

    fn take_output(&mut self) -> Published {
        take(&mut self.output)
    }
}

impl Announcer {
    fn emit(&mut self, event: &impl Event, cause: &mut Cause) {
        self.output.records.push((self.stamp, cause.event(event, &self.source)));
    }

    fn put(&mut self, entry: Entry) {
        self.output.keep(self.stamp, entry.clone());
        self.state.apply(entry);
    }

    fn link(&mut self, key: LinkKey, cause: &mut Cause) {
        let (arrival_flight_id, departure_flight_id) = key;
        let best = self.links.counts.get(&key).and_then(|evidence| evidence.keys().next_back().cloned());
        let link = best.map(|(link_confidence, tail_number)| {
            Arc::new(Link {
                turnaround_id: turnaround_id(key),
                arrival_flight_id,
                departure_flight_id,
                tail_number,
                link_confidence,
            })
        });
        match &link {
            _ if link.as_ref() == self.state.links.get(&key) => return,
            Some(link) => self.emit(&**link, cause),
            None => self.emit(
                &TurnaroundUnlinked { turnaround_id: &turnaround_id(key), arrival_flight_id, departure_flight_id },
                cause,
            ),
        }
        self.put(Entry::Link(key, link));
    }

    fn conflict(&mut self, key: ConflictKey, cause: &mut Cause) {
        match (self.state.conflicts.get(&key).cloned(), self.overlaps.counts.get(&key)) {
            (None, Some(overlaps)) => {
                let open = open_conflict(
                    &key,
                    overlaps.keys().flatten().map(|used| (used.0, key.0.allocation_id(*used))).collect(),
                    cause,
                );
                self.emit(&open.conflict, cause);
                self.emit(&open.alert.alert, cause);
                self.put(Entry::Conflict(key, Some(Arc::new(open))));
            }
            (Some(open), None) => {
                self.emit(&AlertCleared::from(&open.alert.alert), cause);
                self.put(Entry::Conflict(key, None));
            }
            _ => {}
        }
    }
}

fn open_conflict(
    (resource, ..): &ConflictKey,
    allocations: BTreeSet<(FlightId, Text)>,
    cause: &mut Cause,
) -> OpenConflict {
    let (mut affected_flights, affected_allocations): (Vec<_>, Vec<_>) = allocations.into_iter().unzip();
    affected_flights.dedup();
    let flights: Vec<_> = affected_flights.iter().map(FlightId::to_string).collect();
    let alert = Alert {
        alert_id: cause.next_name("alert"),
        alert_type: AlertType::ResourceConflict,
        severity: Severity::High,
        related_aggregate_type: "ResourceAllocation".into(),
        related_aggregate_id: affected_allocations[0].clone(),
        summary: format!(
            "{} {} is double-booked by flights {}",
            resource.resource_type,
            resource.code,
            flights.join(", ")
        ),
    };
    let conflict = Conflict {
        resource_id: resource.id(),
        resource_type: resource.resource_type,
        conflict_type: "time_overlap".into(),
        affected_allocations,
        affected_flights,
        rule_ref: "resource.time-window.v1".into(),
        alert_id: alert.alert_id.clone(),
    };
    OpenConflict { conflict, alert: OpenAlert { alert, raised_at: cause.at, count: 1 } }
}
