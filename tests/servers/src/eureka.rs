//! Netflix Eureka, as Spring Cloud packages it.

use anyhow::Result;

use crate::server::{Folder, answers_http};
use crate::{Server, free_port, java};

/// A Eureka server without peers. It keeps its registry in memory, so a restart empties it.
pub struct Eureka {
    /// Kills, restarts and freezes it.
    pub server: Server,
}

impl Eureka {
    /// Starts an empty registry.
    pub fn start() -> Result<Self> {
        let (folder, port) = (Folder::new("eureka")?, free_port());
        let mut daemon = java("eureka")?;
        daemon.args(["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]);
        daemon.arg(format!("-Djava.io.tmpdir={}", folder.path().display())).arg("msgx.Eureka");
        daemon.args(["--server.address=127.0.0.1", &format!("--server.port={port}")]);
        // Naming itself as the only peer keeps it from replicating to the default address.
        daemon.arg(format!("--eureka.client.service-url.defaultZone={}/", url(port)));
        daemon.args([
            "--eureka.instance.hostname=127.0.0.1",
            "--eureka.client.register-with-eureka=false",
            "--eureka.client.fetch-registry=false",
            // Otherwise a change shows only after 30 seconds.
            "--eureka.server.use-read-only-response-cache=false",
        ]);
        let applications = format!("{}/apps", url(port));
        Ok(Self { server: Server::start(folder, port, daemon, move || answers_http(&applications))? })
    }

    /// The service URL, which ends in `/eureka`.
    pub fn url(&self) -> String {
        url(self.server.port())
    }
}

fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}/eureka")
}
