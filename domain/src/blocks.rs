//! Memory for small values that one thread makes and another frees.

use bytes::{Bytes, BytesMut};

const BLOCK_BYTES: usize = 32 << 10;
/// A scratch buffer that a large value has grown is cut back to this.
const KEPT_BYTES: usize = 2 << 20;

/// Cuts values from large blocks, since an allocator is slow to take back small ones from another thread. A block
/// lives as long as any of its values.
#[derive(Default)]
pub struct Blocks {
    block: BytesMut,
    scratch: Vec<u8>,
}

impl Blocks {
    /// The value that `write` renders.
    pub fn render(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Bytes {
        let mut scratch = std::mem::take(&mut self.scratch);
        write(&mut scratch);
        let value = self.keep(&scratch);
        scratch.clear();
        scratch.shrink_to(KEPT_BYTES);
        self.scratch = scratch;
        value
    }

    /// A copy of `value`.
    pub fn keep(&mut self, value: &[u8]) -> Bytes {
        if self.block.capacity() < value.len() {
            // Writing it all at once takes it from another core's cache sooner than a value at a time would.
            self.block = BytesMut::zeroed(BLOCK_BYTES.max(value.len()));
            self.block.clear();
        }
        self.block.extend_from_slice(value);
        self.block.split().freeze()
    }
}
