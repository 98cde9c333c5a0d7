//! The ceiling for a batch: quick-xml's events over messages already in memory, on one core, with nothing kept.

use std::time::Instant;

use anyhow::{Result, ensure};
use quick_xml::Reader;
use quick_xml::events::Event;

use crate::feed::Feed;

/// Messages scanned a second.
pub fn rate(feed: &Feed) -> Result<f64> {
    let texts = feed.texts()?;
    let start = Instant::now();
    let whole = texts.iter().filter(|xml| is_whole(xml)).count();
    let seconds = start.elapsed().as_secs_f64();
    ensure!(whole * 10 >= texts.len() * 9, "only {whole} of {} messages were read to their end", texts.len());
    Ok(texts.len() as f64 / seconds)
}

fn is_whole(xml: &str) -> bool {
    let (mut reader, mut opened, mut closed) = (Reader::from_str(xml), 0, 0);
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) => opened += 1,
            Ok(Event::End(_)) => closed += 1,
            Ok(Event::Eof) => return opened > 0 && opened == closed,
            Ok(_) => {}
            Err(_) => return false,
        }
    }
}
