//! Finished flights on a real OpenSearch.

use anyhow::Result;
use msgexchange::history::SearchHistory;
use msgx_servers::OpenSearch;
use serde_json::{Value, json};

use super::{flight, settings};

#[test]
fn each_flight_is_reported_as_written_or_not() -> Result<()> {
    let cluster = OpenSearch::start()?;
    let open = |more: &str| {
        anyhow::Ok(SearchHistory::open(&settings(&format!("msgx.history.url={} {more}", cluster.url()), &[])?).unwrap())
    };
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let count = |index: &str, query: &str| -> Result<Value> {
        agent.post(format!("{}/{index}/_refresh", cluster.url())).send_empty()?;
        let mut answer = agent.get(format!("{}/{index}/_count", cluster.url())).query("q", query).call()?;
        Ok(answer.body_mut().read_json::<Value>()?["count"].take())
    };
    let shapes = [
        json!({ "ALCD": "CA", "FLNO": "1501", "MVIN": "A", "REMC": "text", "SODT": "2026-04-13T07:00:00Z" }),
        json!({ "REMC": { "LANG": "zh", "text": "流量控制" }, "odd..name": [{ "a": "1" }] }),
    ];
    let flights: Vec<_> = (0..2500).map(|id| flight(id, "2026-04-13", 1, &shapes[id as usize % 2])).collect();

    // One element in two shapes, the same flights twice, and a FLID that comes back on another day.
    let mut history = open("")?;
    assert_eq!(history.write(&flights)?, [true; 2500]);
    assert_eq!(history.write(&[flights[0].clone(), flight(0, "2027-01-01", 1, &shapes[1])])?, [true; 2]);
    assert_eq!((count("msgx-flights", "*")?, count("msgx-flights", "flight_id:0")?), (2501.into(), 2.into()));
    assert_eq!(
        count("msgx-flights", "carrier:CA AND flight_number:1501 AND facts.SIBT:[2026-04-13 TO 2026-04-14]")?,
        1250
    );

    // A site's own index, whose mapping takes only one of the shapes.
    let strict =
        json!({ "mappings": { "properties": { "fields": { "properties": { "REMC": { "type": "keyword" } } } } } });
    agent.put(format!("{}/strict", cluster.url())).send_json(strict)?;
    assert_eq!(open("msgx.history.index=strict")?.write(&flights[..5])?, [true, false, true, false, true]);
    assert_eq!(count("strict", "*")?, 3);

    cluster.server.freeze()?;
    assert!(open("msgx.history.timeout=500ms")?.write(&flights[..1]).is_err());
    cluster.server.thaw()
}
