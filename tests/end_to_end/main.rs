//! Runs the `msgx` binary as a user would, with the embedded mailbox and store. No server is needed.

mod airport;
mod job;

mod access;
mod answers;
mod conformance;
mod inspecting;
mod operating;
mod processes;
mod refusals;
mod serving;
