//! Redis.

use std::process::Command;

use anyhow::Result;
use redis::{Client, Connection, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo};

use crate::installed::program;
use crate::server::Folder;
use crate::{Certificates, Server, free_port};

/// A Redis server. As by default, it saves only now and then, so a kill loses the latest writes.
pub struct Redis {
    /// Kills, restarts and freezes it.
    pub server: Server,
    scheme: &'static str,
    client: Client,
}

impl Redis {
    /// Starts one that needs no password.
    pub fn start() -> Result<Self> {
        Self::start_with(None, None)
    }

    /// Starts one that asks for a password if given one, and speaks only TLS if given certificates.
    pub fn start_with(password: Option<&str>, tls: Option<&Certificates>) -> Result<Self> {
        let (folder, port) = (Folder::new("redis")?, free_port());
        let socket = folder.join("socket");
        let mut daemon = Command::new(program("redis-server", "redis")?);
        daemon.args(["--bind", "127.0.0.1", "--unixsocket"]).arg(&socket);
        match tls {
            None => daemon.args(["--port", &port.to_string()]),
            Some(certificates) => daemon
                .args(["--port", "0", "--tls-port", &port.to_string(), "--tls-auth-clients", "no"])
                .arg("--tls-cert-file")
                .arg(&certificates.certificate)
                .arg("--tls-key-file")
                .arg(&certificates.key),
        };
        let mut address = ConnectionAddr::Unix(socket).into_connection_info()?;
        if let Some(password) = password {
            daemon.args(["--requirepass", password]);
            address = address.set_redis_settings(RedisConnectionInfo::default().set_password(password));
        }
        let client = Client::open(address)?;
        let probe = client.clone();
        let is_ready = move || probe.get_connection().and_then(|mut each| redis::cmd("PING").exec(&mut each)).is_ok();
        let server = Server::start(folder, port, daemon, is_ready)?;
        Ok(Self { server, scheme: if tls.is_some() { "rediss" } else { "redis" }, client })
    }

    /// The URL, without the password.
    pub fn url(&self) -> String {
        format!("{}://127.0.0.1:{}", self.scheme, self.server.port())
    }

    /// A new connection over the Unix socket, logged in.
    pub fn connect(&self) -> Result<Connection> {
        Ok(self.client.get_connection()?)
    }
}
