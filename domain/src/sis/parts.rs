//! Renders a message's body, split between its records where it is too large for one `msg` record.

use std::cell::RefCell;
use std::mem::take;
use std::ops::Range;

use bytes::Bytes;

use super::Value;
use crate::Few;
use crate::blocks::Blocks;
use crate::outcome::{ErrorClass, Failure};
use crate::record::{body_room, json, write_json};

/// The JSON of each part of `body`, whose list of records is at `path`.
pub(super) fn render(body: &mut Value, path: &[&str], max_record_bytes: usize) -> Result<Few<Bytes>, Failure> {
    thread_local!(static BODIES: RefCell<Blocks> = RefCell::default());
    let room = body_room(max_record_bytes);
    let whole = BODIES.with_borrow_mut(|bodies| bodies.render(|bytes| write_json(bytes, body)));
    if whole.len() <= room {
        return Ok([whole].into());
    }
    let too_large = |what: String| {
        Failure::new(ErrorClass::Malformed, format_args!("{what} does not fit in a record of {max_record_bytes} bytes"))
    };
    let records = records_at(body, path).map(take).unwrap_or_default();
    let frame_bytes = json(body, 256).len();
    // Every part repeats the frame, so a large one would multiply the output.
    if frame_bytes > room / 2 {
        return Err(too_large("the message".into()));
    }
    let (mut groups, mut used) = (Vec::<Range<usize>>::new(), 0);
    for (index, record) in records.iter().enumerate() {
        let bytes = json(record, 1024).len() + 1;
        if frame_bytes + bytes > room {
            return Err(too_large(format!("<{}> number {}", path[path.len() - 1], index + 1)));
        }
        used += bytes;
        match groups.last_mut() {
            Some(group) if used <= room => group.end += 1,
            _ => {
                groups.push(index..index + 1);
                used = frame_bytes + bytes;
            }
        }
    }
    let mut frame = body.clone();
    let parts = groups.into_iter().map(|group| {
        put_records(&mut frame, path, records[group].to_vec());
        json(&frame, room).into()
    });
    let parts = parts.collect();
    put_records(body, path, records);
    Ok(parts)
}

/// The list at `path`.
pub(super) fn records_at<'a>(body: &'a mut Value, path: &[&str]) -> Option<&'a mut Vec<Value>> {
    match path.iter().try_fold(body, |parent, name| parent.get_mut(name))? {
        Value::List(records) => Some(records),
        _ => None,
    }
}

fn put_records(body: &mut Value, path: &[&str], records: Vec<Value>) {
    if let Some(list) = records_at(body, path) {
        *list = records;
    }
}
