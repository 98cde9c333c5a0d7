//! Runs the `msgx` binary as a user would, with the embedded mailbox and store. No server is needed.

mod job;

mod inspecting;
mod serving;
