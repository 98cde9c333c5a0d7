//! The values in one line of JSON.

use std::borrow::Cow;
use std::fmt::Display;
use std::mem::take;

use anyhow::{Error, Result, anyhow, ensure};
use bytes::Bytes;
use jiter::{Jiter, JiterError};
use msgx_domain::blocks::Blocks;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::index::{Column, Found};

pub(super) const SHAPE: &str = r#"each line must be one object like {"id": 7, "xml": "<MSG>…"}"#;

/// A line without its byte order mark, which joined files have in their middle too, and its white space.
pub(super) fn unpadded(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// How much of a line to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// Only what precedes its `xml`, where that is enough to index it, so that the message is unescaped only once.
    Head,
    Whole,
}

#[derive(Default)]
pub(super) struct Line<'a> {
    pub found: Found<'a>,
    /// The message, if it was reached.
    pub xml: Option<Bytes>,
}

/// Reads lines, and keeps its buffers from one to the next.
#[derive(Default)]
pub(super) struct LineReader {
    unescaped: Vec<u8>,
    messages: Blocks,
}

impl LineReader {
    /// The message in a line.
    pub fn message(&mut self, text: &[u8]) -> Result<Bytes> {
        Ok(self.read(text, Reach::Whole)?.xml.unwrap_or_default())
    }

    pub fn read<'a>(&mut self, padded: &'a [u8], reach: Reach) -> Result<Line<'a>> {
        let text = unpadded(padded);
        let mut object = Object { text, start: 0, json: Jiter::with_tape(text, take(&mut self.unescaped)) };
        let (mut found, mut xml) = (Found { length: padded.len() as u64, ..Found::default() }, None);
        let (mut key, mut is_export) = (object.key(Jiter::next_object_bytes)?, false);
        while let Some((column, is_plain_xml)) = key {
            let is_indexed = !found.id.is_empty() && !found.received.is_empty() && text.ends_with(b"}");
            match column {
                Some(Column::Id) => found.id = object.bare_value()?,
                Some(Column::Received) => found.received = object.bare_value()?,
                Some(Column::Status) => found.status = object.bare_value()?,
                Some(Column::Xml) if reach == Reach::Head && is_plain_xml && is_indexed => break,
                Some(Column::Xml) => (xml, is_export) = (Some(object.string(&mut self.messages)?), !is_plain_xml),
                None => _ = object.bare_value()?,
            }
            key = object.key(Jiter::next_key_bytes)?;
        }
        if key.is_none() {
            object.json.finish().map_err(|error| fault(error.error_type, object.start + error.index + 1))?;
            ensure!(xml.is_some(), "there is no \"xml\"; {SHAPE}");
        }
        // Beside a plain `xml`, a `status` may be any program's own.
        if !is_export {
            found.status = b"";
        }
        self.unescaped = object.json.into_tape();
        Ok(Line { found, xml })
    }
}

fn fault(cause: impl Display, column: usize) -> Error {
    anyhow!("{:.100} at column {column}; {SHAPE}", cause.to_string())
}

/// A string as bytes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Unescaped<'a>(#[serde(borrow)] Cow<'a, [u8]>);

/// An object that is being read.
///
/// jiter unescapes twice as fast as serde_json, but takes only valid Unicode. A value that it refuses goes to
/// serde_json, so that a bad string costs at most its message and not the file.
struct Object<'a> {
    text: &'a [u8],
    /// Where in the text `json` began.
    start: usize,
    json: Jiter<'a>,
}

impl<'a> Object<'a> {
    fn position(&self) -> usize {
        self.start + self.json.current_index()
    }

    /// The column that the next key names, and whether the key is a plain `xml`.
    fn key(
        &mut self,
        next: impl for<'j> FnOnce(&'j mut Jiter<'a>) -> Result<Option<&'j [u8]>, JiterError>,
    ) -> Result<Option<(Option<Column>, bool)>> {
        let named = |key: &[u8]| Some((Column::named(key), key.eq_ignore_ascii_case(b"xml")));
        match next(&mut self.json).map_err(|error| fault(error.error_type, self.start + error.index + 1))? {
            Some(key) if key.contains(&b'\\') => {
                Ok(named(&serde_json::from_slice::<Unescaped<'_>>(&[b"\"", key, b"\""].concat())?.0))
            }
            key => Ok(key.and_then(named)),
        }
    }

    /// The next value as it is written, without any quotes.
    fn bare_value(&mut self) -> Result<&'a [u8]> {
        let start = self.position();
        if self.json.next_skip().is_err() {
            self.reread::<IgnoredAny>(start)?;
        }
        Ok(match self.text[start..self.position()].trim_ascii() {
            [b'"', quoted @ .., b'"'] => quoted,
            plain => plain,
        })
    }

    /// The next value, which is a string or null.
    fn string(&mut self, blocks: &mut Blocks) -> Result<Bytes> {
        let start = self.position();
        Ok(match self.json.next_str() {
            Ok(text) => blocks.keep(text.as_bytes()),
            Err(_) => self.reread::<Option<Unescaped<'_>>>(start)?.map_or_else(Bytes::new, |text| blocks.keep(&text.0)),
        })
    }

    fn reread<T: Deserialize<'a>>(&mut self, start: usize) -> Result<T> {
        let mut values = serde_json::Deserializer::from_slice(&self.text[start..]).into_iter();
        let value = values.next().ok_or_else(|| fault("the line ends too early", self.text.len()))?;
        let value = value.map_err(|error| {
            let text = error.to_string();
            fault(text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause), start + error.column())
        })?;
        self.start = start + values.byte_offset();
        self.json = Jiter::new(&self.text[self.start..]);
        Ok(value)
    }
}
