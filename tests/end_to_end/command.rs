//! Commands that run to their end, and the files that they leave.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::job::{example, msgx};

/// The exit status, and all that was printed.
pub fn run(folder: &TempDir, arguments: &str) -> (i32, String) {
    let output = msgx(folder.path()).args(arguments.split_whitespace()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// Expects this exit status, and these words among what was printed.
#[track_caller]
pub fn expect(folder: &TempDir, arguments: &str, status: i32, words: &str) {
    let (found, printed) = run(folder, arguments);
    assert!(found == status && printed.contains(words), "{arguments}: exit status {found}: {printed}");
    assert!(!printed.contains("panicked"), "{arguments}: {printed}");
}

/// The JSON that a command prints when it succeeds.
#[track_caller]
pub fn json_of(folder: &TempDir, arguments: &str) -> Value {
    let (status, printed) = run(folder, arguments);
    assert_eq!(status, 0, "{arguments}: {printed}");
    serde_json::from_str(&printed).unwrap()
}

/// A folder with `morning.jsonl`, and its batch in `out`.
pub fn morning_batch() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::copy(example("morning.jsonl"), folder.path().join("morning.jsonl")).unwrap();
    expect(&folder, "batch morning.jsonl --out out", 0, "12 succeeded");
    folder
}

pub fn read(folder: &TempDir, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

/// One member of each line of a JSON Lines file.
pub fn column(folder: &TempDir, name: &str, member: &str) -> Vec<Value> {
    read(folder, name).lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[member].clone()).collect()
}

/// Expects two output folders to hold the same results.
#[track_caller]
pub fn assert_same_output(folder: &TempDir, one: &str, other: &str) {
    for name in ["flights", "messages", "reference", "topics/msg", "topics/schd"] {
        let [one, other] = [one, other].map(|out| read(folder, &format!("{out}/{name}.jsonl")));
        assert!(!one.is_empty(), "{name} is empty");
        assert_eq!(one, other, "{name}");
    }
}
