//! Connections to servers for which no driver sets up TLS and timeouts as the settings ask.

pub mod http;
pub mod socket;
