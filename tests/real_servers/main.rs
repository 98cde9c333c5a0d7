//! Tests against real servers. `tests/services` runs them, and `tests/install-servers` installs the servers.

mod adapters;
mod mailbox_schema;
