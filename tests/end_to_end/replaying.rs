//! `capture` and `replay`.

use std::fs;

use msgexchange::capture::{CaptureReader, CaptureWriter, Frame, pack};
use msgx_domain::record::Target;

use crate::airport::update;
use crate::command::{assert_same_output, column, expect, json_of, morning_batch};
use crate::job::Job;

#[test]
fn an_output_folder_replays_whole_or_up_to_a_time() {
    let folder = morning_batch();
    expect(&folder, "replay out --out whole", 0, "Every record matches");
    assert_same_output(&folder, "out", "whole");
    expect(&folder, "replay out --out whole", 2, "--force");
    expect(&folder, "replay out --until 2026-04-13T06:31 --out part", 0, "Every record matches");
    assert_eq!(column(&folder, "part/topics/msg.jsonl", "id"), [1, 2, 3, 4]);
}

#[test]
fn a_replay_that_differs_ends_with_status_1() {
    let folder = morning_batch();
    let (checkpoint, frames) = CaptureReader::open(&folder.path().join("out/capture.msgx")).unwrap();
    let mut other = CaptureWriter::create(&folder.path().join("other.msgx"), &pack(&checkpoint).unwrap()).unwrap();
    for frame in frames {
        let Frame { frontier, rules, inputs, mut digests } = frame.unwrap();
        digests[Target::Msg as usize].iter_mut().for_each(|digest| *digest ^= 1);
        other.add(&pack(&(frontier, rules, inputs, digests)).unwrap()).unwrap();
    }
    other.finish().unwrap();
    expect(&folder, "replay other.msgx --out again", 1, "The replay differs");
}

#[test]
fn a_damaged_capture_is_refused_before_anything_is_written() {
    let folder = morning_batch();
    let whole = fs::read(folder.path().join("out/capture.msgx")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let cases = [(&flipped[..], "damaged"), (&whole[..whole.len() - 1], "cut short"), (&whole[1..], "not a capture")];
    for (bytes, words) in cases {
        fs::write(folder.path().join("bad.msgx"), bytes).unwrap();
        expect(&folder, "replay bad.msgx --out again", 1, words);
        assert!(!folder.path().join("again/messages.jsonl").exists());
    }
}

#[test]
fn a_capture_ends_with_the_commit_that_passes_its_time() {
    let job = Job::start(&[]).with_morning(3);
    job.apply(update(101, "STND", "7"));
    let (folder, story) = (&job.folder, json_of(&job.folder, "explain 101 --json"));
    let third = story[0]["steps"][1]["at"].as_str().unwrap();
    for (name, options, ids) in
        [("part", format!("--to {third}"), &[1, 2, 3][..]), ("all", String::new(), &[1, 2, 3, 4])]
    {
        expect(folder, &format!("capture --out {name}.msgx {options}"), 0, "commits");
        expect(folder, &format!("replay {name}.msgx --out {name}"), 0, "Every record matches");
        assert_eq!(column(folder, &format!("{name}/topics/msg.jsonl"), "id"), ids);
    }
    expect(folder, "capture --out none.msgx --from 2026-04-14T00:00 --to 2026-04-13T00:00", 2, "--from is after --to");
}
