//! A Logstash TCP input. It acknowledges nothing, so lines may be lost or repeated when a connection breaks.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::Tls;
use crate::remote::socket::{self, Socket};

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Logstash {
    address: String,
    tls: Option<Tls>,
    socket: Option<Box<dyn Socket>>,
}

impl Logstash {
    pub fn new(address: &str, tls: &Tls) -> Self {
        Self { address: address.to_owned(), tls: tls.enabled.then(|| tls.clone()), socket: None }
    }

    pub fn send(&mut self, lines: &[u8]) -> Result<()> {
        let connect = || socket::connect(&self.address, TIMEOUT, self.tls.as_ref()).context("check msgx.log.logstash");
        let mut socket = self.socket.take().map_or_else(connect, Ok)?;
        socket.write_all(lines)?;
        self.socket = Some(socket);
        Ok(())
    }
}
