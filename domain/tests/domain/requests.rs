//! Requests to the AODB, and their answers.

use msgx_domain::input::Command;
use msgx_domain::record::Target;
use msgx_domain::request::Subject;

use crate::exchange::{Exchange, seconds};
use crate::messages::*;

fn gates() -> Command {
    Command::Request(Subject::Reference("GLST".into()))
}

/// Asks for the flights from 12:00 to 18:00 local on the 13th.
fn afternoon() -> Command {
    Command::Request(Subject::Schedule { from: utc("04:00").parse().unwrap(), to: utc("10:00").parse().unwrap() })
}

fn statuses(exchange: &Exchange) -> Vec<&str> {
    exchange.snapshot.state.requests.values().map(|request| request.status.name()).collect()
}

#[test]
fn a_request_is_one_document_with_its_routing_id() {
    let mut exchange = Exchange::after(&[]);
    let cases = [
        (gates(), "000001", "RQRD", "GLST", "RTYP=GLST"),
        (afternoon(), "000002", "RQFD", "NONE", "STDB=13APR261200 STDE=13APR261800"),
    ];
    for (command, sequence, kind, subtype, body) in cases {
        exchange.command(command);
        let meta = format!("SNDR=MSGX SEQN={sequence} DTTM=20260413150001 TYPE={kind} STYP={subtype}");
        let xml = exchange.sent(Target::Requests)[0]["xml"].as_str().unwrap().to_owned();
        assert!(xml.ends_with(&(entries("META", &[&meta]) + &entries(kind, &[body]) + "</MSG>")), "{xml}");
        assert_eq!(exchange.records[0].1.key, format!("MSGX{kind}"));
    }
}

#[test]
fn a_request_is_done_with_the_next_good_answer_of_its_type() {
    let mut exchange = Exchange::after(&[]);
    exchange.command(gates());
    exchange.command(gates());
    assert_eq!((statuses(&exchange), exchange.records.len()), (vec!["PENDING"], 0));
    exchange.command(Command::RequestSent(1));
    for xml in [reference("GLST", "DNLD", &[]), reference("SLST", "RESP", &[]), reference("GLST", "RESP", &["X=1"])] {
        exchange.send(&xml);
        assert_eq!(statuses(&exchange), ["SENT"]);
    }
    exchange.send(&reference("GLST", "RESP", &["GCOD=1"]));
    exchange.wait(seconds(3600));
    assert_eq!((statuses(&exchange), exchange.records.len()), (vec!["DONE"], 0));
}

#[test]
fn an_unanswered_request_is_resent_and_times_out_until_an_answer_comes() {
    for (request, answer) in [(gates(), reference("GLST", "RESP", &[])), (afternoon(), listing("RESP", &[1]))] {
        let mut exchange = Exchange::after(&[]);
        exchange.command(request);
        for resent in [1, 1, 0] {
            exchange.command(Command::RequestSent(1));
            exchange.restart();
            exchange.wait(seconds(120));
            assert_eq!(exchange.sent(Target::Requests).len(), resent);
        }
        assert_eq!((statuses(&exchange), exchange.open_alerts()), (vec!["TIMED_OUT"], vec!["request_timed_out"]));
        exchange.send(&answer);
        assert_eq!(exchange.open_alerts(), [""; 0]);
    }
}

#[test]
fn the_answer_to_our_request_is_a_download_of_the_range() {
    let times = [(1, "13APR261159"), (2, "13APR261200"), (3, "13APR261500"), (4, "13APR261800"), (5, "20APR261200")];
    let mut exchange =
        Exchange::after(&[schedule("DNLD", &times.map(|(id, sodt)| record_at(id, sodt, ""))), ad_hoc(6, "")]);
    exchange.command(afternoon());
    exchange.send(&schedule("RESP", &[record_at(7, "14APR261200", "")]));
    assert_eq!((statuses(&exchange), exchange.live().len()), (vec!["PENDING"], 7));
    // Flight 5 moves by a week, which only such an answer may do.
    assert_eq!(exchange.send(&listing("RESP", &[3, 5])), "SUCCEEDED");
    assert_eq!((statuses(&exchange), exchange.live()), (vec!["DONE"], vec![1, 3, 5, 6, 7]));
}
