//! The two places where a panic fails one message and not the process: decoding and deciding.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and gives `None` if it panics.
pub(crate) fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    let outer = CONTAINED.replace(true);
    let answer = catch_unwind(AssertUnwindSafe(work)).ok();
    CONTAINED.set(outer);
    answer
}

/// For a panic hook: whether this thread's panic will be caught and turned into a failed message.
pub fn is_contained() -> bool {
    CONTAINED.get()
}
