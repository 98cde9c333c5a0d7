//! Splits delimited text into cells, holding no more of a cell than a message may take.

use std::io::{self, BufRead};

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

/// One value of a record.
#[derive(Default)]
pub(super) struct Cell {
    /// Its text, cut off soon after the limit.
    pub text: Vec<u8>,
    /// The size of its whole text.
    pub size: u64,
    /// Whether the last byte was a backslash that begins an escape.
    escaping: bool,
}

impl Cell {
    fn extend(&mut self, piece: &[u8], max_bytes: usize) {
        self.size += piece.len() as u64;
        if self.text.len() <= max_bytes {
            self.text.extend_from_slice(piece);
        }
    }

    /// Undoes the escapes of `mysql --batch`. Any other backslash stays.
    fn extend_unescaped(&mut self, mut piece: &[u8], max_bytes: usize) {
        while let [first, rest @ ..] = piece {
            if std::mem::take(&mut self.escaping) {
                match first {
                    b'n' => self.extend(b"\n", max_bytes),
                    b't' => self.extend(b"\t", max_bytes),
                    b'r' => self.extend(b"\r", max_bytes),
                    b'0' => self.extend(b"\0", max_bytes),
                    b'\\' => self.extend(b"\\", max_bytes),
                    other => self.extend(&[b'\\', *other], max_bytes),
                }
                piece = rest;
            } else {
                let backslash = memchr::memchr(b'\\', piece);
                self.extend(&piece[..backslash.unwrap_or(piece.len())], max_bytes);
                self.escaping = backslash.is_some();
                piece = backslash.map_or(&[], |at| &piece[at + 1..]);
            }
        }
    }
}

/// Reads the cells of one file.
pub(super) struct Splitter {
    reader: Reader,
    /// Whether cells without quotes are escaped, as in the tab-separated output of `mysql --batch`.
    escaped: bool,
    max_bytes: usize,
    piece: Vec<u8>,
}

impl Splitter {
    /// `line_feeds` says that the file has them. A carriage return is then data among tabs, as `mysql` leaves it.
    pub fn new(delimiter: u8, line_feeds: bool, max_bytes: usize) -> Self {
        let escaped = delimiter == b'\t';
        let terminator = if escaped && line_feeds { Terminator::Any(b'\n') } else { Terminator::CRLF };
        let reader = ReaderBuilder::new().delimiter(delimiter).terminator(terminator).build();
        Self { reader, escaped, max_bytes, piece: vec![0; 8 << 10] }
    }

    /// Forgets the last record, so that the next may come from anywhere.
    pub fn restart(&mut self) {
        self.reader.reset();
    }

    /// Reads the next cell. Returns how many bytes it took, and whether it ends its record.
    pub fn read(&mut self, input: &mut impl BufRead, cell: &mut Cell) -> io::Result<(u64, bool)> {
        cell.text.clear();
        (cell.size, cell.escaping) = (0, false);
        let escaped = self.escaped && !input.fill_buf()?.starts_with(b"\"");
        let mut taken = 0;
        loop {
            let (result, read, written) = self.reader.read_field(input.fill_buf()?, &mut self.piece);
            input.consume(read);
            taken += read as u64;
            if escaped {
                cell.extend_unescaped(&self.piece[..written], self.max_bytes);
            } else {
                cell.extend(&self.piece[..written], self.max_bytes);
            }
            let ends_record = match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => continue,
                ReadFieldResult::Field { record_end } => record_end,
                ReadFieldResult::End => true,
            };
            return Ok((taken, ends_record));
        }
    }
}
