//! What must not happen in a browser: markup from a message, commands from a reader, anything from another origin.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use anyhow::Result;
use serde_json::json;

use super::Desk;

/// Short enough for an error text to quote it whole.
const MARKUP: &str = "<i id=x>y</i>";
const ESCAPED: &str = "&lt;i id=x&gt;y&lt;/i&gt;";

#[test]
fn markup_from_a_message_shows_as_text() -> Result<()> {
    let desk = Desk::with_morning(0)?;
    let flight = |id| {
        format!(
            "<FLTR><FLID>{id}</FLID><FLNO>{ESCAPED}</FLNO><MVIN>A</MVIN><SODT>13APR260730</SODT>\
             <REMC>remark {ESCAPED}</REMC><PSDT><PSST>{ESCAPED}</PSST><STST>13APR260730</STST>\
             <STET>13APR260830</STET></PSDT></FLTR>"
        )
    };
    desk.tell("SCHD", "ADFT", &format!("<RECS>2</RECS>{}{}", flight(1), flight(2)))?;
    desk.update(ESCAPED, "REMC", "markup in a flight id")?;
    desk.update("1", "ACTT", "13APR260730")?;
    desk.update("1", "ACTT", "13APR260930")?;
    desk.send(&format!("<MSG>{MARKUP}</MSG>"))?;

    let expect_text = |selector: &str| -> Result<()> {
        desk.browser.expect(selector, MARKUP)?;
        assert_eq!(desk.browser.run("return document.querySelectorAll('i, #x').length", &[])?, 0, "{selector}");
        Ok(())
    };
    let places = [
        ("arrivals?search=y", &["td.remark", "td a"][..]),
        ("arrivals?flight=1", &[".drawer h1", ".drawer dd", ".drawer .callout"]),
        (&format!("arrivals?flight={MARKUP}"), &[".drawer h1", ".drawer [role=alert]"]),
        ("stands?day=2026-04-13", &[".lane b", ".bar"]),
        ("alerts?type=resource_conflict", &[".entries a"]),
        ("alerts?type=dead_letter", &[".entries p"]),
        ("reviews", &[".entries h3"]),
        ("dead-letters", &[".entries code"]),
    ];
    for (page, selectors) in places {
        desk.visit(page)?;
        selectors.iter().copied().try_for_each(expect_text)?;
    }
    desk.browser.click(".entries li:nth-child(2) summary", "")?;
    expect_text(".entries pre")
}

#[test]
fn a_token_is_asked_for_and_a_reader_cannot_command() -> Result<()> {
    let desk = Desk::open("run", &[("MSGX_HTTP_READER_TOKEN", "to-read"), ("MSGX_HTTP_OPERATOR_TOKEN", "to-operate")])?;
    let browser = &desk.browser;
    desk.visit("pipeline")?;
    browser.click("main button", "Enter a token")?;
    browser.type_into("dialog [name=token]", "mistyped\n")?;
    browser.expect("dialog [role=alert]", "does not know that token")?;
    browser.clear("dialog [name=token]")?;
    browser.type_into("dialog [name=token]", "to-read\n")?;
    browser.expect("main button:disabled", "Pause intake")?;

    browser.click(".preferences button", "Token")?;
    browser.type_into("dialog [name=token]", "to-operate\n")?;
    browser.click("main button:enabled", "Pause intake")?;
    browser.click("dialog button", "Pause intake")?;
    browser.expect(".verdict", "Intake is paused")
}

/// Serves an empty page on loopback until the tests end, and returns its address.
fn another_site() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = format!("http://{}/", listener.local_addr()?);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            // A browser opens connections that it never uses, so each has a thread.
            std::thread::spawn(move || {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 9\r\n\r\nelsewhere")
            });
        }
    });
    Ok(address)
}

#[test]
fn a_page_from_another_origin_can_neither_read_nor_command() -> Result<()> {
    let desk = Desk::with_morning(0)?;
    // These commands need no preflight, so the browser does send them.
    let script = "const api = arguments[0];
        const send = (path, body) => fetch(api + path, { method: 'POST', mode: 'no-cors', body }).catch(() => {});
        return send('messages', '<MSG/>').then(() => send('pause'))
            .then(() => fetch(api + 'status')).then((answer) => answer.json()).then((it) => it.role, () => 'unread')";
    let attempt = || -> Result<_> {
        let read = desk.browser.run(script, &[desk.job.url("/api/v1/").into()])?;
        let is_posted = desk.job.get("/api/v1/messages/1")?["id"] == 1;
        Ok(json!([read, is_posted, desk.job.get("/api/v1/status")?["intake"]["paused"]]))
    };
    desk.browser.open(&another_site()?)?;
    desk.browser.expect("body", "elsewhere")?;
    assert_eq!(attempt()?, json!(["unread", false, false]));

    // Chromium takes any name under localhost for loopback, as a rebound name would be.
    desk.browser.open(&format!("http://elsewhere.localhost:{}/api/v1/status", desk.job.port))?;
    desk.browser.expect("body", "not known by that host name")?;

    desk.visit("pipeline")?;
    assert_eq!(attempt()?, json!(["leader", true, true]), "the same script works from the console's own origin");
    Ok(())
}
