//! Random messages about a handful of flights, so that they collide often.

use fastrand::Rng;

pub const FLIGHTS: u64 = 8;
/// A subtype that is unsupported until a restart adds it.
pub const SITE_SUBTYPE: &str = "XTRA";

fn message(sequence: usize, kind: &str, subtype: &str, body: &str) -> String {
    let meta = format!(
        "<SNDR>AODB</SNDR><SEQN>{sequence}</SEQN><DTTM>20260413080000</DTTM><TYPE>{kind}</TYPE><STYP>{subtype}</STYP>"
    );
    format!("<MSG><META>{meta}</META>{body}</MSG>")
}

/// A time on the day before the simulation, so that flights are past and can be swept.
fn time(rng: &mut Rng) -> String {
    format!("12APR26{:02}{:02}", rng.u8(10..14), 30 * rng.u8(0..2))
}

fn stand(rng: &mut Rng) -> String {
    format!(
        "<PSDT PSNO=\"1\"><PSST>0{}</PSST><STST>{}</STST><STET>{}</STET></PSDT>",
        rng.u8(1..3),
        time(rng),
        time(rng)
    )
}

fn record(rng: &mut Rng, flight: u64) -> String {
    let (direction, partner) = if flight % 2 == 1 { ("A", flight + 1) } else { ("D", flight - 1) };
    let link = if rng.bool() { format!("<TAID>{partner}</TAID>") } else { String::new() };
    let identity = format!("<FLID>{flight}</FLID><ALCD>CA</ALCD><FLNO>CA{}</FLNO><MVIN>{direction}</MVIN>", flight % 3);
    format!("<FLTR>{identity}<SODT>{}</SODT><RENO>B{}</RENO>{link}{}</FLTR>", time(rng), rng.u8(0..3), stand(rng))
}

pub fn stands(rng: &mut Rng, sequence: usize, subtype: &str) -> String {
    let codes: Vec<_> = (1..5).filter(|_| rng.bool()).collect();
    let records: String =
        codes.iter().map(|code| format!("<SLST><SCOD>0{code}</SCOD><SWID>{}</SWID></SLST>", rng.u8(..))).collect();
    message(sequence, "SLST", subtype, &format!("<RECS>{}</RECS>{records}", codes.len()))
}

/// A message that succeeds.
pub fn good(rng: &mut Rng, sequence: usize) -> String {
    let flight = rng.u64(1..=FLIGHTS);
    let schedule = |rng: &mut Rng, subtype, flights: Vec<u64>| {
        let records: String = flights.iter().map(|flight| record(rng, *flight)).collect();
        message(sequence, "SCHD", subtype, &format!("<SCHD><RECS>{}</RECS>{records}</SCHD>", flights.len()))
    };
    let (subtype, payload) = match if sequence == 0 { 0 } else { rng.u8(0..20) } {
        0 => {
            let flights = (1..=FLIGHTS).filter(|_| rng.u8(0..5) > 0).collect();
            return schedule(rng, "DNLD", flights);
        }
        1 | 2 => return schedule(rng, "ADFT", vec![flight]),
        3 => {
            let subtype = rng.choice(["DNLD", "UPD", "DEL"]).unwrap();
            return stands(rng, sequence, subtype);
        }
        4 => ("FDEL", String::new()),
        5..=7 => ("PSDT", stand(rng)),
        8 | 9 => ("SRVT", format!("<SRVT><SRTC>S{}</SRTC><SRQT>{}</SRQT></SRVT>", rng.u8(0..3), rng.u8(..))),
        10 | 11 => (rng.choice(["SRVT", "ESTT", "TAOP", "CNCL"]).unwrap(), String::new()),
        _ => {
            let subtype = rng.choice(["ESTT", "ESTT", "ACTT", "TOBT", "CNCL"]).unwrap();
            (subtype, format!("<{subtype}>{}</{subtype}>", time(rng)))
        }
    };
    message(sequence, "FLOP", subtype, &format!("<FLOP><FLID>{flight}</FLID>{payload}</FLOP>"))
}

/// A message that dies, at once or at the end of the ladder. Its sender says so.
pub fn bad(rng: &mut Rng, sequence: usize) -> String {
    let xml = match rng.u8(0..4) {
        0 => good(rng, sequence).replace("</MSG>", ""),
        1 => message(sequence, "SCHD", "DNLD", "<SCHD><RECS>3</RECS></SCHD>"),
        _ => message(
            sequence,
            "FLOP",
            SITE_SUBTYPE,
            &format!("<FLOP><FLID>{}</FLID><XTRA>{sequence}</XTRA></FLOP>", rng.u64(1..=FLIGHTS)),
        ),
    };
    xml.replace("AODB", "BAD")
}
