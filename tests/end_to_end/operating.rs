//! The commands that operate a running job, and `diff`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::airport::{NO_RETRIES, update};
use crate::job::{Job, example, msgx, wait_for};

/// The exit status and all that was printed. Arguments are separated by spaces.
fn run(folder: &Path, arguments: &str) -> (i32, String) {
    let ran = msgx(folder).env("USER", "duty").args(arguments.split(' ')).output().unwrap();
    (ran.status.code().unwrap(), String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap())
}

impl Job {
    fn attempt(&self, arguments: &str) -> (i32, String) {
        run(self.folder.path(), &format!("{arguments} --url {}", self.url))
    }

    /// What a command that succeeds prints.
    #[track_caller]
    fn command(&self, arguments: &str) -> String {
        let (status, printed) = self.attempt(arguments);
        assert_eq!(status, 0, "{arguments}: {printed}");
        printed
    }

    #[track_caller]
    fn command_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.command(&format!("{arguments} --json"))).unwrap()
    }

    fn fact(&self, name: &str) -> Value {
        self.get("/api/v1/flights/101").success()["facts"][name].clone()
    }
}

#[test]
fn status_says_first_what_is_in_use_and_then_what_is_wrong() {
    let job = Job::start(&[NO_RETRIES[0], NO_RETRIES[1], "msgx.history.history-store-enabled=false"]).with_trouble();
    job.command("pause");
    let printed = job.command("status");
    for (line, expected) in printed.lines().zip(["mailbox.db", "store.db", "topics"]) {
        assert!(line.contains(expected), "{printed}");
    }
    for expected in
        ["Intake is paused", "watermark 9", "dead letters 2", "no flight is ever removed", "aodb.flight.events"]
    {
        assert!(printed.contains(expected), "{printed}");
    }
    job.command("resume");
    assert_eq!(job.command_json("status")["problems"], json!([]));
    let by_settings = run(job.folder.path(), &format!("status --set msgx.http.listen={}", &job.url["http://".len()..]));
    assert_eq!(by_settings.0, 0, "{}", by_settings.1);
    for (what, expected) in
        [("alerts", "dead_letter"), ("conflicts", "stand_012"), ("reviews", "CA1501"), ("dead-deliveries", "None")]
    {
        assert!(job.command(&format!("list {what}")).contains(expected), "{what}");
    }
}

#[test]
fn a_job_that_is_not_there_is_said_to_be() {
    let mut job = Job::start(&[]);
    job.stop();
    let (status, printed) = job.attempt("status");
    assert!(status == 1 && printed.contains("no job answers"), "{printed}");
    assert_eq!(run(job.folder.path(), "status --url 127.0.0.1").0, 2);
}

#[test]
fn a_dead_letter_is_requeued_once_its_subtype_is_known_and_another_is_dismissed() {
    let mut old = Job::start(&NO_RETRIES).with_trouble();
    old.stop();
    let job = Job::spawn(old.folder.clone(), &["msgx.sis.subtypes.ZZZZ=text"], &[]).leading();
    assert!(job.command("list dead-letters").contains("ZZZZ"));
    assert_eq!(job.attempt("requeue").0, 2);
    assert_eq!(job.attempt("requeue 8").0, 1);
    assert_eq!(
        job.command_json("requeue --class unsupported --target schd"),
        json!({ "messages": 1, "deliveries": 0 })
    );
    assert_eq!(job.get("/api/v1/flights/101").success()["fields"]["ZZZZ"], "1");
    job.command("dismiss 8");
    assert_eq!(job.command_json("list dead-letters"), json!([]));
    assert_eq!(job.column("alerts", "alert_type"), ["resource_conflict"]);
}

#[test]
fn a_fact_is_overridden_hidden_and_lifted_and_a_review_is_settled() {
    let job = Job::start(&NO_RETRIES).with_trouble();
    assert!(job.command("override 101 stnd 014 --reason closed").contains("014"));
    assert_eq!(job.fact("STND"), "014");
    job.command("override 101 STND --hide --reason unsure");
    assert_eq!(job.fact("STND"), Value::Null);
    job.command("override 101 STND --lift --reason open");
    assert_eq!(job.fact("STND"), "012");
    for wrong in ["101 STND", "101 --lift", "101 STND 1 --lift", "101 STND 1 --publish 2", "101 ALDT noon"] {
        assert_eq!(job.attempt(&format!("override {wrong} --reason why")).0, 2, "{wrong}");
    }

    let review = job.command_json("list reviews")[0]["review_task_id"].as_str().unwrap().to_owned();
    job.command(&format!("override --review {review} --publish 2026-04-13T08:12:00.9 --reason tower"));
    assert_eq!(job.fact("ALDT"), "2026-04-13T00:12:00Z");
    assert!(job.items("reviews").is_empty());
    assert!(job.get("/api/v1/flights/101/history").text.contains("by duty: tower"));
}

#[test]
fn a_request_times_out_and_its_alert_is_dismissed() {
    let job = Job::start(&["msgx.request.timeout=50ms", "msgx.request.max-sends=1"]);
    assert!(job.command("request slst").contains("SLST"));
    let alert = wait_for("the alert", || job.items("alerts").pop());
    assert!(job.command("list requests").contains("TIMED_OUT"));
    job.command(&format!("dismiss --alert {}", alert["alert_id"].as_str().unwrap()));
    assert!(job.items("alerts").is_empty());
    for range in ["--day 2026-04-13", "--from 2026-04-13T00:00 --to 2026-04-13T23:59"] {
        assert_eq!(
            job.command_json(&format!("request SCHD {range}"))["subject"]["schedule"]["from"],
            "2026-04-12T16:00:00Z"
        );
    }
}

#[test]
fn a_job_is_run_and_waited_for() {
    let job = Job::start(&[]).with_morning(2);
    assert_eq!(job.command_json("job projection_rebuild --wait")["status"], "SUCCEEDED");
    assert!(job.command("list jobs").contains("PROJECTION_REBUILD"));
    assert!(job.get("/metrics").text.contains("msgx_job_failed{name=\"PROJECTION_REBUILD\"} 0.0"));
    assert_eq!(job.attempt("job ARCHIVE").0, 1);
}

#[test]
fn a_mailbox_that_started_over_is_reseeded_and_both_generations_can_be_named() {
    let mut old = Job::start(&[]).with_morning(2);
    old.stop();
    for file in
        ["mailbox.db", "mailbox.db-wal", "mailbox.db-shm"].map(|name| old.folder.path().join("msgx-data").join(name))
    {
        assert!(!file.exists() || fs::remove_file(file).is_ok());
    }
    let job = Job::spawn(old.folder.clone(), &[], &[]).leading();
    assert_eq!(job.send(update(101, "REMC", "anew")), 1);
    wait_for("intake to stop", || job.command("status").contains("ran backwards").then_some(()));
    job.command("reseed zero");
    assert_eq!(job.outcome(1)["subtype"], "REMC");
    assert_eq!(job.get("/api/v1/messages/0:1").success()["type"], "SLST");
    assert_eq!(job.command_json("status")["health"], "UP");
}

#[test]
fn diff_compares_folders_files_and_running_jobs_by_field() {
    let job = Job::start(&[]).with_morning(12);
    let folder = job.folder.path();
    assert!(
        msgx(folder).arg("batch").arg(example("morning")).args(["--out", "out"]).output().unwrap().status.success()
    );
    assert_eq!(run(folder, &format!("diff out {}", job.url)), (0, "The 3 flights are the same\n".into()));

    job.apply(update(102, "REMC", "\u{9b}2Jlate"));
    let (status, printed) = run(folder, &format!("diff out/flights.jsonl {}", job.url));
    assert!(status == 1 && printed.contains("fields.REMC") && printed.contains("\\u{9b}2Jlate"), "{printed}");
    assert_eq!(run(folder, &format!("diff out {} --ignore REMC", job.url)).0, 0);

    let lines = fs::read_to_string(folder.join("out/flights.jsonl")).unwrap();
    let edited = lines.lines().skip(1).map(|line| line.replace("\"GATE\":\"G12\"", "\"GATE\":\"G13\"") + "\r\n\r\n");
    fs::write(folder.join("edited.jsonl"), edited.collect::<String>()).unwrap();
    let report: Value = serde_json::from_str(&run(folder, "diff out edited.jsonl --json").1).unwrap();
    let expected = json!([
        { "flight_id": "101", "field": "flight", "a": "present", "b": null },
        { "flight_id": "102", "field": "fields.GTDT[0].GATE", "a": "G12", "b": "G13" },
    ]);
    assert_eq!(report["differences"], expected);
    for unusable in ["nowhere", "out/messages.jsonl"] {
        assert_eq!(run(folder, &format!("diff out {unusable}")).0, 2, "{unusable}");
    }
}

#[test]
fn completions_and_help_cover_the_commands() {
    let folder = tempfile::tempdir().unwrap();
    let (_, script) = run(folder.path(), "completions bash");
    for command in "status list requeue dismiss request override job pause resume reseed diff completions".split(' ') {
        assert!(script.contains(&format!("msgx,{command})")), "{command}");
        assert!(run(folder.path(), &format!("{command} --help")).1.contains("Example"), "{command}");
    }
}
