//! What `RETENTION` removes, and what it must not.

use anyhow::Result;
use msgexchange::jobs::JobName;
use msgexchange::store::{Expired, Pruning};
use msgx_domain::record::Target;
use msgx_domain::time::Micros;

use super::leading::DAY;
use super::{Leading, Place};

pub fn nothing_young_undelivered_or_dead_is_removed(place: &impl Place) -> Result<()> {
    let mut leading = Leading::start(place, "msgx.history.history-store-enabled=false")?;
    leading.apply_rows(100)?;
    leading.deliver(&[Target::Schd, Target::Marks])?;
    leading.live_a_day()?;
    leading.pass(DAY)?;
    leading.deliver(&[Target::Msg])?;
    // Each table that loses rows after so many more days.
    let mut after = |days: u32| -> Result<Vec<String>> {
        leading.pass(days * DAY)?;
        let run = leading.run_jobs(place, JobName::Retention)?;
        leading.check_load(place)?;
        leading.check_export(place, Micros(0))?;
        Ok(run.counts.into_iter().filter(|(_, count)| *count > 0).map(|(table, _)| table).collect())
    };
    let undelivered = "msg_event WHERE target <> 'msg' AND (target NOT IN ('schd', 'marks') OR target = 'marks' AND end_record > 100)";
    let (kept, dead) = (place.count(undelivered)?, place.count("dead_letter")?);

    assert_eq!(after(5)?, [""; 0]);
    assert_eq!(after(3)?, ["flight_step", "msg_event"], "no checkpoint is old enough");
    assert_eq!(place.count("msg_event WHERE target = 'msg' OR target = 'marks' AND end_record <= 100")?, 0);
    assert!(place.count(undelivered)? >= kept);
    assert_eq!(after(20)?, ["checkpoint", "commit_log"]);
    assert_eq!(after(2)?, ["expired_holes", "proc_state"]);
    assert_eq!((place.count("proc_state")?, place.count("released_hole")?), (dead, 0));
    assert_eq!(after(60)?, ["checkpoint", "commit_log", "pump_job", "schd_snap_log"]);

    // Even when all commits are old, the last one stays.
    for _ in 0..2 {
        leading.now = leading.now + 40 * DAY;
        leading.run_jobs(place, JobName::Retention)?;
    }
    assert_eq!((place.count("commit_log")?, place.count("checkpoint")?, place.count("pump_job")?), (1, 1, 2));
    leading.apply_rows(20)?;
    leading.check_export(place, Micros(0))?;
    leading.check_load(place)
}

pub fn an_outcome_outlives_its_identity(place: &impl Place) -> Result<()> {
    let mut leading = Leading::start(place, "msgx.identity.window=50d")?;
    leading.apply_rows(100)?;
    let bound = leading.expected.identities.len() as u64;
    for (days, left) in [(40, bound), (11, 0)] {
        leading.pass(days * DAY)?;
        leading.run_jobs(place, JobName::Retention)?;
        assert_eq!(place.count("proc_state WHERE status = 'SUCCEEDED'")?, left);
        leading.check_load(place)?;
    }
    Ok(())
}

pub fn a_walk_in_small_steps_misses_no_row(place: &impl Place) -> Result<()> {
    let (mut leading, mut store) = (Leading::start(place, "")?, place.store());
    leading.apply_rows(200)?;
    let middle = leading.now.next();
    leading.apply_rows(200)?;
    leading.deliver(&Target::ALL)?;
    for expired in [Expired::Segments(middle), Expired::Steps(middle)] {
        let mut pruning = Pruning::of(expired);
        let old = format!("{} WHERE committed_at < {}", pruning.table(), middle.0);
        let (all, expected, mut steps) = (place.count(pruning.table())?, place.count(&old)?, Vec::new());
        while let Some(removed) = store.prune(&mut pruning, 7)? {
            steps.push(removed);
        }
        assert!(expected > 7 && steps.iter().all(|removed| *removed <= 7));
        assert_eq!(
            (steps.iter().sum(), place.count(&old)?, place.count(pruning.table())?),
            (expected, 0, all - expected)
        );
    }
    Ok(())
}
