//! The batch readers, each given the same bytes.

#![no_main]

use std::io::Write;

use libfuzzer_sys::fuzz_target;
use msgexchange::files;
use msgx_domain::rules::Rules;

fuzz_target!(|bytes: &[u8]| {
    // A low limit, so that short inputs pass it too.
    let rules = Rules { max_message_bytes: 1000, ..Rules::default() };
    for suffix in [".xml", ".jsonl", ".csv"] {
        let mut file = tempfile::Builder::new().suffix(suffix).tempfile().expect("a temporary file");
        file.write_all(bytes).expect("room for the input");
        let Ok(rows) = files::open(&[file.path().into()], &rules, "PROCESSED") else { continue };
        let announced = rows.len();
        let rows: Vec<_> = rows.collect();
        assert_eq!(rows.len(), announced);
        assert!(suffix == ".jsonl" || rows.iter().all(Result::is_ok), "only JSON is checked late");
        let rows = rows.iter().flatten().map(|(_, row)| row);
        assert!(rows.clone().all(|row| row.payload.bytes().len() <= rules.max_message_bytes));
        assert!(rows.is_sorted_by(|one, next| one.id < next.id));
    }
});
