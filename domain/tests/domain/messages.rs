//! Short ways to write messages. All are sent at 15:00 on 13 April 2026 in Shanghai, eight hours ahead of UTC.

/// A whole message.
pub fn message(message_type: &str, subtype: &str, body: &str) -> String {
    let kind = format!("<TYPE>{message_type}</TYPE><STYP>{subtype}</STYP>");
    format!("<MSG><META><SNDR>AODB</SNDR><SEQN>#</SEQN><DTTM>20260413150000</DTTM>{kind}</META>{body}</MSG>")
}

/// Turns `A=1 B=` into `<A>1</A><B></B>`.
pub fn elements(pairs: &str) -> String {
    let pairs = pairs.split_whitespace().map(|pair| pair.split_once('=').expect("NAME=value"));
    pairs.map(|(name, value)| format!("<{name}>{value}</{name}>")).collect()
}

/// One element for each list of pairs.
pub fn entries(name: &str, entries: &[&str]) -> String {
    entries.iter().map(|pairs| format!("<{name}>{}</{name}>", elements(pairs))).collect()
}

pub fn flop(flight: u64, subtype: &str, payload: &str) -> String {
    message("FLOP", subtype, &format!("<FLOP><FLID>{flight}</FLID>{payload}</FLOP>"))
}

/// The update that gives one element this value.
pub fn set(flight: u64, subtype: &str, value: &str) -> String {
    flop(flight, subtype, &format!("<{subtype}>{value}</{subtype}>"))
}

/// The record of a flight that is scheduled at `sodt`. Odd ids arrive and even ones depart.
pub fn record_at(flight: u64, sodt: &str, rest: &str) -> String {
    let direction = if flight % 2 == 1 { "A" } else { "D" };
    format!("<FLTR>{}{rest}</FLTR>", elements(&format!("FLID={flight} MVIN={direction} SODT={sodt}")))
}

/// The record of a flight at 16:00 on the 13th.
pub fn record(flight: u64, rest: &str) -> String {
    record_at(flight, "13APR261600", rest)
}

pub fn schedule(subtype: &str, records: &[String]) -> String {
    message("SCHD", subtype, &format!("<SCHD><RECS>{}</RECS>{}</SCHD>", records.len(), records.concat()))
}

/// A schedule of bare flights on the 13th.
pub fn listing(subtype: &str, flights: &[u64]) -> String {
    schedule(subtype, &flights.iter().map(|flight| record(*flight, "")).collect::<Vec<_>>())
}

pub fn ad_hoc(flight: u64, rest: &str) -> String {
    schedule("ADFT", &[record(flight, rest)])
}

pub fn reference(name: &str, subtype: &str, records: &[&str]) -> String {
    message(name, subtype, &format!("<RECS>{}</RECS>{}", records.len(), entries(name, records)))
}

/// The published form of a time of day in UTC on the 13th.
pub fn utc(time: &str) -> String {
    format!("2026-04-13T{time}:00Z")
}
