//! The shell around the dataflow: commands, settings, servers and the threads that talk to them.

pub mod config;
pub mod files;
pub mod folder;
pub mod generate;
pub mod mailbox;
pub mod targets;
