//! The shell around the dataflow: commands, settings, servers and the threads that talk to them.

pub mod config;
pub mod eureka;
pub mod files;
pub mod folder;
pub mod generate;
pub mod history;
pub mod mailbox;
mod remote;
pub mod targets;
pub mod telemetry;
