//! Schedule messages, downloads and their scope.

use msgx_domain::record::Target;
use msgx_domain::rules::Rules;
use serde_json::json;

use crate::exchange::Exchange;
use crate::messages::*;

/// Flights below 10 are on the 13th, and the others on the 14th.
fn plan(subtype: &str, flights: &[u64]) -> String {
    let record = |id: &u64| record_at(*id, if *id < 10 { "13APR261600" } else { "14APR261600" }, "");
    schedule(subtype, &flights.iter().map(record).collect::<Vec<_>>())
}

#[test]
fn a_download_deletes_what_an_earlier_one_listed_for_its_day() {
    let cases: [(&str, Vec<String>, &[u64]); 10] = [
        ("the first and the last", vec![plan("DNLD", &[2])], &[2, 11, 12]),
        ("not an ad hoc flight", vec![plan("ADFT", &[4]), plan("DNLD", &[1])], &[1, 4, 11, 12]),
        ("a listed one that was updated since", vec![plan("ADFT", &[3]), plan("DNLD", &[1])], &[1, 11, 12]),
        ("the day of most records", vec![plan("DNLD", &[1, 11, 13])], &[1, 2, 3, 11, 13]),
        ("the earlier day on a tie", vec![plan("DNLD", &[11, 1])], &[1, 11, 12]),
        ("no records", vec![plan("DNLD", &[])], &[1, 2, 3, 11, 12]),
        ("an answer that nobody asked for", vec![plan("RESP", &[4])], &[1, 2, 3, 4, 11, 12]),
        ("a deletion", vec![schedule("DEL", &[entries("FLTR", &["FLID=2"]), record(11, "")])], &[1, 3, 12]),
        ("a revival", vec![plan("DNLD", &[1]), plan("DNLD", &[1, 2])], &[1, 2, 11, 12]),
        ("a wrong count", vec![plan("DNLD", &[4]).replace("<RECS>1", "<RECS>2")], &[1, 2, 3, 11, 12]),
    ];
    for (case, messages, live) in cases {
        let exchange = Exchange::after(&[vec![plan("DNLD", &[1, 2, 3]), plan("DNLD", &[11, 12])], messages].concat());
        assert_eq!(exchange.live(), live, "{case}");
    }
}

#[test]
fn a_download_is_logged_and_publishes_only_what_it_changes() {
    let mut exchange = Exchange::after(&[listing("DNLD", &[1, 2, 3])]);
    exchange.send(&schedule("DNLD", &[record(1, ""), record(2, &elements("STND=9"))]));
    assert_eq!(exchange.shown, [2, 3]);
    assert_eq!(exchange.event_types(), "PublishedFactUpdated FlightRemoved");
    let logged = &exchange.downloads[1];
    assert_eq!(
        (logged.row.id, logged.day.to_string().as_str(), logged.listed, logged.deleted),
        (2, "2026-04-13", 2, 1)
    );
}

#[test]
fn a_later_record_stands_for_the_whole_flight() {
    let exchange = Exchange::after(&[
        ad_hoc(1, &(elements("STND=1 OWN=kept") + &entries("SRVT", &["SRTC=A"]))),
        set(1, "REMC", "x"),
        ad_hoc(1, &(elements("OWN=new RENO=") + &entries("SRVT", &["SRTC=C", "SRTC=B"]))),
    ]);
    assert_eq!(exchange.fields(1), json!({"OWN": "new", "SRVT": [{"SRTC": "B"}, {"SRTC": "C"}]}));
}

#[test]
fn an_unreadable_optional_value_is_left_out_and_flagged() {
    let exchange =
        Exchange::after(&[ad_hoc(1, &(elements("ESTT=soon STND=1") + &entries("PSDT", &["PSST=1 STST=0"])))]);
    assert_eq!(exchange.fields(1), json!({"STND": "1", "PSDT": [{"PSST": "1"}]}));
    assert_eq!(exchange.sent(Target::Msg)[0]["flags"], json!(["unreadable_value"]));
}

#[test]
fn a_live_flight_may_move_by_one_day_and_no_more() {
    let moved = |sodt| schedule("DNLD", &[record(2, ""), record_at(1, sodt, "")]);
    let mut exchange = Exchange::after(&[ad_hoc(1, "")]);
    assert_eq!(exchange.send(&moved("15APR260000")), "DEAD PROTOCOL");
    assert_eq!(exchange.live(), [1]);
    assert_eq!(exchange.send(&moved("14APR262359")), "SUCCEEDED");
    exchange.send(&flop(1, "FDEL", ""));
    assert_eq!(exchange.send(&moved("20APR261200")), "SUCCEEDED");
    assert_eq!(exchange.flight(1)["op_date"], "2026-04-20");
}

#[test]
fn the_operation_day_begins_at_the_cutoff_hour() {
    for (cutoff_hour, sodt, day) in [(0, "14APR260000", 14), (4, "14APR260359", 13), (4, "14APR260400", 14)] {
        let mut rules = Rules::default();
        rules.calendar.cutoff_hour = cutoff_hour;
        let mut exchange = Exchange::with(rules);
        exchange.send(&schedule("ADFT", &[record_at(1, sodt, "")]));
        assert_eq!(exchange.flight(1)["op_date"], format!("2026-04-{day}"));
    }
}

#[test]
fn a_season_replaces_the_one_with_its_dates() {
    let season = |last: &str, number: &str| {
        let route = entries("ERUT", &["SCDT=0900", "SCAT=13APR261100"]);
        let head = elements(&format!("SDAT=29MAR26 EDAT={last} RECS=1"));
        message("SCHS", "DNLD", &format!("<SCHS>{head}<FLTR><FLNO>{number}</FLNO>{route}</FLTR></SCHS>"))
    };
    let exchange = Exchange::after(&[season("24OCT26", "A1"), season("31DEC26", "A2"), season("24Oct26", "A3")]);
    let seasons = exchange.reference();
    assert_eq!(seasons.as_object().unwrap().len(), 2);
    let expected = json!([{"FLNO": "A3", "ERUT": [{"SCDT": "0900"}, {"SCAT": utc("03:00")}]}]);
    assert_eq!(seasons["SCHS 29MAR26-24OCT26"]["FLTR"], expected);
    assert!(exchange.live().is_empty());
}
