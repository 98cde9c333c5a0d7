//! The dataflow spread over two processes.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use msgx_servers::{Process, free_port};
use serde_json::Value;
use tempfile::TempDir;

use crate::job::{msgx, wait_for};

fn succeed(command: &mut Command) {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Starts process 0 and process 1 of a command, on fresh ports.
fn pair(folder: &Path, arguments: &[&str]) -> [Process; 2] {
    fs::write(folder.join("hosts"), format!("127.0.0.1:{}\n127.0.0.1:{}\n", free_port(), free_port())).unwrap();
    ["0", "1"].map(|index| {
        let mut command = msgx(folder);
        command.args(arguments).args([
            "--processes",
            "2",
            "--process",
            index,
            "--hostfile",
            "hosts",
            "--set",
            "msgx.http.listen=127.0.0.1:0",
        ]);
        Process::spawn(&mut command, &folder.join(format!("{index}.log"))).unwrap()
    })
}

/// The whole lines of a topic, as a consumer that drops repeats sees them.
fn consumed(path: &Path) -> Vec<String> {
    let (text, mut seen) = (fs::read_to_string(path).unwrap_or_default(), std::collections::HashSet::new());
    text.split_inclusive('\n').filter(|line| line.ends_with('\n') && seen.insert(*line)).map(str::to_owned).collect()
}

#[test]
fn two_processes_give_the_bytes_that_one_does() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    succeed(msgx(folder).args(["generate", "--flights", "60", "--out", "feed.jsonl"]));
    succeed(msgx(folder).args(["batch", "feed.jsonl", "--out", "one"]));
    pair(folder, &["batch", "feed.jsonl", "--out", "two", "--workers", "2"])
        .iter_mut()
        .for_each(|process| process.wait_for_success().unwrap());

    let topics = fs::read_dir(folder.join("one/topics"))
        .unwrap()
        .map(|file| Path::new("topics").join(file.unwrap().file_name()));
    for name in topics.chain(["flights.jsonl".into(), "messages.jsonl".into()]) {
        assert!(
            fs::read(folder.join("one").join(&name)).unwrap() == fs::read(folder.join("two").join(&name)).unwrap(),
            "{name:?} differs"
        );
    }
    assert!(consumed(&folder.join("two/topics/msg.jsonl")).len() > 3000);
}

#[test]
fn losing_either_process_stops_both_and_they_resume_from_the_store() {
    const MESSAGES: usize = 12_000;
    let folder = TempDir::new().unwrap();
    let (folder, topics) = (folder.path(), folder.path().join("msgx-data/topics"));
    succeed(msgx(folder).args(["generate", "--flights", "200", "--messages", &MESSAGES.to_string(), "--mailbox"]));
    let run = ["run", "--set", "msgx.pipeline.claim-batch=200"];
    for victim in [1, 0] {
        let (before, mut processes) = (consumed(&topics.join("msg.jsonl")).len(), pair(folder, &run));
        wait_for("more records", || (consumed(&topics.join("msg.jsonl")).len() > before).then_some(()));
        processes[victim].kill().unwrap();
        let status = wait_for("the other process to stop", || processes[1 - victim].exit_status().unwrap());
        assert!(!status.success(), "{}", processes[1 - victim].log_tail());
    }
    pair(folder, &[&run[..], &["--drain"]].concat()).iter_mut().for_each(|process| process.wait_for_success().unwrap());

    let messages =
        consumed(&topics.join("msg.jsonl")).into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
    let ids: Vec<_> = messages
        .filter(|message| message["part"] == 1)
        .map(|message| message["id"].as_u64().unwrap() as usize)
        .collect();
    assert_eq!(ids, (1..=MESSAGES).collect::<Vec<_>>());
    succeed(msgx(folder).args(["capture", "--out", "all.msgx"]));
    succeed(msgx(folder).args(["replay", "all.msgx", "--out", "again"]));
    for file in fs::read_dir(folder.join("again/topics")).unwrap().map(Result::unwrap) {
        assert!(consumed(&file.path()) == consumed(&topics.join(file.file_name())), "{file:?} differs");
    }
}
