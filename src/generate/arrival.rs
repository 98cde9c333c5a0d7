//! The story of an arrival, from the previous station to the last bag.

use super::script::Script;
use super::wire::{MINUTE, Seconds, leaf};

/// `blocks` is when the aircraft reaches its stand.
pub(super) fn write(script: &mut Script<'_>, blocks: Seconds) {
    let elements = script.elements;
    let at = |minutes: i64| blocks + minutes * MINUTE;
    let flying = elements.leg.station.minutes_away - 20;
    let (landing, take_off) = (at(-8), at(-8 - flying));

    script.estimate("PEDT", take_off, 4, 80, take_off);
    script.report(take_off, "PADT");
    script.set(take_off + MINUTE, "FTSS", "AIR");
    script.load(take_off + 10 * MINUTE, 78);
    script.estimate("ESTT", landing, 19, flying - 2, landing - 2 * MINUTE);
    script.estimate("IEST", landing, 4, 40, landing);
    script.send(at(-50), "CLDT", elements.carousel(None, None));
    let runway = if script.one_in(2) { "02L" } else { "02R" };
    script.set(at(-30), "RUNW", runway);
    if script.one_in(100) {
        script.send(at(-22), "FLAB", leaf("FLAB ARES=\"G\"", "风切变 Wind shear"));
    }
    script.report(at(-16), "APPT");
    script.report(at(-12), "FINT");
    script.report_runway(landing);
    script.set(at(-7), "FTSS", "LND");
    script.send(at(-7), "EXSS", leaf("EXSC", "ARR").with("EXSR", "已到达 Arrived"));

    script.chocks(blocks, "ON");
    script.set(at(1), "FTSS", "ONB");
    script.airbridge(at(2), "A");
    script.door(at(3), "O");
    for (code, start, minutes) in [("GPU", 1, 25), ("ULDG", 4, 18), ("WSTE", 10, 8), ("CLEN", 14, 15)] {
        script.service(code, at(start), minutes);
    }
    script.send(at(14), "CLDT", elements.carousel(Some(at(14)), None));
    script.send(at(32), "CLDT", elements.carousel(Some(at(14)), Some(at(32))));
}
