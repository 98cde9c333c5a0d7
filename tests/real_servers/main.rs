//! Tests against real servers. `tests/services` runs them, and `tests/install-servers` installs the servers.

mod adapters;
mod console;
mod fixture;
mod housekeeping;
mod mailbox_schema;
mod prometheus;
mod store;
mod whole_job;
