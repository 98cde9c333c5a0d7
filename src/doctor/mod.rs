//! Checks that a job could run with some settings: connections, grants, tables and topics. It changes nothing.

mod finding;
mod kafka;
mod local;
mod mailbox;
mod optional;
mod server;
mod store;

pub use finding::{Finding, Verdict};

use crate::config::Settings;

/// Checks every server that the settings name, all at once, so that their timeouts do not add up.
pub fn examine(settings: &Settings) -> Vec<Finding> {
    let examinations: [fn(&Settings) -> Vec<Finding>; _] = [
        local::examine,
        mailbox::examine,
        store::examine,
        kafka::examine,
        optional::redis,
        optional::history,
        optional::eureka,
        optional::logstash,
    ];
    std::thread::scope(|scope| {
        let threads = examinations.map(|examine| scope.spawn(move || examine(settings)));
        threads.into_iter().flat_map(|thread| thread.join().expect("a check does not panic")).collect()
    })
}
