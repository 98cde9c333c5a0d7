//! The real dataflow, driver, ports and store, on virtual time, against servers in memory.
//!
//! Each seed draws its settings, a history and a mix of faults. Then the faults stop, and the job must converge with
//! every invariant intact. `SIMULATION_SEEDS=0..10000 cargo test --release --test simulation` runs more seeds.

mod aodb;
mod checks;
mod history;
mod housekeeping;
mod longevity;
mod marks;
mod process;
mod scenario;
mod servers;
mod simulation;
mod world;

use std::ops::Range;
use std::panic::catch_unwind;

const QUICK_SEEDS: Range<u64> = 0..40;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SIMULATION_SEEDS") else { return QUICK_SEEDS };
    let (first, end) = text.split_once("..").expect("SIMULATION_SEEDS is a range such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn every_mix_of_faults_converges_with_the_invariants_intact() {
    let mut seen = checks::Seen::default();
    for seed in seeds() {
        match catch_unwind(|| scenario::run(seed)) {
            Ok(more) => more.into_iter().for_each(|(what, count)| *seen.entry(what).or_default() += count),
            Err(_) => panic!("repeat this with SIMULATION_SEEDS={seed}..{}", seed + 1),
        }
    }
    println!("{seen:#?}");
    let unseen: Vec<_> = seen.iter().filter(|(_, count)| **count == 0).collect();
    assert!(seeds().count() < QUICK_SEEDS.count() || unseen.is_empty(), "no seed provoked {unseen:?}");
}

#[test]
fn a_seed_repeats_exactly() {
    assert_eq!(scenario::run(7), scenario::run(7));
}
