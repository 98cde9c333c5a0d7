//! The airport's reference data and its season.

use super::airport::{
    AIRCRAFT, AIRLINES, Airport, CAROUSELS, CHUTES, DELAYS, DESKS, HOME, STATIONS, Stand, gate, registration,
};
use super::day::Visit;
use super::wire::{Body, HOUR, Seconds, Wire, Xml, group, leaf};

/// Reference sets and the season list no more than this, however large the airport.
const MOST_RECORDS: usize = 10_000;

/// The small sets: a type, its elements, and its records, with `|` between values.
const FIXED: [(&str, &str, &[&str]); 11] = [
    ("ABNR", "ANRC|ANRD|ARDC", &["EQP|Equipment late|设备晚到", "STF|Staff late|人员晚到"]),
    ("COUL", "COUC|COUN|CNMC|REGC", &["PRC|China|中国|EASIA", "THA|Thailand|泰国|SEASIA", "KOR|Korea|韩国|EASIA"]),
    ("FLTL", "FTYP|FDES|FDSC|FCML", &["W|Scheduled|正班|Y", "P|Extra section|加班|Y", "C|Charter|包机|Y"]),
    (
        "HLTR",
        "HLTC|HLTD|HTDC",
        &[
            "GPU|Ground power|地面电源",
            "ULDG|Unloading|卸载",
            "WSTE|Waste|污水",
            "CLEN|Cleaning|清洁",
            "FUEL|Fuelling|加油",
            "CATR|Catering|配餐",
            "WATR|Water|清水",
            "LOAD|Loading|装载",
        ],
    ),
    (
        "ORGN",
        "OGID|ONAM|ONMC|OCAT",
        &[
            "1|Apron North|北区地服|RAMP",
            "2|Apron South|南区地服|RAMP",
            "3|Apron East|东区地服|RAMP",
            "4|Line Care|航线维修|MRO",
        ],
    ),
    ("PLST", "PCOD|PRNM|PNMC|PTML", &["N|North pier|北指廊|T2", "S|South pier|南指廊|T2"]),
    ("REGL", "REGC|REGN|RGNC", &["EASIA|East Asia|东亚", "SEASIA|South-East Asia|东南亚"]),
    (
        "STTS",
        "STTC|STTD|STDC|ABNS",
        &[
            "SCH|Scheduled|计划|N",
            "AIR|Airborne|前站起飞|N",
            "LND|Landed|落地|N",
            "ONB|On blocks|到达|N",
            "CKI|Check-in|值机|N",
            "BRD|Boarding|登机|N",
            "CLS|Gate closed|登机结束|N",
            "DEP|Departed|起飞|N",
            "DIV|Diverted|备降|Y",
            "CNL|Cancelled|取消|Y",
        ],
    ),
    ("TLST", "TCOD|TNAM|TNMC|TCAT", &["T1|Terminal 1|一号航站楼|I", "T2|Terminal 2|二号航站楼|D"]),
    ("VIPL", "VPCD|VFNM|VLNM|VRNK", &["V0001|Synthetic|Guest|2"]),
    ("VIPS", "VSCD|VSDS|VSDC", &["LNGE|Lounge|贵宾室", "CAR|Apron car|专车"]),
];

fn message(name: &'static str, subtype: &'static str, elements: &str, rows: impl Iterator<Item = String>) -> Body {
    let record = |row: &str| {
        elements.split('|').zip(row.split('|')).fold(Xml::default(), |xml, (tag, text)| xml.with(tag, text))
    };
    let rows: Vec<_> = rows.take(MOST_RECORDS).collect();
    let xml = rows.iter().fold(leaf("RECS", rows.len()), |xml, row| xml.with_group(name, &record(row)));
    Body { message_type: name, subtype, xml }
}

fn download(name: &'static str, elements: &str, rows: impl Iterator<Item = String>) -> Body {
    message(name, "DNLD", elements, rows)
}

/// A download of each type.
pub(super) fn downloads(airport: &Airport) -> Vec<Body> {
    let contact = || (0..airport.contact_stands).map(|number| (number, Stand::Contact(number)));
    let stands = contact().map(|(_, stand)| format!("{stand}|Stand {stand}|{stand}号机位|N"));
    let remote =
        (0..airport.remote_stands()).map(Stand::Remote).map(|stand| format!("{stand}|Stand {stand}|{stand}远机位|Y"));
    let gates = (0..airport.contact_stands + airport.remote_stands() / 2).map(gate);
    let stations =
        || STATIONS.iter().map(|station| format!("{}|{}|{}", station.code, station.names.join("|"), station.country));
    let fleet = (0..airport.aircraft).map(|number| {
        let (aircraft_type, airline) =
            (AIRCRAFT[number as usize % AIRCRAFT.len()].0, AIRLINES[number as usize % AIRLINES.len()][0]);
        format!("{}|{aircraft_type}|{airline}", registration(number))
    });
    let mut all = vec![
        download(
            "ABDG",
            "ABCD|STND|GATE",
            contact().map(|(number, stand)| format!("A{stand}|{stand}|{}", gate(number))),
        ),
        download("AIRC", "ITAT|ICAT|MAXP", AIRCRAFT.iter().map(|(iata, icao, seats)| format!("{iata}|{icao}|{seats}"))),
        download("AIRL", "ITOP|ICOP|ONAM|ONMC", AIRLINES.iter().map(|airline| airline.join("|"))),
        download("ARPT", "ITCD|ANAM|ANMC|CTRY", stations()),
        download("BLST", "BCOD|BTNM|BTML", (1..=CAROUSELS).map(|number| format!("B{number}|Carousel {number}|"))),
        download("CHLT", "CCOD|CHNM|CTML", (1..=CHUTES).map(|number| format!("C{number}|Chute {number}|"))),
        download("CITY", "ITCD|CNAM|CNMC|CTRY", stations()),
        download("CLST", "CCOD|CTNM|CTRA", (1..=DESKS).map(|number| format!("{number:02}|Desk {number}|N"))),
        download("DLYL", "DCOD|DDES|DDSC", DELAYS.iter().map(|delay| delay.join("|"))),
        download("GLST", "GCOD|GTNM|GNMC", gates.map(|gate| format!("{gate}|Gate {gate}|{gate}登机口"))),
        download("REGN", "RNUM|ITAT|ACAL", fleet),
        download("SLST", "SCOD|STNM|SNMC|REMT", stands.chain(remote)),
    ];
    all.extend(FIXED.map(|(name, elements, rows)| download(name, elements, rows.iter().map(|row| (*row).to_owned()))));
    all
}

/// A day's changes: a visiting aircraft is registered and corrected, and yesterday's is struck off.
pub(super) fn changes(day: u32) -> impl Iterator<Item = Body> {
    let change = |subtype, row| message("REGN", subtype, "RNUM|ITAT|MAXP", [row].into_iter());
    let struck = day.checked_sub(1).map(|yesterday| change("DEL", format!("B-V{yesterday}")));
    [change("ADD", format!("B-V{day}|320|164")), change("UPD", format!("B-V{day}|320|158"))].into_iter().chain(struck)
}

/// A season of thirty weeks from `start`, in which every day is like the first.
pub(super) fn season(visits: &[Visit], wire: &Wire, start: Seconds) -> Body {
    let [first, last] = [start, start + 30 * 7 * 24 * HOUR].map(|at| wire.dt(at)[..7].to_owned());
    let legs = visits.iter().filter(|visit| !visit.ad_hoc).flat_map(|visit| visit.legs().map(move |leg| (visit, leg)));
    let legs = legs.take(MOST_RECORDS);
    let head = leaf("SNAM", "Synthetic").with("APCD", HOME).with("SDAT", &first).with("EDAT", &last);
    let xml = legs.clone().fold(head.with("RECS", legs.count()), |xml, (visit, leg)| {
        let service = leaf("ALCD", leg.airline).with("FLNO", leg.flight_number()).with("MVIN", leg.direction());
        let days = service.with("STDT", &first).with("EDDT", &last).with("DYOP", "1234567");
        let record =
            days.with("SCHT", &wire.dt(leg.scheduled)[7..]).with("FLTY", "W").with("FLIN", leg.station.category());
        xml.with_group("FLTR", &record.with("ACFT", visit.aircraft_type().0))
    });
    Body { message_type: "SCHS", subtype: "DNLD", xml: group("SCHS", &xml) }
}
