//! A reader that leaves, and a disk that is full.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use tempfile::TempDir;

use crate::command::{expect, morning_batch};
use crate::job::{Job, msgx};

const FULL: &str = "/dev/full";
const PRINTERS: [&str; 3] = ["generate", "schema", "config"];

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let folder = TempDir::new().unwrap();
    for command in PRINTERS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = msgx(folder.path()).arg(command).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    }
}

#[test]
fn a_full_standard_output_is_a_failure() {
    let folder = TempDir::new().unwrap();
    for command in PRINTERS {
        let full = File::options().write(true).open(FULL).unwrap();
        let output = msgx(folder.path()).arg(command).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{command}: {output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("standard output: No space left"), "{output:?}");
    }
}

#[test]
fn a_full_disk_names_the_file_of_the_output_folder() {
    let folder = morning_batch();
    for command in ["batch morning.jsonl", "replay out"] {
        for name in ["topics/msg.jsonl", "messages.jsonl", "capture.msgx", "latency.hlog"] {
            let full = folder.path().join("full");
            fs::create_dir_all(full.join("topics")).unwrap();
            symlink(FULL, full.join(name)).unwrap();
            expect(&folder, &format!("{command} --out full --force"), 1, &format!("full/{name}: No space left"));
            fs::remove_dir_all(full).unwrap();
        }
    }
}

#[test]
fn a_full_disk_names_the_feed_or_the_capture() {
    let job = Job::start(&[]).with_morning(2);
    symlink(FULL, job.folder.path().join("full")).unwrap();
    for command in ["generate --messages 1", "capture"] {
        expect(&job.folder, &format!("{command} --out full"), 1, "cannot write full: No space left");
    }
}
