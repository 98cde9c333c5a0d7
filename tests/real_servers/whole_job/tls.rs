//! Every connection encrypted, under a private authority.

use anyhow::Result;
use msgx_servers::{Certificates, Flavour, Kafka, Mailbox, Postgres, Redis, Servers};

use crate::fixture::messages::{ad_hoc, remark};
use crate::fixture::site_on;

const SERVERS: [&str; 4] = ["mailbox.shared-mysql", "datasources.default", "kafka", "redis"];

#[test]
fn the_job_works_over_tls_and_sasl_and_refuses_a_wrong_certificate_from_each_server() -> Result<()> {
    let certificates = Certificates::new()?;
    let mut site = site_on(Servers {
        mailbox: Mailbox::start_tls(Flavour::MySql, &certificates)?.into(),
        postgres: Postgres::start_tls(&certificates)?.into(),
        kafka: Kafka::start_tls(&certificates)?.into(),
        redis: Redis::start_with(None, Some(&certificates))?.into(),
    })?;
    let (right, wrong) = (certificates.ca.display(), certificates.wrong_ca.display());
    for server in SERVERS {
        site.set(&format!("{server}.tls.enabled=true {server}.tls.ca-file={right}"));
    }
    std::fs::write(site.folder().join("password"), Kafka::PASSWORD)?;
    let sasl = "kafka.producers.default.sasl";
    site.set(&format!("{sasl}-mechanism=SCRAM-SHA-256 {sasl}-username={} {sasl}-password-file=password", Kafka::USER));
    site.set(&format!("kafka.bootstrap.servers={} kafka.timeout=3s", site.servers.kafka.sasl_address()));
    site.mailbox.insert(&[ad_hoc(1, "")])?;
    site.drain()?;

    for (id, server) in (2..).zip(SERVERS) {
        site.mailbox.insert(&[remark(id)])?;
        site.set(&format!("{server}.tls.ca-file={wrong}"));
        let mut job = site.start()?;
        job.wait_for_log("certificate verify failed")?;
        let has_the_row = match server {
            "kafka" => site.records("msg")?.len() as u64 == id,
            "redis" => site.projection()?[&1].contains(&format!("\"REMC\":\"{id}\"")),
            _ => site.outcomes()?.len() as u64 == id,
        };
        assert!(!has_the_row && !job.process.log().contains(Kafka::PASSWORD), "{server}");
        job.process.kill()?;
        site.set(&format!("{server}.tls.ca-file={right}"));
        site.drain()?;
    }
    assert_eq!(site.audit()?.published, [1, 2, 3, 4, 5]);
    Ok(())
}
