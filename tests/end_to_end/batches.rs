//! `batch`: its output folder, standard input and exit status.

use std::fs::{self, File};

use tempfile::TempDir;

use crate::airport::update;
use crate::command::{assert_same_output, column, expect, morning_batch, read};
use crate::job::{example, msgx};

#[test]
fn a_folder_that_is_not_empty_is_written_only_by_force() {
    let folder = morning_batch();
    fs::write(folder.path().join("one.xml"), update(101, "STND", "7")).unwrap();
    fs::write(folder.path().join("out/notes.txt"), "mine").unwrap();
    expect(&folder, "batch one.xml --out out", 2, "--force");
    assert_eq!(column(&folder, "out/messages.jsonl", "id").len(), 12);

    expect(&folder, "batch one.xml --out out --force", 0, "1 succeeded");
    assert_eq!(column(&folder, "out/messages.jsonl", "id"), [1]);
    assert_eq!([read(&folder, "out/flights.jsonl"), read(&folder, "out/notes.txt")], ["", "mine"]);
}

#[test]
fn not_even_force_overwrites_an_input() {
    let folder = morning_batch();
    fs::copy(example("morning.jsonl"), folder.path().join("out/messages.jsonl")).unwrap();
    std::os::unix::fs::symlink("out/messages.jsonl", folder.path().join("link.jsonl")).unwrap();
    for input in ["out/messages.jsonl", "out/../out/messages.jsonl", "link.jsonl"] {
        expect(&folder, &format!("batch {input} --out out --force"), 2, "would overwrite the input");
    }
    assert_eq!(read(&folder, "out/messages.jsonl"), read(&folder, "morning.jsonl"));
    expect(&folder, "replay out --out out --force", 2, "would overwrite the input");
    expect(&folder, "replay out --out again", 0, "Every record matches");
}

#[test]
fn standard_input_gives_what_the_file_gives() {
    let folder = morning_batch();
    let rows = File::open(example("morning.jsonl")).unwrap();
    let output = msgx(folder.path()).args(["batch", "-", "--out", "piped"]).stdin(rows).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_same_output(&folder, "out", "piped");
}

#[test]
fn a_dead_letter_ends_it_with_status_3_after_the_other_rows() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("1.xml"), "<MSG>").unwrap();
    fs::write(folder.path().join("2.xml"), update(101, "STND", "7")).unwrap();
    expect(&folder, "batch 1.xml 2.xml --out out", 3, "out/messages.jsonl says why");
    assert_eq!(column(&folder, "out/messages.jsonl", "status"), ["DEAD", "SUCCEEDED"]);
    assert_eq!(column(&folder, "out/topics/msg.jsonl", "id"), [2]);
}
