//! Synthetic messages, and a job that has one of everything to show.

use serde_json::Value;

use crate::job::{Job, example};

/// An unsupported message dies at its first attempt.
pub const NO_RETRIES: [&str; 2] = ["msgx.pipeline.max-attempts=1", "msgx.pipeline.backoff-ms="];

pub fn message(kind: &str, subtype: &str, body: &str) -> String {
    let meta =
        format!("<SNDR>AODB</SNDR><SEQN>99</SEQN><DTTM>20260413070000</DTTM><TYPE>{kind}</TYPE><STYP>{subtype}</STYP>");
    format!("<MSG><META>{meta}</META>{body}</MSG>")
}

/// Sets one field of a flight.
pub fn update(flight: u64, field: &str, value: &str) -> String {
    message("FLOP", field, &format!("<FLOP><FLID>{flight}</FLID><{field}>{value}</{field}></FLOP>"))
}

impl Job {
    /// Applies the first messages of `examples/morning`. The second has flights 101, 102 and 103.
    pub fn with_morning(self, messages: usize) -> Self {
        let mut files: Vec<_> = example("morning").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        for file in &files[..messages] {
            assert_eq!(self.apply(std::fs::read(file).unwrap())["status"], "SUCCEEDED");
        }
        self
    }

    /// Adds a conflict on stand 012, a review of 101's `ALDT`, and dead letters: 8 `MALFORMED` and 9 `EXHAUSTED`.
    /// The job needs [`NO_RETRIES`].
    pub fn with_trouble(self) -> Self {
        let job = self.with_morning(5);
        job.send(update(101, "ACTT", "13APR260812"));
        job.send(update(101, "ACTT", "13APR260912"));
        job.send("<MSG>");
        assert_eq!(job.apply(update(101, "ZZZZ", "1"))["id"], 9);
        job
    }

    /// The items of a list's first page. `path` is under `/api/v1/`.
    #[track_caller]
    pub fn items(&self, path: &str) -> Vec<Value> {
        self.get(&format!("/api/v1/{path}")).success()["items"].as_array().unwrap().clone()
    }

    /// One member of each of those items.
    #[track_caller]
    pub fn column(&self, path: &str, member: &str) -> Vec<Value> {
        self.items(path).iter().map(|item| item[member].clone()).collect()
    }
}
