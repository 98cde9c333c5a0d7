use std::io::{self, BufRead, BufReader, Read};
use std::net::TcpListener;

use serde_json::Value;
use tracing::dispatcher::with_default;

use super::*;

fn console_output(is_terminal: bool) -> String {
    let (mut reader, writer) = io::pipe().unwrap();
    let (dispatch, guard) = dispatch(&Settings::default(), writer, is_terminal);
    with_default(&dispatch, || {
        tracing::debug!("below the level");
        tracing::warn!(id = 7, remark = "a \"line\"\nbreak", "a dead letter");
    });
    drop(guard);
    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    assert_eq!(output.lines().count(), 1, "{output}");
    output
}

fn to_logstash(address: impl ToString) -> Settings {
    let mut settings = Settings::default();
    settings.msgx.log.logstash = Some(address.to_string());
    settings
}

#[test]
fn a_terminal_gets_text_and_anything_else_json() {
    let text = console_output(true);
    assert!(text.contains("a dead letter") && !text.starts_with('{'), "{text}");
    let line: Value = serde_json::from_str(&console_output(false)).unwrap();
    assert_eq!(
        (&line["level"], &line["id"], &line["remark"]),
        (&"WARN".into(), &7.into(), &"a \"line\"\nbreak".into())
    );
}

#[test]
fn logstash_gets_json_lines_once_it_is_up_and_again_after_it_hangs_up() {
    let address = format!("127.0.0.1:{}", msgx_servers::free_port());
    let (dispatch, _guard) = dispatch(&to_logstash(&address), io::sink(), true);
    with_default(&dispatch, || tracing::info!("before it is up"));
    let listener = TcpListener::bind(&address).unwrap();
    let first_line =
        |stream| -> Value { serde_json::from_str(&BufReader::new(stream).lines().next().unwrap().unwrap()).unwrap() };

    let line = first_line(listener.accept().unwrap().0);
    assert_eq!((&line["message"], &line["@version"]), (&"before it is up".into(), &"1".into()));
    line["@timestamp"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();

    let again = std::thread::spawn(move || first_line(listener.accept().unwrap().0));
    msgx_servers::wait_for("a new connection", || {
        with_default(&dispatch, || tracing::info!("later"));
        Ok(again.is_finished())
    })
    .unwrap();
    assert_eq!(again.join().unwrap()["message"], "later");
}

#[test]
fn destinations_that_read_nothing_hold_up_neither_work_nor_the_exit() {
    let (listener, (mut reader, writer)) = (TcpListener::bind("127.0.0.1:0").unwrap(), io::pipe().unwrap());
    let (dispatch, guard) = dispatch(&to_logstash(listener.local_addr().unwrap()), writer, false);
    let (padding, lines) = ("x".repeat(20_000), 1500);
    with_default(&dispatch, || (0..lines).for_each(|_| tracing::info!(padding)));
    drop(guard);

    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    assert!((1..lines / 2).contains(&output.lines().count()), "the queue is bounded");
    assert!(output.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "lines are dropped whole");
}
