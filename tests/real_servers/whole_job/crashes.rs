//! The job is killed, and starts again from the store.

use anyhow::Result;

use crate::fixture::messages::feed;
use crate::fixture::site;

#[test]
fn a_drain_publishes_each_message_once_and_in_order() -> Result<()> {
    let site = site()?;
    site.mailbox.insert(&feed(2_000, true))?;
    site.drain()?;
    let audit = site.audit()?;
    assert!(audit.published.len() > 1_900 && !audit.dead.is_empty() && !audit.skipped.is_empty());
    assert_eq!((audit.repeats, audit.out_of_turn.len()), (0, 0));
    Ok(())
}
