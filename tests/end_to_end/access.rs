//! Tokens, TLS, other sites' pages, and what a reader must never see.

use std::net::TcpListener;
use std::sync::Arc;

use msgx_servers::Certificates;
use serde_json::json;
use tempfile::TempDir;

use crate::airport::{message, update};
use crate::job::{Job, msgx, wait_for};

const READER: &str = "reader-4f1c";
const OPERATOR: &str = "operator-9b2e";
const TOKENS: [(&str, &str); 2] = [("MSGX_HTTP_READER_TOKEN", READER), ("MSGX_HTTP_OPERATOR_TOKEN", OPERATOR)];

fn spawn(settings: &[&str], environment: &[(&str, &str)]) -> Job {
    Job::spawn(Arc::new(TempDir::new().unwrap()), settings, environment)
}

/// Every route that the document lists, as a method and a path that can be asked for.
fn routes(job: &Job) -> Vec<(String, String)> {
    let document = job.get("/api/v1/openapi.json").success();
    let routes = document["paths"].as_object().unwrap().iter().flat_map(|(path, operations)| {
        let path = path.replace("{id}", "1").replace("{type}", "VIPL").replace("{name}", "CHECKPOINT");
        operations.as_object().unwrap().keys().map(move |method| (method.to_uppercase(), path.clone()))
    });
    routes.collect()
}

#[test]
fn off_loopback_it_does_not_start_without_both_tokens() {
    let folder = TempDir::new().unwrap();
    for tokens in [&[][..], &TOKENS[..1], &TOKENS[1..]] {
        let mut run = msgx(folder.path());
        let ran =
            run.args(["run", "--drain", "--set", "msgx.http.listen=0.0.0.0:0"]).envs(tokens.to_vec()).output().unwrap();
        assert_eq!(ran.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&ran.stderr).contains("msgx.http.operator-token"));
    }
}

#[test]
fn a_stranger_cannot_read_and_a_reader_cannot_command() {
    let job = spawn(&[], &TOKENS).leading();
    for (method, path) in routes(&job) {
        let status =
            |token: &str| job.call(&method, &path, &[("authorization", &format!("Bearer {token}"))], "{}").status;
        let is_open = ["/health/live", "/health/ready", "/api/v1/openapi.json"].contains(&path.as_str());
        for stranger in ["", "wrong", &READER[..6], &format!("{OPERATOR}0")] {
            assert_eq!(status(stranger), if is_open { 200 } else { 401 }, "{method} {path}");
        }
        assert_eq!(job.call(&method, &path, &[], "{}").status, if is_open { 200 } else { 401 }, "{method} {path}");
        assert_ne!(status(READER), 401, "{method} {path}");
        assert_eq!(status(READER) == 403, method == "POST", "{method} {path}");
        assert!(![401, 403].contains(&status(OPERATOR)), "{method} {path}");
    }
}

#[test]
fn a_refusal_that_leaves_a_body_unread_says_that_the_connection_ends() {
    let job = spawn(&[], &TOKENS).leading();
    assert_eq!(job.call("POST", "/api/v1/pause", &[], "{}").headers["connection"], "close");
    assert!(!job.call("GET", "/api/v1/flights", &[], "").headers.contains_key("connection"));
}

#[test]
fn one_token_alone_never_lets_a_stranger_command() {
    for token in TOKENS {
        let job = spawn(&[], &[token]).leading();
        assert!([401, 403].contains(&job.post("/api/v1/pause", &json!({})).status), "{token:?}");
    }
}

#[test]
fn a_page_from_another_origin_or_host_name_can_neither_read_nor_command() {
    let job = Job::start(&["msgx.http.allowed-hosts=msgx.example"]);
    let foreign: [&[(&str, &str)]; 8] = [
        &[("origin", "http://other.example")],
        &[("origin", "null")],
        &[("origin", "http://127.0.0.1:1")],
        &[("sec-fetch-site", "cross-site")],
        &[("sec-fetch-site", "same-site")],
        &[("host", "other.example")],
        &[("host", "localhost.other.example")],
        &[("host", "other.example"), ("origin", "http://other.example"), ("sec-fetch-site", "same-origin")],
    ];
    for (method, path) in routes(&job) {
        for headers in foreign {
            let reply = job.call(&method, &path, headers, "{}");
            assert_eq!(reply.status, 403, "{method} {path} {headers:?}");
            assert!(!reply.headers.contains_key("access-control-allow-origin"));
        }
    }
    let own: [&[(&str, &str)]; 3] = [
        &[("origin", &job.url), ("sec-fetch-site", "same-origin")],
        &[("host", "localhost:8080"), ("origin", "http://localhost:8080")],
        &[("host", "MSGX.example"), ("origin", "https://msgx.example")],
    ];
    for headers in own {
        assert_eq!(job.call("POST", "/api/v1/resume", headers, "").status, 200, "{headers:?}");
    }
}

#[test]
fn markup_is_served_only_as_json_that_no_browser_will_run() {
    let job = Job::start(&[]).with_morning(2);
    job.apply(update(101, "REMC", "&lt;b&gt;late&lt;/b&gt;"));
    for path in ["/api/v1/board", "/api/v1/flights/%3Cb%3Elate", "/api/v1/flights?%3Cb%3Elate=1"] {
        let reply = job.get(path);
        assert!(reply.text.contains("<b>late"), "{}", reply.text);
        assert_eq!(reply.headers["content-type"], "application/json");
        assert_eq!(reply.headers["x-content-type-options"], "nosniff");
        assert!(reply.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
    }
}

const NAME: &str = "Synthetica";

/// A `VIPL` message with one record, which claims to have `count`.
fn person(count: u32, name: &str) -> String {
    message("VIPL", "ADD", &format!("<RECS>{count}</RECS><VIPL><VPCD>V1</VPCD><VPNM>{name}</VPNM></VIPL>"))
}

/// Asks every route as a reader, and for the first two messages. Then stops the job and reads its log.
fn assert_hidden(mut job: Job, hidden: &[&str]) {
    job.token = Some(READER.into());
    let paths = routes(&job).into_iter().filter(|(method, _)| method == "GET").map(|(_, path)| path);
    let answers: Vec<_> = paths.chain(["/api/v1/messages/2".into()]).map(|path| job.get(&path).text).collect();
    job.stop();
    for text in answers.into_iter().chain([job.log()]) {
        hidden.iter().for_each(|hidden| assert!(!text.contains(hidden), "{hidden} is in {text}"));
    }
}

#[test]
fn personal_data_and_secrets_reach_no_reader_log_or_metric() {
    const PASSWORD: &str = "redis-77d0";
    // A Redis that hangs up, so that an outage is reported too.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let redis = format!("redis://:{PASSWORD}@{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let mut job = spawn(&[], &[TOKENS[0], TOKENS[1], ("MSGX_REDIS_URI", &redis)]).leading();
    job.token = Some(OPERATOR.into());
    assert_eq!(job.apply(person(1, NAME))["status"], "SUCCEEDED");
    assert_eq!(job.apply(person(2, NAME))["status"], "DEAD");
    assert!(job.get("/api/v1/messages/2").text.contains(NAME));
    assert!(job.get("/api/v1/reference/VIPL?personal=true").text.contains(NAME));
    assert!(!job.get("/api/v1/reference/VIPL").text.contains(NAME));
    wait_for("the outage of Redis", || job.get("/health").text.contains("redis_unavailable").then_some(()));

    job.token = Some(READER.into());
    assert_eq!(job.column("reference/VIPL", "fields"), [json!({ "VPCD": "V1" })]);
    assert_eq!(job.get("/api/v1/reference/VIPL?personal=true").status, 403);
    assert_hidden(job, &[NAME, PASSWORD, READER, OPERATOR]);
}

#[test]
fn the_error_of_an_ill_formed_message_quotes_no_personal_data() {
    let mut job = spawn(&[], &TOKENS).leading();
    job.token = Some(OPERATOR.into());
    for name in [format!("A &{NAME};"), format!("<{NAME}>")] {
        assert_eq!(job.apply(person(1, &name))["status"], "DEAD");
    }
    assert_hidden(job, &[NAME]);
}

#[test]
fn commands_reach_a_job_over_tls_only_with_its_authority_and_a_token() {
    let Certificates { ca, wrong_ca, certificate, key, .. } = &Certificates::new().unwrap();
    let tls = [
        format!("msgx.http.tls-certificate={}", certificate.display()),
        format!("msgx.http.tls-key={}", key.display()),
    ];
    let job = spawn(&[&tls[0], &tls[1]], &TOKENS);
    assert!(job.url.starts_with("https://"));
    let status = |ca, tokens: &[(&str, &str)]| {
        msgx(job.folder.path())
            .args(["status", "--url", &job.url, "--ca-file"])
            .arg(ca)
            .envs(tokens.to_vec())
            .output()
            .unwrap()
    };
    assert!(String::from_utf8_lossy(&status(ca, &TOKENS[..1]).stdout).contains("mailbox.db"));
    assert!(String::from_utf8_lossy(&status(ca, &[]).stderr).contains("MSGX_HTTP_OPERATOR_TOKEN"));
    assert!(String::from_utf8_lossy(&status(wrong_ca, &TOKENS).stderr).contains("certificate"));
}
