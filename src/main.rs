//! The `msgx` command.

fn main() {}
