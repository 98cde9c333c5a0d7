//! A file that leaves only its newest bytes in the page cache.
//!
//! A batch writes gigabytes that it never reads. Each fresh page costs a virtual machine more than the copy into it,
//! and pushes out what other programs have cached. Pages that are given back are used again while they are warm.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZero;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use rustix::fs::{Advice, fadvise};

use crate::threads::spawn;

const STEP_BYTES: u64 = 8 << 20;
/// The first advice on a page starts writing it, and only one that comes after the write has ended drops it.
const ADVISED_BYTES: u64 = 8 * STEP_BYTES;

pub(super) struct Uncached {
    file: Arc<File>,
    written: u64,
    /// Takes the end of each step. A file of less than one step has no thread.
    adviser: Option<Sender<u64>>,
}

impl Uncached {
    /// The file must be empty.
    pub fn new(file: File) -> Self {
        Self { file: Arc::new(file), written: 0, adviser: None }
    }
}

impl Write for Uncached {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (count, steps) = (self.file.write(bytes)?, self.written / STEP_BYTES);
        self.written += count as u64;
        if self.written / STEP_BYTES > steps {
            let adviser = self.adviser.get_or_insert_with(|| start_adviser(self.file.clone()));
            let _ = adviser.send(self.written - self.written % STEP_BYTES);
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Advice waits for a disk that is busy, which the writer must not.
fn start_adviser(file: Arc<File>) -> Sender<u64> {
    let (sender, ends) = channel::<u64>();
    spawn("uncache", move || {
        for end in ends {
            let start = end.saturating_sub(ADVISED_BYTES);
            // A pipe refuses it, and has nothing to give back.
            let _ = fadvise(&file, start, NonZero::new(end - start), Advice::DontNeed);
        }
    });
    sender
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_in_the_file_after_its_pages_were_given_back() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let bytes: Vec<u8> = (0..=250).collect::<Vec<_>>().repeat(3 * STEP_BYTES as usize / 250);
        let mut file = Uncached::new(File::create(&path).unwrap());
        bytes.chunks(300_000).for_each(|chunk| file.write_all(chunk).unwrap());
        assert!(file.adviser.is_some());

        let shared = Arc::downgrade(&file.file);
        drop(file);
        while shared.strong_count() > 0 {
            std::thread::yield_now();
        }
        assert!(std::fs::read(&path).unwrap() == bytes);
    }
}
