//! Every route's answers, and the bodies that it takes, are as the OpenAPI document says.

use std::collections::BTreeSet;

use boon::{Compiler, Schemas};
use serde_json::{Value, json};

use crate::airport::{NO_RETRIES, message, update};
use crate::job::{Job, Reply, wait_for};

struct Checker<'a> {
    job: &'a Job,
    document: Value,
    compiler: Compiler,
    schemas: Schemas,
    /// The operations that have not succeeded yet.
    untried: BTreeSet<(String, String)>,
}

impl<'a> Checker<'a> {
    fn new(job: &'a Job) -> Self {
        let (document, mut compiler) = (job.get("/api/v1/openapi.json").success(), Compiler::new());
        compiler.enable_format_assertions();
        compiler.add_resource("urn:msgx:openapi", document.clone()).unwrap();
        let paths = document["paths"].as_object().unwrap().iter();
        let untried =
            paths.flat_map(|(path, it)| it.as_object().unwrap().keys().map(|method| (method.clone(), path.clone())));
        Self { job, untried: untried.collect(), document, compiler, schemas: Schemas::new() }
    }

    /// The document's path for a request's, and the pointer to its operation.
    fn operation(&self, method: &str, url: &str) -> (String, String) {
        let segments: Vec<_> = url.split('?').next().unwrap().split('/').collect();
        let fits = |path: &&String| {
            path.split('/').count() == segments.len()
                && path
                    .split('/')
                    .zip(&segments)
                    .all(|(declared, given)| declared.starts_with('{') || declared == *given)
        };
        let path = self.document["paths"].as_object().unwrap().keys().find(fits).expect(url);
        (path.clone(), format!("/paths/{}/{method}", path.replace('/', "~1")))
    }

    fn validate(&mut self, holder: &str, media_type: &str, value: &Value) -> Result<(), String> {
        let pointer = format!("{holder}/content/{}/schema", media_type.replace('/', "~1"));
        let location = format!("urn:msgx:openapi#{}", pointer.replace('{', "%7B").replace('}', "%7D"));
        let schema = self.compiler.compile(&location, &mut self.schemas).unwrap_or_else(|error| panic!("{error:#}"));
        self.schemas.validate(value, schema).map_err(|error| format!("{error:#}\n{value}"))
    }

    fn check(&mut self, method: &str, url: &str, reply: Reply, status: u16) -> Value {
        assert_eq!(reply.status, status, "{url}: {}", reply.text);
        let (path, operation) = self.operation(method, url);
        let response = if status < 300 { status.to_string() } else { "default".to_owned() };
        let media_type = reply.headers["content-type"].to_str().unwrap().split(';').next().unwrap();
        let body = if media_type == "application/json" { reply.json() } else { reply.text.as_str().into() };
        self.validate(&format!("{operation}/responses/{response}"), media_type, &body).unwrap();
        if status < 300 {
            self.untried.remove(&(method.to_owned(), path));
        }
        body
    }

    fn get(&mut self, url: &str, status: u16) -> Value {
        self.check("get", url, self.job.get(url), status)
    }

    /// The first item of a list, which must have one for its schema to be tried.
    fn first(&mut self, list: &str) -> Value {
        self.get(&format!("/api/v1/{list}"), 200)["items"].get(0).expect(list).clone()
    }

    fn post(&mut self, path: &str, body: Value, status: u16) -> Value {
        let url = format!("/api/v1/{path}");
        if body != json!({}) && status < 300 {
            let (_, operation) = self.operation("post", &url);
            self.validate(&format!("{operation}/requestBody"), "application/json", &body).unwrap();
        }
        self.check("post", &url, self.job.post(&url, &body), status)
    }
}

#[test]
fn every_route_conforms() {
    let quick = ["msgx.request.timeout=50ms", "msgx.request.max-sends=1"];
    let job = Job::start(&[&NO_RETRIES[..], &quick].concat()).with_trouble();
    let mut api = Checker::new(&job);
    let signed = |mut body: Value| {
        (body["operator"], body["reason"]) = ("duty".into(), "a test".into());
        body
    };

    api.post("flights/102/overrides", signed(json!({ "fact": "STND", "value": null })), 200);
    api.post("requests", json!({ "type": "SCHD", "day": "2026-04-13" }), 200);
    api.post("jobs/CHECKPOINT", json!({}), 202);
    wait_for("an interval", || job.items("latency").pop());
    let timed_out = wait_for("the request to time out", || job.items("alerts?type=request_timed_out").pop());
    for url in ["/health", "/health/live", "/health/ready", "/metrics"] {
        api.get(url, 200);
    }
    for path in
        "openapi.json status traffic flights/101 flights/101/history messages/1 messages/9 dead-deliveries".split(' ')
    {
        api.get(&format!("/api/v1/{path}"), 200);
    }
    let lists = "latency flights board days allocations conflicts turnarounds reference/SLST dead-letters alerts \
        requests jobs flights/102/overrides";
    lists.split(' ').for_each(|list| drop(api.first(list)));

    let review = api.first("reviews");
    api.post(&format!("reviews/{}/decision", review["review_task_id"].as_str().unwrap()), signed(json!({})), 200);
    api.post(&format!("alerts/{}/dismiss", timed_out["alert_id"].as_str().unwrap()), json!({}), 200);
    api.post("flights/102/overrides/lift", signed(json!({ "fact": "STND" })), 200);
    api.post("requeue", json!({ "classes": ["UNSUPPORTED"], "deliveries": [{ "target": "schd" }] }), 200);
    api.post("dismiss", json!({ "ids": [8, "0:8"] }), 200);
    api.post("pause", json!({}), 200);
    let posted = job.call("POST", "/api/v1/messages", &[], update(101, "REMC", "unread"));
    api.check("post", "/api/v1/messages", posted, 202);
    api.get("/api/v1/messages/10", 200);
    api.get("/health", 200);
    api.post("resume", json!({}), 200);
    job.apply(message("FLOP", "FDEL", "<FLOP><FLID>103</FLID></FLOP>"));
    api.get("/api/v1/flights/103", 200);
    api.post("reseed", json!({ "start": "max", "force": true }), 200);
    api.get("/api/v1/flights/7", 404);
    api.get("/api/v1/flights?limit=0", 400);
    api.post("requeue", json!({}), 422);
    assert_eq!(api.untried, BTreeSet::new());

    // The schemas can tell right from wrong.
    let (_, board) = api.operation("get", "/api/v1/board");
    let wrong = json!({ "items": [{ "flight_id": 101 }], "next": null, "total": 1 });
    assert!(api.validate(&format!("{board}/responses/200"), "application/json", &wrong).is_err());
}
