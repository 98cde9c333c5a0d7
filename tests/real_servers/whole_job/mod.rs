//! The `msgx` binary between real servers, under faults. Most tests end in `Site::audit`.

mod crashes;
