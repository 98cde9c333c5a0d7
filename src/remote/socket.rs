//! A TCP connection with timeouts, and TLS if asked.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Result, anyhow};

use crate::config::Tls;

/// A connection, encrypted or not.
pub trait Socket: Read + Write + Send {}
impl<S: Read + Write + Send> Socket for S {}

/// Connects to `host:port`. The connection, and each later read and write, may take `timeout`.
pub fn connect(address: &str, timeout: Duration, tls: Option<&Tls>) -> Result<Box<dyn Socket>> {
    let mut attempt = Err(anyhow!("{address} has no IP address"));
    for each in address.to_socket_addrs()? {
        attempt = attempt.or_else(|_| Ok(TcpStream::connect_timeout(&each, timeout)?));
    }
    let stream = attempt?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))?;
    let Some(tls) = tls else { return Ok(Box::new(stream)) };
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    let encrypted = tls.connector()?.connect(host, stream);
    Ok(Box::new(encrypted.map_err(|error| anyhow!("TLS failed: {error}; check the certificate and tls.ca-file"))?))
}
