//! Reference data, and the personal data in it.

use msgx_domain::record::Target;
use msgx_domain::rules::Rules;
use msgx_domain::sis::catalogue;
use serde_json::{Value, json};

use crate::exchange::Exchange;
use crate::messages::*;

/// Each type, its key, and its elements that repeat.
const TYPES: &str = "ABDG ABCD STND GATE, ABNR ANRC, AIRC ITAT, AIRL ITOP TRML OGRP SUBC, ARPT ITCD ABBR, BLST BCOD, \
    CHLT CCOD, CITY ITCD ABBR, CLST CCOD, COUL COUC REGC, DLYL DCOD, FLTL FTYP, GLST GCOD, HLTR HLTC, ORGN OGID OCAT, \
    PLST PCOD, REGL REGC, REGN RNUM, SLST SCOD, STTS STTC, TLST TCOD, VIPL VPCD, VIPS VSCD";

#[test]
fn every_type_is_replaced_upserted_and_deleted_by_its_key() {
    assert_eq!(TYPES.split(", ").count(), catalogue::REFERENCE_TYPES.len());
    for words in TYPES.split(", ").map(|words| words.split(' ').collect::<Vec<_>>()) {
        let [name, key, lists @ ..] = &words[..] else { panic!("{words:?}") };
        let mut exchange = Exchange::with(Rules { publish_personal_data: true, ..Rules::default() });
        let steps = [
            ("DNLD", "1 2", "1 2"),
            ("ADD", "2 3", "1 2 3"),
            ("UPD", "4", "1 2 3 4"),
            ("DEL", "1 9", "2 3 4"),
            ("RESP", "3 5", "3 5"),
        ];
        for (subtype, sent, held) in steps {
            let repeated: String = lists.iter().map(|list| format!(" {list}=x")).collect();
            let records: Vec<_> =
                sent.split(' ').map(|id| format!("{key}={id} {subtype}=y EMPTY={repeated}")).collect();
            let xml = reference(name, subtype, &records.iter().map(String::as_str).collect::<Vec<_>>());
            assert_eq!(exchange.send(&xml), "SUCCEEDED");
            let keys =
                exchange.reference().as_object().unwrap().keys().map(|key| &key[5..]).collect::<Vec<_>>().join(" ");
            assert_eq!(keys, held, "{name} {subtype}");
        }
        let singles = [(*key, json!("3")), ("RESP", json!("y"))];
        let expected: Value = lists.iter().map(|list| (*list, json!(["x"]))).chain(singles).collect();
        assert_eq!(exchange.reference()[format!("{name} 3")], expected);
    }
}

#[test]
fn a_download_of_nothing_empties_its_own_type_only() {
    let exchange = Exchange::after(&[
        reference("CHLT", "ADD", &["CCOD=01"]),
        reference("CITY", "ADD", &["ITCD=PEK"]),
        reference("CLST", "ADD", &["CCOD=01"]),
        reference("CITY", "DNLD", &[]),
    ]);
    assert_eq!(exchange.reference(), json!({"CHLT 01": {"CCOD": "01"}, "CLST 01": {"CCOD": "01"}}));
}

#[test]
fn of_a_vip_only_the_key_leaves() {
    let vip = |name| reference("VIPL", "ADD", &[&format!("VPCD=V1 VLNM={name}")]).replace('#', "1");
    let mut exchange = Exchange::after(&[vip("Secret").replace("</MSG>", "<NOTE>Secret</NOTE></MSG>")]);
    assert_eq!(exchange.sent(Target::Msg)[0]["body"], json!({"RECS": "1", "VIPL": [{"VPCD": "V1"}]}));
    assert_eq!(exchange.reference(), json!({"VIPL V1": {"VPCD": "V1"}}));
    // What is hidden still tells one message from another.
    assert_eq!(
        [vip("Secret"), vip("Other"), vip("Other")].map(|xml| exchange.send(&xml)),
        ["SUCCEEDED", "SUCCEEDED", "SKIPPED"]
    );
    assert_eq!(exchange.send(&vip("Secret").replace("VPCD", "VPNC")), "DEAD PROTOCOL");
    assert!(!format!("{:?}{:?}", exchange.outcomes, exchange.events()).contains("Secret"));

    exchange.snapshot.rules.publish_personal_data = true;
    exchange.restart();
    assert_eq!(exchange.reference()["VIPL V1"]["VLNM"], "Other");
    exchange.send(&vip("Open"));
    assert_eq!(exchange.sent(Target::Msg)[0]["body"]["VIPL"][0]["VLNM"], "Open");
}
