//! The capture reader: on the bytes as a file, and on the bytes as the contents of blocks whose checksums hold.

#![no_main]

use std::io::Cursor;

use libfuzzer_sys::fuzz_target;
use msgexchange::capture::{CaptureReader, CaptureWriter, pack};
use msgx_domain::snapshot::Snapshot;

fn read(file: &[u8]) {
    if let Ok((_, frames)) = CaptureReader::new(Cursor::new(file)) {
        assert_eq!(frames.frames, frames.count() as u64);
    }
}

fn capture(checkpoint: &[u8], frame: &[u8]) -> Vec<u8> {
    let mut writer = CaptureWriter::new(Vec::new(), checkpoint).expect("memory takes it");
    writer.add(frame).expect("memory takes it");
    writer.finish().expect("memory takes it")
}

fuzz_target!(|bytes: &[u8]| {
    read(bytes);
    let checkpoint = pack(&Snapshot::default()).expect("a snapshot packs");
    // The same format byte before the bytes compressed, which brings them to postcard.
    let packed = [&checkpoint[..1], &zstd::bulk::compress(bytes, 1).expect("memory takes it")].concat();
    read(&capture(&packed, bytes));
    read(&capture(&checkpoint, &packed));
    read(&capture(&checkpoint, bytes));
});
