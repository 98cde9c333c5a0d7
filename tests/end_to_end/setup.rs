//! `config` and `schema`.

use std::fs;

use tempfile::TempDir;

use crate::command::{expect, json_of};
use crate::job::msgx;

#[test]
fn config_lays_the_environment_over_the_file_and_masks_secrets() {
    let folder = TempDir::new().unwrap();
    let file = "[msgx.pipeline]\nclaim-batch = 11\ndelivery-batch = 12\nbackfill-batch = 13\n";
    fs::write(folder.path().join("msgx.toml"), file).unwrap();
    let output = msgx(folder.path())
        .args("config --json --config msgx.toml --set msgx.pipeline.backfill-batch=33".split(' '))
        .envs([("MSGX_PIPELINE_DELIVERY_BATCH", "22"), ("MSGX_PIPELINE_BACKFILL_BATCH", "23")])
        .envs([("MSGX_REDIS_URI", "redis://127.0.0.1"), ("MSGX_REDIS_PASSWORD", "open-sesame")])
        .output()
        .unwrap();
    assert!(output.status.success() && !format!("{output:?}").contains("open-sesame"), "{output:?}");
    let settings: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let batches = ["claim", "delivery", "backfill"].map(|name| settings[format!("msgx.pipeline.{name}-batch")].clone());
    assert_eq!(batches, ["11", "22", "33"]);
    assert_ne!(settings["redis.password"], "");
    expect(&folder, "config", 0, "msgx.pipeline.claim-batch");
    expect(&folder, "config --set msgx.pipeline.claim-batch=many", 2, "msgx.pipeline.claim-batch");
    expect(&folder, "config --set msgx.nothing=1", 2, "msgx.nothing");
}

#[test]
fn config_reads_a_file_saved_on_windows() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("msgx.toml"), "\u{feff}[msgx.pipeline]\r\nclaim-batch = 11\r\n").unwrap();
    assert_eq!(json_of(&folder, "config --json --config msgx.toml")["msgx.pipeline.claim-batch"], "11");
}

#[test]
fn schema_prints_one_record_or_all() {
    let folder = TempDir::new().unwrap();
    let all = json_of(&folder, "schema");
    for name in ["msg", "schd", "flight", "reference", "outcome", "FlightImported"] {
        assert!(all[name]["properties"].is_object(), "{name}");
        assert_eq!(json_of(&folder, &format!("schema {}", name.to_lowercase())), all[name]);
    }
    expect(&folder, "schema nothing", 2, "FlightImported");
}
