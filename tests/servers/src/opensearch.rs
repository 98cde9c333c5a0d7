//! OpenSearch, as one node without its security plugin.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::installed::home;
use crate::server::{Folder, answers_http};
use crate::{Server, free_port};

const JVM_OPTIONS: &str = "\
-Xms512m
-Xmx512m
-XX:TieredStopAtLevel=1
-XX:-UsePerfData
-Djava.io.tmpdir=${OPENSEARCH_TMPDIR}
-javaagent:agent/opensearch-agent.jar
";

/// An OpenSearch server.
pub struct OpenSearch {
    /// Kills, restarts and freezes it.
    pub server: Server,
}

impl OpenSearch {
    /// Starts an empty server.
    pub fn start() -> Result<Self> {
        let prefix = home("opensearch")?;
        let installation = prefix.join("libexec/opensearch");
        let (folder, port) = (Folder::unprivileged("opensearch")?, free_port());
        let here = folder.path().display();
        // It writes a key store into its configuration folder, so it gets one of its own.
        fs::write(folder.join("opensearch.yml"), "")?;
        fs::write(folder.join("jvm.options"), JVM_OPTIONS)?;
        folder.copy_in(&installation.join("config/log4j2.properties"), "log4j2.properties")?;

        let mut daemon = Command::new(installation.join("bin/opensearch"));
        daemon.env("OPENSEARCH_JAVA_HOME", prefix.join("lib/jvm"));
        daemon.env("OPENSEARCH_PATH_CONF", folder.path()).env("OPENSEARCH_TMPDIR", folder.path());
        daemon.args(["-Ediscovery.type=single-node", "-Enetwork.host=127.0.0.1"]);
        daemon.arg("-Ecluster.routing.allocation.disk.threshold_enabled=false");
        daemon.args([format!("-Ehttp.port={port}"), format!("-Etransport.port={}", free_port())]);
        daemon.args([format!("-Epath.data={here}/data"), format!("-Epath.logs={here}/logs")]);
        let health = format!("http://127.0.0.1:{port}/_cluster/health?wait_for_status=yellow&timeout=1s");
        Ok(Self { server: Server::start(folder, port, daemon, move || answers_http(&health))? })
    }

    /// The base URL, without a final slash.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.server.port())
    }
}
