//! JSON Lines: `{"id": 7, "received": "2026-04-13T07:00:00Z", "xml": "<MSG>…"}`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::panic::resume_unwind;
use std::thread;

use anyhow::{Result, ensure};
use memchr::memchr;
use msgx_domain::row::Payload;

use super::index::{Found, Index};
use super::line::{Line, LineReader, Reach, SHAPE, unpadded};

const BUFFER_BYTES: usize = 256 << 10;
/// The longest string that is kept of a line that is too long to hold.
const KEPT_STRING_BYTES: usize = 256;

/// A smaller part is not worth a thread.
const PART_BYTES: u64 = 4 << 20;

/// Nothing else can begin until this is done, so each core takes a part of the file.
pub(super) fn index(file: &File, index: &mut Index<'_>) -> Result<()> {
    let cores = thread::available_parallelism().map_or(1, usize::from) as u64;
    index_in_parts(file, file.metadata()?.len().div_ceil(cores).max(PART_BYTES), index)
}

pub(super) fn index_in_parts(file: &File, share: u64, index: &mut Index<'_>) -> Result<()> {
    let size = file.metadata()?.len();
    thread::scope(|scope| {
        let later = (share..size).step_by(share as usize).map(|start| {
            let mut part = index.for_later_part();
            scope.spawn(move || (index_part(file, start..start + share, &mut part), part))
        });
        let later: Vec<_> = later.collect();
        index_part(file, 0..share, index)?;
        later.into_iter().try_for_each(|thread| {
            let (result, part) = thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            index.append(part);
            result
        })
    })
}

/// A file from an offset on, which several threads can read at once.
struct Tail<'a>(&'a File, u64);

impl Read for Tail<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|count| self.1 += *count as u64)
    }
}

/// Indexes the lines that begin at these offsets.
fn index_part(file: &File, part: Range<u64>, index: &mut Index<'_>) -> Result<()> {
    let mut offset = part.start.saturating_sub(1);
    let mut input = BufReader::with_capacity(BUFFER_BYTES, Tail(file, offset));
    if part.start > 0 {
        offset += input.skip_until(b'\n')? as u64;
    }
    let (mut reader, mut line) = (LineReader::default(), Vec::new());
    while offset < part.end {
        index.offset = Some(offset);
        let buffered = input.fill_buf()?;
        if buffered.is_empty() {
            return Ok(());
        }
        ensure!(
            offset > 0 || !unpadded(buffered).starts_with(b"["),
            "it is a JSON array, and {SHAPE}; jq -c '.[]' converts it"
        );
        if let Some(end) = memchr(b'\n', buffered) {
            add(&buffered[..=end], &mut reader, index)?;
            input.consume(end + 1);
            offset += end as u64 + 1;
            continue;
        }
        line.clear();
        (&mut input).take(BUFFER_BYTES as u64).read_until(b'\n', &mut line)?;
        if line.len() == BUFFER_BYTES && !line.ends_with(b"\n") {
            let Abridged { text, length, longest_string } = Abridged::read(line.as_slice().chain(&mut input))?;
            let outline = reader.read(&text, Reach::Whole)?;
            if longest_string > index.rules.max_message_bytes as u64 {
                let found = Found { oversized: Some(longest_string), ..outline.found };
                index.add(found, || Ok(Payload::Oversized(longest_string)))?;
                offset += length;
                continue;
            }
            line.resize(index.loadable(length)? as usize, 0);
            file.read_exact_at(&mut line, offset)?;
        }
        add(&line, &mut reader, index)?;
        offset += line.len() as u64;
    }
    Ok(())
}

fn add(text: &[u8], reader: &mut LineReader, index: &mut Index<'_>) -> Result<()> {
    if unpadded(text).is_empty() {
        return Ok(());
    }
    let Line { found, xml } = reader.read(text, Reach::Head)?;
    index.add(found, || xml.map_or_else(|| reader.message(text), Ok).map(Payload::Text))
}

/// A line of any length, with its long strings emptied.
struct Abridged {
    text: Vec<u8>,
    length: u64,
    /// In bytes, once unescaped.
    longest_string: u64,
}

impl Abridged {
    fn read(line: impl BufRead) -> Result<Self> {
        let mut abridged = Self { text: Vec::new(), length: 0, longest_string: 0 };
        let mut string: Option<OpenString> = None;
        for byte in line.bytes() {
            let byte = byte?;
            abridged.length += 1;
            match &mut string {
                _ if byte == b'\n' => break,
                Some(open) if byte == b'"' && open.escape.is_empty() => {
                    abridged.longest_string = abridged.longest_string.max(open.size);
                    if open.size > KEPT_STRING_BYTES as u64 {
                        abridged.text.truncate(open.start);
                    }
                    string = None;
                }
                Some(open) => {
                    open.count(byte);
                    if open.size > KEPT_STRING_BYTES as u64 {
                        continue;
                    }
                }
                None if byte == b'"' => {
                    string = Some(OpenString { start: abridged.text.len() + 1, size: 0, escape: Vec::new() });
                }
                None => {}
            }
            abridged.text.push(byte);
            ensure!(abridged.text.len() < BUFFER_BYTES, "the line holds more than one row; {SHAPE}");
        }
        Ok(abridged)
    }
}

struct OpenString {
    start: usize,
    size: u64,
    /// The escape that has begun and not ended.
    escape: Vec<u8>,
}

impl OpenString {
    fn count(&mut self, byte: u8) {
        self.escape.push(byte);
        self.size += match self.escape[..] {
            [b'\\', b'u', b'0', b'0', b'0'..=b'7', _] => 1,
            // Each half of a surrogate pair stands for two of its four bytes.
            [b'\\', b'u', b'0', b'0'..=b'7', _, _] | [b'\\', b'u', b'd' | b'D', b'8'..=b'f', _, _] => 2,
            [b'\\', b'u', _, _, _, _] => 3,
            [b'\\'] | [b'\\', b'u', ..] => return,
            _ => 1,
        };
        self.escape.clear();
    }
}
