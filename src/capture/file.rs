//! The capture file.
//!
//! It is the magic bytes and then blocks: the version, a checkpoint, any number of frames, and an empty block that
//! ends it. A block is its length, that length's checksum, its bytes and their checksum, all numbers being 64-bit
//! little-endian. Each checksum is an XXH3 seeded with the one before, so blocks cannot be lost or reordered.

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use msgx_domain::snapshot::Snapshot;
use twox_hash::XxHash3_64;

use super::{Frame, unpack};

const MAGIC: &[u8; 8] = b"MSGXCAP\n";
const VERSION: u64 = 1;

/// Why a file cannot be replayed.
#[derive(Debug, thiserror::Error)]
pub enum CaptureError {
    /// It does not begin like a capture.
    #[error("it is not a capture, or its first bytes are damaged")]
    NotACapture,
    /// A newer msgx wrote it.
    #[error("it has version {0}, which is newer than this msgx can read ({VERSION}); upgrade msgx")]
    Newer(u64),
    /// A checksum fails.
    #[error("it is damaged in the block at byte {0}")]
    Damaged(u64),
    /// Its end is missing.
    #[error("it is cut short, in the block at byte {0}")]
    CutShort(u64),
    /// It cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Writes a capture.
pub struct CaptureWriter<W> {
    out: W,
    checksum: u64,
}

impl CaptureWriter<BufWriter<File>> {
    /// Creates a file that only its owner can read, since raw messages may hold personal data.
    pub fn create(path: &Path, checkpoint: &[u8]) -> Result<Self> {
        let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
        let private = |file: File| {
            // The mode above is only for a new file. A device or a pipe is not ours to change.
            if file.metadata()?.is_file() {
                file.set_permissions(Permissions::from_mode(0o600))?;
            }
            Ok(file)
        };
        file.and_then(private)
            .and_then(|file| Self::new(BufWriter::new(file), checkpoint))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

impl<W: Write> CaptureWriter<W> {
    /// Begins a capture that starts from a packed [`Snapshot`].
    pub fn new(out: W, checkpoint: &[u8]) -> io::Result<Self> {
        Self::with_version(out, VERSION, checkpoint)
    }

    fn with_version(mut out: W, version: u64, checkpoint: &[u8]) -> io::Result<Self> {
        out.write_all(MAGIC)?;
        let mut writer = Self { out, checksum: 0 };
        writer.add(&version.to_le_bytes())?;
        writer.add(checkpoint)?;
        Ok(writer)
    }

    /// Adds a packed [`Frame`].
    pub fn add(&mut self, block: &[u8]) -> io::Result<()> {
        for part in [&(block.len() as u64).to_le_bytes(), block] {
            self.checksum = XxHash3_64::oneshot_with_seed(self.checksum, part);
            self.out.write_all(part)?;
            self.out.write_all(&self.checksum.to_le_bytes())?;
        }
        Ok(())
    }

    /// Ends the capture. Without this it reads as cut short.
    pub fn finish(mut self) -> io::Result<W> {
        self.add(&[])?;
        self.out.flush()?;
        Ok(self.out)
    }
}

/// Reads a capture's frames.
pub struct CaptureReader<R> {
    blocks: Blocks<R>,
    /// How many frames there are in all.
    pub frames: u64,
}

impl CaptureReader<BufReader<File>> {
    /// Opens a file as [`Self::new`] does.
    pub fn open(path: &Path) -> Result<(Snapshot, Self)> {
        let opened = File::open(path).map_err(Into::into).and_then(|file| Self::new(BufReader::new(file)));
        opened.with_context(|| format!("cannot use the capture {}", path.display()))
    }
}

impl<R: Read + Seek> CaptureReader<R> {
    /// Checks the whole capture, so that nothing is replayed from a bad one, and returns its checkpoint.
    pub fn new(mut source: R) -> Result<(Snapshot, Self)> {
        let mut check = Blocks::begin(&mut source)?;
        let mut blocks = 0u64;
        while check.next_block()?.is_some() {
            blocks += 1;
        }
        source.rewind()?;
        let mut reader = Self { blocks: Blocks::begin(source)?, frames: blocks.saturating_sub(1) };
        let checkpoint = reader.blocks.next_block()?.context("it has no checkpoint")?;
        Ok((unpack(&checkpoint)?, reader))
    }
}

impl<R: Read> Iterator for CaptureReader<R> {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        let block = self.blocks.next_block().transpose()?;
        Some(block.map_err(Into::into).and_then(|block| unpack(&block)).context("cannot read a frame of the capture"))
    }
}

struct Blocks<R> {
    source: R,
    checksum: u64,
    offset: u64,
    ended: bool,
}

impl<R: Read> Blocks<R> {
    fn begin(source: R) -> Result<Self, CaptureError> {
        let mut blocks = Self { source, checksum: 0, offset: 0, ended: false };
        let magic = blocks.up_to(MAGIC.len() as u64)?;
        if !MAGIC.starts_with(&magic) {
            return Err(CaptureError::NotACapture);
        }
        let version = blocks.next_block()?.and_then(|bytes| bytes.try_into().ok()).map(u64::from_le_bytes);
        match version {
            Some(VERSION) => Ok(blocks),
            Some(version) if version > VERSION => Err(CaptureError::Newer(version)),
            _ => Err(CaptureError::NotACapture),
        }
    }

    /// Reads as it goes, so that a length which lies costs no memory.
    fn up_to(&mut self, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
        self.offset += self.source.by_ref().take(length).read_to_end(&mut bytes)? as u64;
        Ok(bytes)
    }

    fn checked(&mut self, length: u64, block_start: u64) -> Result<Vec<u8>, CaptureError> {
        let (bytes, stated) = (self.up_to(length)?, self.up_to(8)?);
        self.checksum = XxHash3_64::oneshot_with_seed(self.checksum, &bytes);
        match stated.len() {
            8 if stated == self.checksum.to_le_bytes() => Ok(bytes),
            8 => Err(CaptureError::Damaged(block_start)),
            _ => Err(CaptureError::CutShort(block_start)),
        }
    }

    fn next_block(&mut self) -> Result<Option<Vec<u8>>, CaptureError> {
        if self.ended {
            return Ok(None);
        }
        let start = self.offset;
        let length = self.checked(8, start)?.try_into().map_or(0, u64::from_le_bytes);
        let block = self.checked(length, start)?;
        self.ended = block.is_empty();
        if self.ended && !self.up_to(1)?.is_empty() {
            return Err(CaptureError::Damaged(start));
        }
        Ok(Some(block).filter(|_| !self.ended))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use msgx_domain::change::Commit;
    use msgx_domain::input::Input;
    use msgx_domain::time::Micros;

    use super::*;
    use crate::capture::pack;

    #[test]
    fn a_capture_written_over_a_readable_file_is_private() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_permissions(Permissions::from_mode(0o644)).unwrap();
        CaptureWriter::create(file.path(), b"checkpoint").unwrap();
        assert_eq!(file.as_file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    fn capture(version: u64) -> Vec<u8> {
        let mut writer =
            CaptureWriter::with_version(Vec::new(), version, &pack(&Snapshot::default()).unwrap()).unwrap();
        for at in 1..4 {
            let commit = Commit {
                frontier: Micros(at + 1),
                inputs: vec![(Micros(at), Input::Highest(at))],
                ..Commit::default()
            };
            writer.add(&Frame::pack(&commit, None).unwrap()).unwrap();
        }
        writer.finish().unwrap()
    }

    fn refusal(bytes: &[u8]) -> String {
        CaptureReader::new(Cursor::new(bytes)).err().expect("it is refused").to_string()
    }

    #[test]
    fn a_whole_capture_reads_back() {
        let (snapshot, reader) = CaptureReader::new(Cursor::new(capture(VERSION))).unwrap();
        assert_eq!((snapshot, reader.frames), (Snapshot::default(), 3));
        let inputs: Vec<_> = reader.flat_map(|frame| frame.unwrap().inputs).collect();
        assert_eq!(inputs, [1, 2, 3].map(|at| (Micros(at), Input::Highest(at))));
    }

    #[test]
    fn any_changed_byte_any_cut_and_a_newer_version_are_refused_by_name() {
        let whole = capture(VERSION);
        for place in 0..whole.len() {
            for flip in [0x01, 0x80, 0xff] {
                let mut changed = whole.clone();
                changed[place] ^= flip;
                assert!(refusal(&changed).contains("damaged"), "byte {place}: {}", refusal(&changed));
            }
            assert!(refusal(&whole[..place]).contains("cut short"), "cut at {place}");
        }
        assert!(refusal(&[&whole[..], b"\n"].concat()).contains("damaged"));
        assert!(refusal(&capture(VERSION + 1)).contains("newer"));
    }
}
