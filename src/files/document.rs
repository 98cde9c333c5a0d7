//! An `.xml` file, which is one message.

use std::fs::File;
use std::io::Read;

use anyhow::Result;
use msgx_domain::row::Payload;

use super::index::{Found, Index};

pub(super) fn index(mut file: File, index: &mut Index<'_>) -> Result<()> {
    let length = file.metadata()?.len();
    let oversized = (length > index.rules.max_message_bytes as u64).then_some(length);
    index.add(Found { length, oversized, ..Found::default() }, || {
        let mut bytes = Vec::new();
        if oversized.is_none() {
            file.read_to_end(&mut bytes)?;
        }
        Ok(Payload::Document(bytes.into()))
    })
}
