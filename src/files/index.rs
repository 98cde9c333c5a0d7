//! What the first pass learns about each row, whatever the format of its file.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use msgx_domain::row::{Payload, is_for_us};
use msgx_domain::rules::Rules;
use msgx_domain::time::Micros;

use super::clock::{self, NO_READING};
use super::dates;
use super::source::Source;

/// The most that one byte of a message can take in a file: `\u003c`.
const ESCAPE_BYTES: u64 = 6;
/// Room for the other values of a row.
const BESIDE_BYTES: u64 = 1 << 20;

/// Stands for the id after that of the row before. Real ids are below 2^63.
const NEXT_ID: u64 = u64::MAX;

/// The payloads that the first pass settled, by source and offset.
pub(super) type Unread = BTreeMap<(u32, u64), Payload>;

/// A row's id, time and place.
pub(super) struct Entry {
    pub id: u64,
    pub reading: Micros,
    pub offset: u64,
    pub length: u32,
    pub source: u32,
}

impl Entry {
    pub fn place(&self, sources: &[Source]) -> String {
        sources[self.source as usize].place(Some(self.offset))
    }
}

/// A column of a table, or a key of a JSON line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Column {
    Id,
    Received,
    Xml,
    Status,
}

impl Column {
    /// Reads a name in any case, with or without the table's prefix, quotes and separators.
    pub fn named(name: &[u8]) -> Option<Self> {
        match name {
            b"id" => return Some(Self::Id),
            b"received" => return Some(Self::Received),
            b"xml" => return Some(Self::Xml),
            _ => {}
        }
        let letters: Vec<u8> =
            name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_uppercase).collect();
        match letters.strip_prefix(b"CMINMSGS").unwrap_or(&letters) {
            b"ID" => Some(Self::Id),
            b"DATERECEIVED" | b"RECEIVED" => Some(Self::Received),
            b"CLOBMSG" | b"XML" => Some(Self::Xml),
            b"STATUS" => Some(Self::Status),
            _ => None,
        }
    }
}

/// A row as a reader found it. A value that the row lacks is empty.
#[derive(Default)]
pub(super) struct Found<'a> {
    /// How many bytes of the file it takes.
    pub length: u64,
    pub id: &'a [u8],
    pub received: &'a [u8],
    pub status: &'a [u8],
    /// The message's size, if it is past the limit.
    pub oversized: Option<u64>,
}

/// The rows found so far.
pub(super) struct Index<'a> {
    pub rules: &'a Rules,
    processed_value: &'a str,
    /// The number of the source that is being read.
    pub source: u32,
    /// Where the row that is being read begins, so that any error can name its line.
    pub offset: Option<u64>,
    entries: Vec<Entry>,
    unread: Unread,
}

impl<'a> Index<'a> {
    pub fn new(rules: &'a Rules, processed_value: &'a str) -> Self {
        Self { rules, processed_value, source: 0, offset: None, entries: Vec::new(), unread: BTreeMap::new() }
    }

    /// An empty index for a later part of the current source.
    pub fn for_later_part(&self) -> Self {
        Self { source: self.source, ..Self::new(self.rules, self.processed_value) }
    }

    /// Goes on from where the index of the next part ended.
    pub fn append(&mut self, mut part: Self) {
        self.entries.append(&mut part.entries);
        self.unread.append(&mut part.unread);
        self.offset = part.offset;
    }

    /// Notes the row at the current offset. `message` is called only if the row's time depends on its `DTTM`.
    pub fn add(&mut self, found: Found<'_>, message: impl FnOnce() -> Result<Payload>) -> Result<()> {
        let (id, offset) = (given(found.id).map_or(Ok(NEXT_ID), parse_id)?, self.offset.unwrap_or_default());
        let sent = || message().map(|payload| clock::sent_at(&payload, self.rules));
        let reading = match given(found.received).filter(|text| !dates::is_zero(text)) {
            Some(text) => Some(dates::instant(text, &self.rules.calendar, sent)?),
            None => sent()?,
        };
        let withheld = given(found.status).filter(|status| !is_for_us(status, self.processed_value));
        let length = match withheld.map(Payload::withheld).or(found.oversized.map(Payload::Oversized)) {
            Some(payload) => {
                self.unread.insert((self.source, offset), payload);
                0
            }
            None => self.loadable(found.length)?,
        };
        let reading = reading.map_or(NO_READING, Micros::from);
        self.entries.push(Entry { id, reading, offset, length, source: self.source });
        Ok(())
    }

    /// The length of a row, unless no message within the limit can account for it.
    pub fn loadable(&self, length: u64) -> Result<u32> {
        let most = (self.rules.max_message_bytes as u64).saturating_mul(ESCAPE_BYTES).saturating_add(BESIDE_BYTES);
        u32::try_from(length).ok().filter(|_| length <= most).with_context(|| {
            format!("the row takes {length} bytes, far more than a message may; leave out its other values")
        })
    }

    /// The entries in the order in which they were found.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries in id order, and the payloads that need no reading.
    pub fn sorted(mut self, sources: &[Source]) -> Result<(Vec<Entry>, Unread)> {
        let mut previous = 0;
        for Entry { id, .. } in &mut self.entries {
            previous = if *id == NEXT_ID { previous + 1 } else { *id };
            *id = previous;
        }
        self.entries.sort_unstable_by_key(|entry| (entry.id, entry.source, entry.offset));
        if let Some([one, other]) = self.entries.array_windows().find(|[one, other]| one.id == other.id) {
            let (id, first, second) = (one.id, one.place(sources), other.place(sources));
            bail!("id {id} is at {first} and again at {second}; remove one of the rows or give it another id");
        }
        Ok((self.entries, self.unread))
    }
}

/// A value without its padding, unless it is one of the spellings of nothing.
pub(super) fn given(value: &[u8]) -> Option<&[u8]> {
    let value = value.trim_ascii();
    let nothing = ["", "NULL", "(NULL)", "<NULL>", "[NULL]", "\\N"];
    (!nothing.iter().any(|spelling| value.eq_ignore_ascii_case(spelling.as_bytes()))).then_some(value)
}

fn parse_id(text: &[u8]) -> Result<u64> {
    // Data frames write `7.0` when another row of the column has no id.
    let digits = text.strip_suffix(b".0").unwrap_or(text);
    let id = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i64>().ok()).unwrap_or(-1);
    ensure!(
        id >= 0,
        "the id is \"{:.40}\"; write it as a whole number in plain digits, below 2^63",
        String::from_utf8_lossy(text)
    );
    Ok(id.unsigned_abs())
}
