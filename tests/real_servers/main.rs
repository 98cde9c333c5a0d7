//! Tests against real servers. `tests/services` runs them, and `tests/install-servers` installs the servers.

mod adapters;
mod fixture;
mod mailbox_schema;
mod whole_job;
