//! Starting, standing by and stopping, as seen over HTTP.

use std::net::TcpListener;

use serde_json::json;

use crate::job::{Job, example, msgx};

#[test]
fn a_port_in_use_is_named_with_its_setting() {
    let (taken, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let address = taken.local_addr().unwrap();
    let ran = msgx(folder.path()).args(["run", "--set", &format!("msgx.http.listen={address}")]).output().unwrap();
    assert_eq!(ran.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&ran.stderr).contains(&format!("msgx.http.listen: cannot listen at {address}")));
}

#[test]
fn a_standby_is_live_but_shows_no_state_until_it_leads() {
    let mut leader = Job::start(&[]);
    leader.apply(std::fs::read(example("morning/02-day-plan.xml")).unwrap());
    let standby = Job::spawn(leader.folder.clone(), &[], &[]);
    assert_eq!(standby.get("/health/live").status, 200);
    assert_eq!(standby.get("/health/ready").status, 503);
    assert_eq!(standby.get("/api/v1/status").success()["role"], "standby");
    assert_eq!(standby.get("/api/v1/flights").status, 503);
    assert_eq!(standby.post("/api/v1/pause", &json!({})).status, 503);
    let metrics = standby.get("/metrics");
    assert_eq!(metrics.headers["content-type"], "text/plain; version=0.0.4; charset=utf-8");
    assert!(metrics.text.contains("msgx_pipeline_backlog_unfinished NaN\n"));

    assert!(leader.stop().success());
    let successor = standby.leading();
    assert_eq!(successor.get("/api/v1/board").success()["total"], 3);
    assert!(successor.get("/metrics").text.contains("msgx_pipeline_backlog_unfinished 0.0\n"));
}
