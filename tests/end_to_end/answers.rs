//! What the API shows: filters, pages, outcomes and the backlog.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::airport::{NO_RETRIES, message, update};
use crate::job::{Job, wait_for};

#[test]
fn flights_are_filtered() {
    let job = Job::start(&[]).with_morning(2);
    let cases: [(&str, &[&str]); 9] = [
        ("day=2026-04-13&direction=&search=", &["101", "102", "103"]),
        ("day=2026-04-14", &[]),
        ("direction=A", &["101", "103"]),
        ("number=ca1502", &["102"]),
        ("number=CA15", &[]),
        ("search=ca15&direction=arrival", &["101"]),
        ("search=b-1002", &["103"]),
        ("resource=gate_G12", &["102"]),
        ("resource=stand_12", &[]),
    ];
    for (query, expected) in cases {
        assert_eq!(job.column(&format!("flights?{query}"), "flight_id"), expected, "{query}");
        assert_eq!(job.column(&format!("board?{query}"), "flight_id"), expected, "{query}");
    }
    for query in ["day=soon", "direction=up", "dya=2026-04-13", "limit=0", "after=x"] {
        assert_eq!(job.get(&format!("/api/v1/flights?{query}")).status, 400, "{query}");
    }
}

#[test]
fn a_board_is_in_the_order_of_published_times_and_shows_the_other_airports() {
    let job = Job::start(&[]).with_morning(2);
    let stops = "<ERUT RTNO=\"1\"><APCD>PEK</APCD></ERUT><ERUT RTNO=\"2\"><APCD>SYN</APCD><SCAT>13APR260730</SCAT>\
        <SCDT>13APR260840</SCDT></ERUT><ERUT RTNO=\"3\"><APCD>CAN</APCD></ERUT>";
    for flight in [101, 102] {
        job.apply(message("FLOP", "ERUT", &format!("<FLOP><FLID>{flight}</FLID>{stops}</FLOP>")));
    }
    let earlier = json!({ "fact": "SIBT", "value": "2026-04-13T06:00", "operator": "duty", "reason": "a test" });
    job.post("/api/v1/flights/103/overrides", &earlier).success();
    assert_eq!(job.column("board", "flight_id"), ["103", "101", "102"]);
    assert_eq!(job.column("board", "route"), [json!([]), json!(["PEK"]), json!(["CAN"])]);
}

#[test]
fn pages_add_up_to_the_whole_list() {
    let job = Job::start(&NO_RETRIES).with_trouble();
    for kind in ["SLST", "GLST"] {
        job.post("/api/v1/requests", &json!({ "type": kind })).success();
    }
    wait_for("both to be sent", || (job.column("requests", "status") == ["SENT", "SENT"]).then_some(()));
    for list in ["flights", "board", "allocations", "reference/SLST", "dead-letters", "alerts", "requests"] {
        let (whole, mut paged, mut after) = (job.items(list), Vec::new(), Value::from(""));
        while let Some(cursor) = after.as_str() {
            let page = job.get(&format!("/api/v1/{list}?limit=1&after={cursor}")).success();
            paged.push(page["items"][0].clone());
            after = page["next"].clone();
        }
        assert!(whole.len() > 1, "{list}");
        assert_eq!(paged, whole, "{list}");
    }
    assert_eq!(job.column("dead-letters?class=UNSUPPORTED", "id"), [9]);
}

#[test]
fn allocations_are_marked_while_they_conflict_and_show_on_each_day_that_they_touch() {
    let job = Job::start(&[]).with_morning(5);
    assert_eq!(job.column("allocations?day=2026-04-13&type=Stand", "conflict")[1..], [true, true]);
    assert_eq!(job.column("allocations?type=Gate", "conflict"), [false]);
    assert_eq!(job.column("conflicts?flight=103", "resource_id"), ["stand_012"]);
    assert_eq!(job.column("turnarounds?day=2026-04-13", "turnaround_id"), ["ta_101_102"]);
    let overnight = "<PSDT PSNO=\"1\"><PSST>014</PSST><STST>13APR260900</STST><STET>14APR260600</STET></PSDT>";
    job.apply(message("FLOP", "PSDT", &format!("<FLOP><FLID>103</FLID>{overnight}</FLOP>")));
    assert_eq!(job.column("allocations?day=2026-04-13&type=Stand", "conflict"), [false, false, false]);
    assert_eq!(job.column("allocations?day=2026-04-14", "flight_id"), ["103"]);
}

#[test]
fn messages_posted_at_once_each_get_their_own_id() {
    let job = Job::start(&[]);
    let post_some = |poster: u64| {
        (0..20).map(|turn| update(poster, "REMC", &turn.to_string())).map(|xml| (job.send(&xml), xml)).collect()
    };
    let posted: Vec<Vec<_>> = std::thread::scope(|scope| {
        let posters: Vec<_> = (1..=8).map(|poster| scope.spawn(move || post_some(poster))).collect();
        posters.into_iter().map(|poster| poster.join().unwrap()).collect()
    });
    assert_eq!(posted.concat().iter().map(|(id, _)| *id).collect::<BTreeSet<_>>(), (1..=160).collect());
    for (id, xml) in posted.concat() {
        assert_eq!(job.outcome(id)["text"], xml);
    }
}

#[test]
fn a_posted_document_is_read_in_its_own_encoding_and_within_the_limit() {
    let job = Job::start(&["msgx.pipeline.max-message-bytes=4096"]).with_morning(2);
    let utf16: Vec<_> =
        format!("\u{feff}{}", update(101, "REMC", "延误")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    job.apply(utf16);
    assert_eq!(job.get("/api/v1/flights/101").success()["fields"]["REMC"], "延误");
    for (body, status) in [(&b"<MSG>\xff</MSG>"[..], 422), (b" ", 422), (&[b'x'; 4097], 413)] {
        assert_eq!(job.call("POST", "/api/v1/messages", &[], body).status, status);
    }
    assert_eq!(job.get("/api/v1/messages/4").status, 404);
}

fn metric(job: &Job, name: &str) -> f64 {
    let text = job.get("/metrics").text;
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).expect(name).parse().unwrap()
}

#[test]
fn a_paused_job_shows_its_backlog_and_stays_ready() {
    let job = Job::start(&["msgx.pipeline.autostart=false", "msgx.health.backlog-cache-ttl-ms=0"]);
    wait_for("the seed", || (metric(&job, "msgx_pipeline_watermark_lag") == -1.0).then_some(()));
    assert_eq!(metric(&job, "msgx_pipeline_backlog_oldest_unprocessed_seconds"), -1.0);
    let id = job.send(update(1, "REMC", "waits"));
    assert_eq!(job.get(&format!("/api/v1/messages/{id}")).success()["status"], "PENDING");
    assert_eq!(metric(&job, "msgx_pipeline_backlog_unfinished"), 1.0);
    assert_eq!(metric(&job, "msgx_pipeline_watermark_lag"), 1.0);
    assert!(metric(&job, "msgx_pipeline_backlog_oldest_unprocessed_seconds") >= 0.0);
    let health = job.get("/health").success();
    assert_eq!([&health["status"], &health["problems"][0]["kind"]], ["DEGRADED", "intake_paused"]);
    assert_eq!(job.get("/health/ready").status, 200);

    job.post("/api/v1/resume", &json!({})).success();
    wait_for("the mark", || (metric(&job, "msgx_lane_delivered_total{target=\"marks\"}") == 1.0).then_some(()));
    for (name, value) in
        [("backlog_unfinished", 0.0), ("backfill_unmarked_terminal", 0.0), ("backfill_oldest_unmarked_seconds", -1.0)]
    {
        assert_eq!(metric(&job, &format!("msgx_pipeline_{name}")), value, "{name}");
    }
    assert_eq!(job.get("/health").success()["status"], "UP");
}

#[test]
fn health_and_metrics_share_one_reading_of_the_backlog() {
    let job = Job::start(&["msgx.pipeline.autostart=false", "msgx.health.backlog-cache-ttl-ms=3600000"]);
    wait_for("the seed", || (job.get("/health").success()["backlog"]["unfinished"] == 0.0).then_some(()));
    job.send(update(1, "REMC", "waits"));
    assert_eq!(metric(&job, "msgx_pipeline_backlog_unfinished"), 0.0);
}

#[test]
fn a_failed_head_shows_with_its_cause_and_can_be_retried_but_not_dismissed() {
    let job = Job::start(&[
        "msgx.pipeline.max-attempts=2",
        "msgx.pipeline.backoff-ms=600000",
        "msgx.pipeline.backoff-cap-ms=600000",
    ]);
    let (head, behind) = (job.send(update(1, "ZZZZ", "1")), job.send(update(1, "REMC", "waits")));
    let status = wait_for("both to wait", || {
        Some(job.get("/api/v1/status").success()).filter(|it| it["intake"]["waiting"] == 2)
    });
    assert_eq!(status["intake"]["head"]["id"], head);
    assert_eq!(status["intake"]["head"]["error_class"], "UNSUPPORTED");
    assert_eq!(job.get(&format!("/api/v1/messages/{head}")).success()["status"], "FAILED");
    assert_eq!(job.get(&format!("/api/v1/messages/{behind}")).success()["status"], "PENDING");
    assert_eq!(job.post("/api/v1/dismiss", &json!({ "ids": [head] })).status, 409);
    assert_eq!(job.post("/api/v1/requeue", &json!({ "ids": [head] })).success()["messages"], 1);
}

#[test]
fn a_swept_flight_is_still_found() {
    let job = Job::start(&["msgx.history.deleted-hours=0"]).with_morning(2);
    job.apply(message("FLOP", "FDEL", "<FLOP><FLID>103</FLID></FLOP>"));
    let before = job.get("/api/v1/flights/103").success();
    job.post("/api/v1/jobs/HISTORY_SWEEP", &json!({})).success();
    wait_for("the sweep", || (job.get("/api/v1/flights/103/overrides").status == 404).then_some(()));
    assert_eq!(job.get("/api/v1/flights/103").success(), before);
}
