//! `msgx demo`, as a newcomer sees it.

use anyhow::Result;

use super::Desk;

#[test]
fn the_demo_shows_flights_a_conflict_a_review_a_dead_letter_and_a_hole_that_fills() -> Result<()> {
    let mut desk = Desk::open("demo --flights 100 --speed 120", &[])?;
    desk.job.wait_for_log(&format!("The console is at {}", desk.job.url("/")))?;
    let sights = [
        ("pipeline", ".verdict", "A hole in the mailbox's ids"),
        ("departures", "tbody tr", "Check-in"),
        ("stands", ".bar.bad", "ZZ902"),
        ("reviews", ".entries li", "ZZ901"),
        ("dead-letters", ".entries li", "MALFORMED"),
        ("pipeline", ".verdict", "The feed is healthy"),
    ];
    for (page, selector, text) in sights {
        desk.visit(page)?;
        desk.browser.expect(selector, text)?;
    }
    assert_eq!(desk.job.get("/api/v1/status")?["totals"]["holes_released"], 0, "its row came, so it was not given up");
    desk.job.stop()
}
