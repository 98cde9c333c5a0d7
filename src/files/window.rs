//! Positioned reads that cost one system call for many rows, whichever way through the file they lead.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::{Result, ensure};

const BLOCK_BYTES: u64 = 256 << 10;
/// How far from the last read a row may lie and still suggest that its neighbours will be wanted.
const NEAR_BYTES: u64 = 4 << 10;

/// A file, and the part of it that was read last.
pub(super) struct Window {
    file: File,
    start: u64,
    bytes: Vec<u8>,
}

impl Window {
    pub fn new(file: File) -> Self {
        Self { file, start: 0, bytes: Vec::new() }
    }

    pub fn read(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        let (end, held_end) = (offset + length as u64, self.start + self.bytes.len() as u64);
        if offset < self.start || end > held_end {
            let (from, to) = if self.bytes.is_empty() || offset > held_end + NEAR_BYTES || end + NEAR_BYTES < self.start
            {
                (offset, end)
            } else if offset < self.start {
                (offset.saturating_sub(BLOCK_BYTES), end)
            } else {
                (offset, end + BLOCK_BYTES)
            };
            self.start = from;
            self.bytes.clear();
            self.bytes.reserve((to - from) as usize);
            self.file.seek(SeekFrom::Start(from))?;
            (&self.file).take(to - from).read_to_end(&mut self.bytes)?;
            ensure!(from + self.bytes.len() as u64 >= end, "the file shrank while it was read; run again on a copy");
        }
        Ok(&self.bytes[(offset - self.start) as usize..][..length])
    }
}
