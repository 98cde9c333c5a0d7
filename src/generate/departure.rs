//! The story of a departure, from check-in to the next station.

use super::script::Script;
use super::wire::{MINUTE, Seconds, group, leaf};

/// `blocks` is when the aircraft leaves its stand.
pub(super) fn write(script: &mut Script<'_>, blocks: Seconds) {
    let elements = script.elements;
    let at = |minutes: i64| blocks + minutes * MINUTE;
    let planned = |minutes: i64| elements.leg.scheduled + minutes * MINUTE;
    let flying = elements.leg.station.minutes_away - 20;
    let take_off = at(13);

    script.send(planned(-200), "CKDT", elements.desks(None, None));
    script.send(planned(-200), "CHDT", elements.chute(None, None));
    script.send(planned(-120), "CKDT", elements.desks(Some(planned(-120)), None));
    script.set(planned(-119), "FTSS", "CKI");
    script.load(planned(-70), 50);
    script.send(planned(-40), "CKDT", elements.desks(Some(planned(-120)), Some(planned(-40))));
    script.load(planned(-38), 80);
    script.send(at(-22), "CHDT", elements.chute(Some(planned(-118)), Some(at(-22))));

    script.estimate("EOBT", blocks, 2, 120, at(-40));
    script.estimate("TOBT", blocks, 6, 90, at(-5));
    script.estimate("COBT", blocks, 3, 60, at(-10));
    script.estimate("CTOT", take_off, 3, 60, at(-10));
    script.estimate("ESTT", take_off, 8, 110, at(5));
    for (code, start, minutes) in [("FUEL", -42, 14), ("CATR", -40, 12), ("WATR", -36, 6), ("LOAD", -32, 22)] {
        script.service(code, at(start), minutes);
    }

    script.send(at(-35), "GTDT", elements.gate(Some(at(-35)), None));
    script.report(at(-30), "BOTM");
    script.set(at(-29), "FTSS", "BRD");
    script.report(at(-14), "LACL");
    script.send(at(-9), "GTDT", elements.gate(Some(at(-35)), Some(at(-9))));
    script.set(at(-8), "FTSS", "CLS");
    script.door(at(-6), "C");
    script.send(at(-6), "TIPT", group("TIPT", &leaf("TRTM", script.dt(at(-6))).with("TRST", script.stand())));
    script.airbridge(at(-4), "D");
    script.report(at(-3), "EGSR");
    script.chocks(blocks, "OFF");
    let push = leaf("PSTM", script.dt(at(1))).with("PSID", "OUT").with("PUST", script.stand());
    script.send(at(1), "PSHT", group("PSHT PSHN=\"1\"", &push));
    script.report(at(3), "EGST");
    script.set(at(3), "RUNW", "02R");
    script.report_runway(take_off);
    script.set(at(14), "FTSS", "DEP");
    script.send(at(14), "EXSS", leaf("EXSC", "DEP").with("EXSR", "已起飞 Departed"));

    if script.one_in(100) {
        return script.send(at(35), "FRET", leaf("FRET REID=\"A\"", "旅客身体不适 Medical"));
    }
    let lands = take_off + flying * MINUTE;
    script.estimate("NEAT", lands, 3, flying - 5, lands);
    script.report(lands, "NAAT");
}
