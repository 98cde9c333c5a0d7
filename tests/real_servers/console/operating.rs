//! What a duty engineer does in the console.

use anyhow::Result;
use msgx_servers::wait_for;
use serde_json::json;

use super::{Desk, start};

#[test]
fn a_flight_changes_without_a_reload_and_without_disturbing_what_is_typed() -> Result<()> {
    let desk = Desk::with_morning(2)?;
    let browser = &desk.browser;
    desk.visit("arrivals")?;
    browser.expect("tbody tr", "MU5102")?;
    browser.type_into("input[type=search]", "ca15")?;
    browser.expect("main", "1 of 1")?;
    browser.run("window.row = document.querySelector('tbody tr')", &[])?;

    desk.update("101", "ESTT", "13APR260817")?;
    // The browser's own zone plays no part.
    browser.expect("tbody tr", "08:17")?;
    let after = browser.run("return [window.row.isConnected, document.activeElement.value]", &[])?;
    assert_eq!(after, json!([true, "ca15"]));

    browser.click("tbody a", "CA1501")?;
    browser.click(".drawer button", "Override a fact")?;
    browser.type_into("dialog [name=reason]", "half a thou")?;
    desk.update("101", "REMC", "Bags first")?;
    browser.expect(".history li", "Bags first")?;
    assert_eq!(browser.run("return document.activeElement.value", &[])?, "half a thou");
    Ok(())
}

#[test]
fn an_alert_leads_to_its_conflict_on_the_chart_until_it_ends() -> Result<()> {
    let desk = Desk::with_morning(5)?;
    let browser = &desk.browser;
    desk.visit("pipeline")?;
    browser.click(".verdict a", "1 conflict")?;
    browser.click(".entries a", "Stand 012")?;
    browser.expect(".conflicted .bar.bad", "CA1502")?;
    browser.click(".conflicted .bar.bad", "MU5102")?;
    browser.expect(".drawer .callout", "Stand 012 is double-booked by CA1502, MU5102")?;

    desk.send(include_str!("../../../examples/morning/06-stand-change.xml"))?;
    browser.expect("main button", "In conflict: 0")?;
    assert_eq!(browser.text(".bar.bad")?, "");
    Ok(())
}

#[test]
fn a_dead_letter_is_requeued_once_its_subtype_is_known_and_another_is_dismissed() -> Result<()> {
    let mut desk = Desk::with_morning(2)?;
    desk.update("101", "DEIC", "fluid")?;
    desk.update("101", "ESTT", "SOON")?;
    desk.visit("dead-letters")?;
    desk.browser.expect(".entries li", "MALFORMED")?;
    desk.browser.click(".entries summary", "The message")?;
    desk.browser.expect(".entries pre", "<DEIC>fluid</DEIC>")?;

    desk.job.process.terminate()?;
    desk.browser.expect("[role=alert]", "The job does not answer")?;
    desk.job = start(desk.folder.path(), desk.job.port, "run --set msgx.sis.subtypes.DEIC=text", &[])?;
    let browser = &desk.browser;
    browser.expect(".brand", "Healthy")?;
    browser.click(".entries button", "Requeue")?;
    wait_for("the letter to go", || Ok(!browser.text(".entries")?.contains("UNSUPPORTED")))?;
    assert_eq!(desk.flight(101)?["fields"]["DEIC"], "fluid");

    browser.click(".entries button", "Dismiss")?;
    browser.click("dialog button", "Dismiss")?;
    browser.expect(".empty", "No dead letters")
}

#[test]
fn a_fact_is_overridden_its_review_is_settled_and_an_override_is_lifted() -> Result<()> {
    let desk = Desk::with_morning(2)?;
    let browser = &desk.browser;
    desk.visit("arrivals?flight=101")?;
    browser.click(".drawer button", "Override a fact")?;
    browser.clear("dialog [name=value]")?;
    browser.type_into("dialog [name=value]", "R07")?;
    desk.sign("bridge out of order")?;
    browser.expect("tbody tr", "R07")?;
    browser.expect(".history li", "duty desk: bridge out of order")?;
    assert_eq!(desk.flight(101)?["facts"]["STND"], "R07");

    desk.update("101", "ACTT", "13APR260812")?;
    desk.update("101", "ACTT", "13APR260912")?;
    desk.visit("reviews")?;
    browser.click(".entries button", "Decide")?;
    browser.click("dialog option", "Publish 04-13 08:12")?;
    desk.sign("the tower's log")?;
    browser.expect(".empty", "Nothing to review")?;
    assert_eq!(desk.flight(101)?["facts"]["ALDT"], "2026-04-13T00:12:00Z");

    desk.visit("arrivals?flight=101")?;
    browser.click(".drawer button", "Lift")?;
    desk.sign("the log was wrong")?;
    browser.expect("#notice", "ALDT follows the AODB again")?;
    assert_eq!(desk.flight(101)?["facts"]["ALDT"], "2026-04-13T01:12:00Z");
    Ok(())
}

#[test]
fn intake_is_paused_a_schedule_is_requested_and_a_job_is_run() -> Result<()> {
    let desk = Desk::open("run", &[])?;
    let browser = &desk.browser;
    desk.visit("pipeline")?;
    browser.click("main button", "Pause intake")?;
    browser.click("dialog button", "Pause intake")?;
    browser.expect(".verdict", "Intake is paused")?;
    browser.click("main button", "Resume intake")?;
    browser.expect(".verdict", "The feed is healthy")?;

    browser.click("nav a", "Requests")?;
    browser.click("main button", "Request reference data")?;
    browser.type_into("dialog [name=type]", "NOPE\n")?;
    browser.expect("dialog [role=alert]", "is not a type")?;
    browser.click("dialog button", "Cancel")?;
    browser.click("main button", "Request a schedule")?;
    browser.click("dialog button", "Send")?;
    browser.expect("tbody tr", "Sent")?;

    browser.click(".preferences button", "中文")?;
    browser.click("nav a", "后台任务")?;
    browser.click(".entries button", "立即运行")?;
    browser.click("dialog button", "立即运行")?;
    browser.expect("tbody tr", "成功")
}
