//! Reads the inputs of a batch: XML files, folders of them, JSON Lines and exports of the mailbox table.
//!
//! A first pass notes each row's id, time and place, in 32 bytes a row. Rows are then read in id order from
//! where they lie, so neither the size of a file nor the order of its rows decides how much memory is needed.

mod cells;
mod clock;
mod dates;
mod document;
mod index;
mod line;
mod lines;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod window;

use std::path::PathBuf;

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use msgx_domain::row::{Payload, Row};
use msgx_domain::rules::Rules;
use msgx_domain::time::Micros;

use index::{Entry, Index, Unread};
use line::LineReader;
use source::{Format, Source};
use window::Window;

/// Finds the rows of all inputs. `-` is standard input, and `processed_value` the `STATUS` of a marked row.
/// `encoding` is that of tables and JSON Lines which have no byte order mark and are not in UTF-8.
///
/// Every fault of a file is reported here, except broken JSON inside or after a line's `xml`, which [`Rows`]
/// reports when it gets there. A bad message is no fault of its file: it becomes a dead letter later.
pub fn open(
    inputs: &[PathBuf],
    encoding: Option<&'static Encoding>,
    rules: &Rules,
    processed_value: &str,
) -> Result<Rows> {
    let mut index = Index::new(rules, processed_value);
    let mut sources = Vec::new();
    for input in inputs {
        for mut source in Source::all_in(input, encoding)? {
            index.source = sources.len().try_into()?;
            index_source(&mut source, &mut index)
                .with_context(|| format!("cannot read {}", source.place(index.offset)))?;
            sources.push(source);
        }
    }
    let (mut entries, unread) = index.sorted(&sources)?;
    clock::settle(&mut entries);
    Ok(Rows {
        sources,
        entries: entries.into_iter(),
        unread,
        window: None,
        lines: LineReader::default(),
        max_bytes: rules.max_message_bytes,
    })
}

fn index_source(source: &mut Source, index: &mut Index<'_>) -> Result<()> {
    index.offset = None;
    let file = source.open()?;
    match &mut source.format {
        Format::Document => document::index(file, index),
        Format::Lines => lines::index(&file, index),
        Format::Table(found) => table::index(file, index).map(|table| *found = Some(Box::new(table))),
    }
}

/// The rows of a batch in id order, each with its clock reading. Readings may repeat or go back.
pub struct Rows {
    sources: Vec<Source>,
    entries: std::vec::IntoIter<Entry>,
    unread: Unread,
    /// The one open file, and the number of its source.
    window: Option<(u32, Window)>,
    lines: LineReader,
    max_bytes: usize,
}

impl Rows {
    fn payload(&mut self, entry: &Entry) -> Result<Payload> {
        if let Some(payload) = self.unread.remove(&(entry.source, entry.offset)) {
            return Ok(payload);
        }
        let source = &mut self.sources[entry.source as usize];
        let window = match &mut self.window {
            Some((open, window)) if *open == entry.source => window,
            other => &mut other.insert((entry.source, Window::new(source.open()?))).1,
        };
        let bytes = window.read(entry.offset, entry.length as usize)?;
        let payload = match &mut source.format {
            Format::Document => Payload::Document(bytes.to_vec().into()),
            Format::Lines => Payload::Text(self.lines.message(bytes)?),
            Format::Table(table) => Payload::Text(table.as_mut().expect("the first pass found it").message(bytes)?),
        };
        let size = payload.bytes().len();
        Ok(if size > self.max_bytes { Payload::Oversized(size as u64) } else { payload })
    }
}

impl Iterator for Rows {
    type Item = Result<(Micros, Row)>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.entries.next()?;
        let row = self.payload(&entry).map(|payload| (entry.reading, Row::new(entry.id, payload)));
        Some(row.with_context(|| format!("cannot read {}", entry.place(&self.sources))))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.entries.size_hint()
    }
}

impl ExactSizeIterator for Rows {}
