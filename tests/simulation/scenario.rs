//! One seed: its settings, its history, its faults and its operator, and then calm.

use std::time::Duration;

use fastrand::Rng;
use msgexchange::config::{Phase, Settings};
use msgexchange::feeder::Paging;
use msgexchange::runtime::calls::Wish;
use msgexchange::runtime::dead_letters::{Fate, Selection, settle};
use msgx_domain::flight::{Fact, FlightId};
use msgx_domain::input::{Command, Signature};
use msgx_domain::outcome::ErrorClass;
use msgx_domain::record::Target;
use msgx_domain::request::Subject;
use msgx_domain::sis::SiteSubtype;
use msgx_domain::time::Micros;

use crate::aodb::{Aodb, Insert};
use crate::checks::{self, Seen};
use crate::servers::StoreConnection;
use crate::simulation::Simulation;
use crate::world::{Hazards, Redis, START, Server, World, some_time};
use crate::{history, housekeeping};

/// How long the AODB writes and the faults last.
const STORM: Duration = Duration::from_secs(12);
const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
enum Event {
    Outage,
    Crash,
    Stop,
    Failover,
    ClockJump,
    NewRules,
    FlushRedis,
    Requeue,
    Override,
    Request,
    Job,
}

pub fn run(seed: u64) -> Seen {
    let mut rng = Rng::with_seed(seed);
    let (settings, aodb) = (settings(&mut rng), plan(&mut rng));
    let mut world = World::new(rng.fork(), aodb);
    world.phase_a = settings.msgx.phase == Phase::A;
    world.hazards = Hazards {
        error: chance(&mut rng, 0.01),
        lost_reply: chance(&mut rng, 0.02),
        poison: rng.choice([0, 0, 20]).unwrap(),
    };
    let paging = Paging { inputs: rng.choice([1, 7, 1000]).unwrap(), in_flight: rng.usize(1..4) };
    let mut simulation =
        Simulation::new(world, settings, paging, Duration::from_millis(rng.choice([1, 20, 200]).unwrap()));

    use Event::*;
    let kinds = [Outage, Crash, Stop, Failover, ClockJump, NewRules, FlushRedis, Requeue, Override, Request, Job];
    let counts = kinds.map(|kind| (kind, rng.choice([0, 0, 1, 4]).unwrap()));
    let mut events: Vec<_> =
        counts.into_iter().flat_map(|(kind, count)| vec![kind; count]).map(|kind| (moment(&mut rng), kind)).collect();
    events.sort_by_key(|(at, _)| *at);
    for (at, event) in events {
        simulation.run_until(at);
        happen(event, &mut simulation, &mut rng);
    }
    simulation.run_until(START + STORM);
    calm(&mut simulation);
    checks::all(simulation)
}

/// Half of the seeds have none of a fault.
fn chance(rng: &mut Rng, most: f64) -> f64 {
    if rng.bool() { most * rng.f64() } else { 0.0 }
}

fn moment(rng: &mut Rng) -> Micros {
    START + STORM.mul_f64(rng.f64())
}

fn settings(rng: &mut Rng) -> Settings {
    let sets = [
        "redis.uri=redis://simulated".to_owned(),
        format!("msgx.phase={}", rng.choice(["A", "B"]).unwrap()),
        format!("msgx.pipeline.claim-batch={}", rng.choice([1, 3, 2000]).unwrap()),
        format!("msgx.pipeline.delivery-batch={}", rng.choice([1, 5, 10000]).unwrap()),
        format!("msgx.pipeline.hole-probe={}", rng.u8(0..4) > 0),
        format!("msgx.pipeline.late-detect-batch={}", rng.choice([1, 200]).unwrap()),
        format!("msgx.schd.flush-limit={}", rng.choice([2, 500]).unwrap()),
    ];
    let mut settings = Settings::load(None, &sets).unwrap();
    let (pipeline, history) = (&mut settings.msgx.pipeline, &mut settings.msgx.history);
    (pipeline.poll_interval, pipeline.hole_grace, pipeline.max_commit_delay) = (SECOND / 20, SECOND / 5, 2 * SECOND);
    (pipeline.late_detect_period, pipeline.head_deadline, pipeline.backoff) =
        (2 * SECOND, SECOND, vec![SECOND / 10, SECOND / 2]);
    (pipeline.backfill_backoff, pipeline.backfill_backoff_cap, pipeline.backfill_max_attempts) =
        (SECOND / 10, 2 * SECOND, 3);
    (history.cancelled, history.terminal, history.deleted) = (SECOND, SECOND, SECOND);
    (settings.msgx.request.timeout, settings.msgx.schd.flush_period) = (SECOND, SECOND);
    settings
}

fn plan(rng: &mut Rng) -> Aodb {
    let [slow, stalled, rollback, gap, resend, bad] = [0.4, 0.1, 0.2, 0.2, 0.2, 0.15].map(|most| chance(rng, most));
    let mut times: Vec<_> = (0..rng.usize(10..80)).map(|_| moment(rng)).collect();
    times.sort();
    let (mut aodb, mut sent, mut at) = (Aodb::default(), Vec::<String>::new(), START);
    for (sequence, time) in times.into_iter().enumerate() {
        // Rows come in bursts.
        at = if rng.bool() { time } else { at };
        let xml = match rng.f64() {
            draw if draw < resend && sequence > 0 => rng.choice(&sent).unwrap().clone(),
            draw if draw > 1.0 - bad => history::bad(rng, sequence),
            _ => history::good(rng, sequence),
        };
        let mut wait = |chance, most: Duration| {
            if rng.f64() < chance { some_time(rng, most).max(most.mul_f64(rng.f64().powi(3))) } else { Duration::ZERO }
        };
        let (unseen, open) = (wait(stalled, SECOND), wait(slow, 5 * SECOND));
        let gap = if rng.f64() < gap { rng.choice([1, 2, 1_000_000_000_000]).unwrap() } else { 0 };
        aodb.plan(at, Insert { xml: sent.push_mut(xml).clone(), gap, unseen, open, commits: rng.f64() >= rollback });
    }
    aodb
}

fn happen(event: Event, simulation: &mut Simulation, rng: &mut Rng) {
    let now = simulation.now();
    match event {
        Event::Outage => {
            let topic = Server::Topic(rng.choice([Target::Msg, Target::Schd, Target::FlightEvents]).unwrap());
            let server = rng.choice([Server::Mailbox, Server::Store, Server::Redis, topic]).unwrap();
            simulation.world.lock().away_until.insert(server, now + (4 * SECOND).mul_f64(rng.f64()));
        }
        Event::Crash => crash(simulation, rng),
        Event::Stop => simulation.leader().into_iter().for_each(|leader| leader.driver.stop(leader.now())),
        Event::Failover => {
            let Some(leader) = simulation.leader() else { return };
            leader.frozen_until = now + (3 * SECOND).mul_f64(rng.f64());
            simulation.world.lock().lock = None;
            simulation.replace_leader();
        }
        Event::ClockJump => {
            let jump = 3600 * SECOND;
            simulation.clock_error =
                if rng.bool() { (simulation.clock_error.0 + jump, Duration::ZERO) } else { (Duration::ZERO, jump) };
            crash(simulation, rng);
        }
        Event::NewRules => {
            let msgx = &mut simulation.settings.msgx;
            msgx.sis.subtypes.insert(history::SITE_SUBTYPE.into(), SiteSubtype::Text);
            msgx.schd.flush_period = Duration::from_millis(rng.u64(100..2000));
            msgx.resources.exclusive.truncate(rng.usize(0..3));
            crash(simulation, rng);
        }
        Event::FlushRedis => simulation.world.lock().redis = Redis { was_flushed: true, ..Redis::default() },
        Event::Requeue => requeue(simulation),
        Event::Override => {
            let (flight, fact) =
                (FlightId(rng.u64(1..=history::FLIGHTS)), rng.choice([Fact::Aldt, Fact::Tobt]).unwrap());
            let by = Signature { operator: "duty".into(), reason: "simulated".into() };
            let value = Some("2026-04-12T04:00:00Z".into());
            let command = if rng.bool() {
                Command::Override { flight, fact, value, by }
            } else {
                Command::LiftOverride { flight, fact, by }
            };
            drop(simulation.wish(Wish::Command(command)));
        }
        Event::Request => drop(simulation.wish(Wish::Command(Command::Request(Subject::Reference("SLST".into()))))),
        Event::Job => housekeeping::run_any(simulation, rng),
    }
}

/// Waits a little for calls to be in flight, since those are the moments at which a crash can hurt.
fn crash(simulation: &mut Simulation, rng: &mut Rng) {
    let next_insert = simulation.world.lock().aodb.next_insert();
    if let Some(at) = next_insert.filter(|at| *at - simulation.now() < SECOND) {
        simulation.run_until(at + (4 * simulation.slowest + SECOND / 20).mul_f64(rng.f64()));
    }
    if simulation.leader().is_some() {
        simulation.processes.pop().unwrap().crash();
        simulation.replace_leader();
        simulation.count("crashes", 1);
    }
}

fn requeue(simulation: &mut Simulation) {
    let Some(id) = simulation.leader().map(|leader| leader.id) else { return };
    let selection = Selection {
        classes: ErrorClass::ALL.into(),
        rows: Vec::new(),
        deliveries: Target::topics().map(|target| (target, None)).collect(),
    };
    let mut store = StoreConnection::open(&simulation.world, Some(id));
    let settled =
        settle(&mut store, &selection, Fate::Requeue, |command| simulation.wish(Wish::Command(command)).map(drop))
            .unwrap_or_default();
    simulation.count("requeued messages", settled.messages as usize);
    simulation.count("requeued records", settled.deliveries as usize);
}

/// Ends the faults, has the operator requeue what died of them, and drains.
fn calm(simulation: &mut Simulation) {
    let quiet = {
        let world = &mut *simulation.world.lock();
        (world.hazards, world.away_until) = Default::default();
        world.aodb.quiet_from().max(world.now)
    };
    // Long enough for a stop or a freeze to end, and for a request to be answered or time out.
    simulation.run_until(quiet + 8 * SECOND);
    drain(simulation);
    simulation.run_while("a leader", |simulation| simulation.leader().is_none());
    requeue(simulation);
    while drain(simulation) {}
}

/// Returns whether the AODB has written since the drain's last read, as it does to answer a request.
fn drain(simulation: &mut Simulation) -> bool {
    simulation.run_while("one leader", |simulation| simulation.processes.len() != 1 || simulation.leader().is_none());
    let began = simulation.now();
    simulation.leader().unwrap().driver.drain();
    simulation.run_while("the drain", |simulation| simulation.leader().is_some());
    simulation.world.lock().aodb.quiet_from() >= began
}
