//! `doctor` and `report`, with no server.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::command::run;
use crate::job::example;

#[test]
fn doctor_creates_nothing_and_names_a_newer_embedded_store() {
    let folder = TempDir::new().unwrap();
    assert_eq!((run(&folder, "doctor").0, folder.path().read_dir().unwrap().count()), (0, 0));
    let (status, printed) = run(&folder, "doctor --set msgx.http.listen=0.0.0.0:8080");
    assert!(status == 1 && printed.contains("Remedy: off loopback"), "{printed}");

    assert_eq!((run(&folder, "migrate").0, run(&folder, "doctor").0), (0, 0));
    let store = rusqlite::Connection::open(folder.path().join("msgx-data/store.db")).unwrap();
    store.execute_batch("INSERT INTO schema_version VALUES (99)").unwrap();
    let (status, printed) = run(&folder, "doctor");
    assert!(status == 1 && printed.contains("version 99") && printed.contains("Remedy: upgrade msgx"), "{printed}");
}

#[test]
fn report_lays_two_runs_side_by_side() {
    let folder = TempDir::new().unwrap();
    fs::copy(example("morning.jsonl"), folder.path().join("morning.jsonl")).unwrap();
    assert_eq!(run(&folder, "batch morning.jsonl --out first").0, 0);
    assert_eq!(run(&folder, "replay first/capture.msgx --out second").0, 0);

    let (_, printed) = run(&folder, "report first second/latency.hlog --json --plot plot.svg");
    let runs: Vec<Value> = serde_json::from_str(&printed).unwrap();
    let decided = |run: &Value| run["stages"].as_array()?.iter().find(|it| it["stage"] == "decide")?["count"].as_u64();
    assert_eq!(runs.iter().map(decided).collect::<Vec<_>>(), [Some(12); 2]);
    assert!(fs::read_to_string(folder.path().join("plot.svg")).unwrap().contains("second/latency.hlog"));
    assert!(run(&folder, "report first").1.lines().any(|line| line.split_whitespace().take(2).eq(["decide", "12"])));

    let (status, printed) = run(&folder, "report morning.jsonl");
    assert!(status == 1 && printed.contains("line 1 is not an HdrHistogram interval"), "{printed}");
    assert_eq!(run(&folder, "report first --plot plot.png").0, 2);
}
