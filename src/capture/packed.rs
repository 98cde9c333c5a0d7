//! The binary form of everything that is stored or captured: a format byte, then postcard in a zstd frame.

use std::cell::RefCell;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use zstd::bulk::Compressor;

const FORMAT: u8 = 1;
/// Zstd's fastest level that codes literals. Building the table for that costs more than a small value saves by it.
const LEVEL: i32 = 1;
const SMALL_LEVEL: i32 = -1;
const SMALL_BYTES: usize = 4096;
/// Far above any commit or checkpoint, and it keeps a crafted capture from taking all memory.
const MAX_UNPACKED_BYTES: u64 = 2 << 30;

thread_local! {
    /// Kept, because setting one up costs more than packing a small value.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(LEVEL).expect("the level is valid"));
}

/// Packs a value.
pub fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    let plain = postcard::to_stdvec(value)?;
    let mut packed = COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(if plain.len() < SMALL_BYTES { SMALL_LEVEL } else { LEVEL })?;
        compressor.compress(&plain)
    })?;
    packed.insert(0, FORMAT);
    Ok(packed)
}

/// Unpacks a value.
pub fn unpack<T: DeserializeOwned>(packed: &[u8]) -> Result<T> {
    let Some((&FORMAT, frame)) = packed.split_first() else {
        bail!("it is in a format that this msgx does not know; upgrade msgx");
    };
    let mut plain = Vec::with_capacity(4 * frame.len());
    zstd::Decoder::with_buffer(frame)?.take(MAX_UNPACKED_BYTES).read_to_end(&mut plain).context("it is damaged")?;
    ensure!((plain.len() as u64) < MAX_UNPACKED_BYTES, "it unpacks to more than {MAX_UNPACKED_BYTES} bytes");
    postcard::from_bytes(&plain).context("it is damaged")
}
