//! The messages that give the demo something to look at, whatever its seed and size.

use std::time::Duration;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use msgx_domain::sis::{format_dt, format_dttm};

/// Above the ids of any generated day.
const CHARTERS: [u64; 2] = [900_001, 900_002];

/// A message, and how long into the show it is sent.
pub(super) struct Incident {
    pub after: Duration,
    pub xml: String,
}

/// The incidents of a show that begins at this local time, in order.
pub(super) fn around(start: DateTime) -> Vec<Incident> {
    let at = |minutes: i64| format_dt(start.saturating_add(SignedDuration::from_mins(minutes)));
    let [first, second] = CHARTERS;
    let charter = |id: u64, lands: i64, leaves: i64| {
        let (number, lands, leaves) = (id % 1000 + 900, at(lands), at(leaves));
        format!(
            "<FLTR><FLID>{id}</FLID><ALCD>ZZ</ALCD><FLNO>ZZ{number}</FLNO><MVIN>A</MVIN><SODT>{lands}</SODT>\
             <ACFT>320</ACFT><STND>100</STND><FTSS>SCH</FTSS><REMC>包机 Charter</REMC>\
             <PSDT PSNO=\"1\"><PSST>100</PSST><STST>{lands}</STST><STET>{leaves}</STET></PSDT></FLTR>"
        )
    };
    let update = |element: &str, value: &str| format!("  <FLID>{first}</FLID>\n    <{element}>{value}</{element}>");
    let script = [
        // Two charters are given one stand: a conflict.
        (0, "SCHD", "ADFT", format!("<RECS>2</RECS>{}{}", charter(first, -30, 100), charter(second, 60, 190))),
        // The first is said to have landed at two very different times: a review.
        (0, "FLOP", "ACTT", update("ACTT", &at(-34))),
        (0, "FLOP", "FTSS", update("FTSS", "LND")),
        (0, "FLOP", "ACTT", update("ACTT", &at(-9))),
        // A time that cannot be read: a dead letter at once.
        (0, "FLOP", "ESTT", update("ESTT", "SOON")),
        // A subtype that the catalogue lacks blocks the head, then dies, and can be requeued.
        (80, "FLOP", "DEIC", update("DEIC", &at(40))),
    ];
    let sent = format_dttm(start);
    let incidents = (1..).zip(script).map(|(sequence, (seconds, message_type, subtype, body))| Incident {
        after: Duration::from_secs(seconds),
        xml: format!(
            "<MSG>\n  <META>\n    <SNDR>DEMO</SNDR>\n    <SEQN>{sequence}</SEQN>\n    <DTTM>{sent}</DTTM>\n    \
             <TYPE>{message_type}</TYPE>\n    <STYP>{subtype}</STYP>\n  </META>\n  \
             <{message_type}>\n  {body}\n  </{message_type}>\n</MSG>"
        ),
    });
    incidents.collect()
}
