//! Which rows are repeats, and which are marked.

use msgx_domain::change::Counter;
use msgx_domain::record::Target;
use msgx_domain::row::{Payload, Row};
use msgx_domain::rules::Rules;
use serde_json::json;

use crate::exchange::{Exchange, seconds};
use crate::messages::*;

fn original() -> String {
    set(1, "STND", "12").replace('#', "7")
}

#[test]
fn a_resend_names_the_first_row_and_is_only_marked() {
    let mut exchange = Exchange::after(&[ad_hoc(1, ""), original(), set(1, "STND", "14")]);
    exchange.restart();
    assert_eq!(exchange.send(&original().replace("><", ">\n  <")), "SKIPPED");
    assert_eq!((exchange.outcomes[&4].duplicate_of, exchange.fields(1)), (Some(2), json!({"STND": "14"})));
    assert_eq!(exchange.records.iter().map(|record| record.0).collect::<Vec<_>>(), [Target::Marks]);
}

#[test]
fn any_other_header_or_content_is_a_new_message() {
    let mut exchange = Exchange::after(&[original()]);
    for (one, other) in
        [("AODB", "RMS"), (">7<", ">8<"), ("150000", "150001"), ("<STYP>STND", "<STYP>RENO"), (">12<", ">012<")]
    {
        assert_eq!(exchange.send(&original().replace(one, other)), "SUCCEEDED", "{other}");
    }
}

#[test]
fn an_identity_is_bound_for_its_window() {
    let mut exchange = Exchange::after(&[original()]);
    exchange.wait(Rules::default().identity_window - seconds(1));
    assert_eq!(exchange.send(&original()), "SKIPPED");
    exchange.wait(seconds(1));
    assert_eq!(exchange.send(&original()), "SUCCEEDED");
    exchange.restart();
    exchange.send(&original());
    assert_eq!(exchange.outcomes[&4].duplicate_of, Some(3));
}

#[test]
fn the_day_of_receipt_counts_only_if_configured() {
    for (identity_includes_day, next_day) in [(false, "SKIPPED"), (true, "SUCCEEDED")] {
        let mut exchange = Exchange::with(Rules { identity_includes_day, ..Rules::default() });
        exchange.send(&original());
        exchange.wait(seconds(8 * 3600));
        assert_eq!(exchange.send(&original()), "SKIPPED");
        exchange.wait(seconds(3600));
        assert_eq!(exchange.send(&original()), next_day);
    }
}

#[test]
fn a_row_that_failed_binds_nothing() {
    let moved = schedule("ADFT", &[record_at(1, "20APR261200", "")]).replace('#', "7");
    let exchange = Exchange::after(&[ad_hoc(1, ""), moved.clone(), flop(1, "FDEL", ""), moved]);
    assert_eq!([2, 4].map(|id| exchange.fate(id)), ["DEAD PROTOCOL", "SUCCEEDED"]);
}

#[test]
fn the_identity_does_not_depend_on_how_a_message_is_split() {
    let download = listing("DNLD", &(1..=100).collect::<Vec<_>>()).replace('#', "7");
    let mut exchange = Exchange::after(std::slice::from_ref(&download));
    exchange.snapshot.rules.max_record_bytes = 4000;
    exchange.restart();
    assert_eq!(exchange.send(&download), "SKIPPED");
}

#[test]
fn gaps_and_resets_are_counted_and_a_wrap_is_not() {
    let messages = ["1", "2", "5", "3", "999999", "1"].iter().zip(0..);
    let messages = messages.map(|(sequence, flight)| set(flight, "STND", "1").replace('#', sequence));
    let exchange = Exchange::after(&messages.collect::<Vec<_>>());
    assert_eq!(exchange.counts, [Counter::SequenceGap, Counter::SequenceReset, Counter::SequenceGap]);
}

#[test]
fn a_withheld_row_is_skipped_and_left_unmarked() {
    let mut exchange = Exchange::after(&[]);
    assert_eq!(exchange.admit_row(Row::new(1, Payload::Withheld("HOLD".into()))), "SKIPPED");
    assert!(exchange.outcomes[&1].error.as_ref().unwrap().contains("HOLD") && exchange.records.is_empty());
}

#[test]
fn rows_that_someone_else_marked_are_applied_and_raise_one_alert() {
    for (marks, alerts) in [(true, 1), (false, 0)] {
        let mut exchange = Exchange::with(Rules { marks, ..Rules::default() });
        for id in [1, 2] {
            assert_eq!(exchange.admit_row(Row { marked: true, ..Row::new(id, ad_hoc(id, "").into()) }), "SUCCEEDED");
        }
        assert_eq!(
            (exchange.open_alerts(), exchange.sent(Target::Marks).len()),
            (vec!["foreign_mark"; alerts], alerts)
        );
    }
}
