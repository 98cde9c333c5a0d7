//! A queue between two threads that is bounded in bytes.

use crossbeam_channel::Sender;

/// Enough to last while two threads share a core, or while one decodes a schedule download.
const PLACES: usize = 32;
const PLACE_BYTES: usize = 512 << 10;

/// The end at which items go in. A large item is followed by empty places for its size.
pub(super) struct Inlet<T>(Sender<Option<T>>);

/// A queue's inlet, and its items until that is dropped.
pub(super) fn queue<T>() -> (Inlet<T>, impl Iterator<Item = T>) {
    let (inlet, outlet) = crossbeam_channel::bounded(PLACES);
    (Inlet(inlet), outlet.into_iter().flatten())
}

impl<T> Inlet<T> {
    /// Waits for room. Returns `None` if the other end has gone.
    pub fn send(&self, item: T, bytes: usize) -> Option<()> {
        self.0.send(Some(item)).ok()?;
        (0..bytes / PLACE_BYTES).try_for_each(|_| self.0.send(None).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_takes_places_for_its_size_and_comes_out_once() {
        let (inlet, items) = queue();
        assert_eq!([inlet.send('a', 0), inlet.send('b', (PLACES - 2) * PLACE_BYTES)], [Some(()); 2]);
        assert!(inlet.0.is_full());
        drop(inlet);
        assert_eq!(String::from_iter(items), "ab");
    }
}
