//! Registration with a real Eureka server.

use anyhow::Result;
use msgexchange::eureka::register;
use msgx_servers::{Eureka, free_port, wait_for};
use serde_json::Value;

use super::settings;

#[test]
fn the_job_is_up_while_it_runs_comes_back_when_forgotten_and_leaves() -> Result<()> {
    let eureka = Eureka::start()?;
    let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
    let port = free_port();
    let instance_url = format!("{}/apps/MSGEXCHANGEAPI/127.0.0.1:msgexchangeapi:{port}", eureka.url());
    let listed = || -> Result<Option<Value>> {
        let mut answer = agent.get(&instance_url).header("Accept", "application/json").call()?;
        Ok(if answer.status() == 404 { None } else { Some(answer.body_mut().read_json::<Value>()?["instance"].take()) })
    };
    let start = |more: &str| {
        let settings = settings(&format!("eureka.url={} eureka.renewal-interval=200ms {more}", eureka.url()), &[]);
        register(&settings.unwrap(), ([127, 0, 0, 1], port).into())
    };
    assert!(start("msgx.shadow=true").is_none() && start("msgx.register-eureka=false").is_none());

    let registration = start("");
    wait_for("the registration", || Ok(listed()?.is_some()))?;
    let instance = listed()?.unwrap();
    assert_eq!((&instance["status"], &instance["port"]["$"]), (&"UP".into(), &port.into()));
    let lease = |instance: &Value, name: &str| instance["leaseInfo"][name].as_u64();
    wait_for("a renewal", || {
        Ok(lease(&listed()?.unwrap(), "lastRenewalTimestamp") > lease(&instance, "lastRenewalTimestamp"))
    })?;
    assert_eq!(lease(&listed()?.unwrap(), "registrationTimestamp"), lease(&instance, "registrationTimestamp"));

    assert_eq!(agent.delete(&instance_url).call()?.status(), 200);
    wait_for("a new registration", || Ok(listed()?.is_some()))?;
    drop(registration);
    assert_eq!(listed()?, None);

    // A frozen registry holds up neither the start nor the exit.
    eureka.server.freeze()?;
    drop(start("").unwrap());
    eureka.server.thaw()
}
