//! A flight's fields, kept as the JSON in which they are published.
//!
//! So a new state of a flight is two flat copies and one splice, and publishing it is one more copy. Most fields are
//! plain text, which is read straight from the JSON. Any other also keeps its [`Field`], shared with earlier states.

use std::borrow::Cow;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Direction;
use super::facts::{SOURCES, source_of};
use super::field::Field;
use crate::Text;
use crate::record::write_json;
use crate::row::RowId;
use crate::sis::Value;

/// Room for a splice that makes the JSON longer.
const SPARE_BYTES: usize = 64;

/// A name's first bytes as a number that sorts as names do, so that a search need not read the JSON.
#[inline]
fn prefix(name: &str) -> u32 {
    match name.as_bytes().first_chunk() {
        Some(first) => u32::from_be_bytes(*first),
        None => name.bytes().zip([24, 16, 8]).fold(0, |prefix, (byte, shift)| prefix | u32::from(byte) << shift),
    }
}

/// Packed, since each state of a flight has a copy of them all.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Slot {
    prefix: u32,
    /// Where its JSON ends, and that of the next begins.
    end: u32,
    /// The last row that set or cleared it.
    writer_id: u64,
    writer_generation: u32,
    name_bytes: u8,
    /// Whether it is text that JSON spells as it is.
    is_plain: bool,
}

impl Slot {
    fn writer(&self) -> RowId {
        RowId { generation: self.writer_generation, id: self.writer_id }
    }
}

/// Every field that was ever written and has not been replaced with the whole flight.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Fields {
    /// `"NAME":value,` for each field that has a value. XML's names need no escapes.
    json: String,
    /// By name.
    slots: Vec<Slot>,
    /// The fields that are not plain, by name.
    others: Arc<Vec<Arc<Field>>>,
    /// For each of [`SOURCES`], one more than its place among the slots, or zero if it has none.
    sources: [u32; SOURCES.len()],
    /// What `MVIN` says.
    pub direction: Option<Direction>,
}

impl Clone for Fields {
    fn clone(&self) -> Self {
        // Counting a reference waits for all earlier writes, so it comes before the copies.
        let others = self.others.clone();
        let mut json = String::with_capacity(self.json.len() + SPARE_BYTES);
        json.push_str(&self.json);
        let mut slots = Vec::with_capacity(self.slots.len() + 1);
        slots.extend_from_slice(&self.slots);
        Self { json, slots, others, ..*self }
    }
}

impl Fields {
    fn start(&self, place: usize) -> usize {
        place.checked_sub(1).map_or(0, |before| self.slots[before].end as usize)
    }

    fn span(&self, place: usize) -> Range<usize> {
        self.start(place)..self.slots[place].end as usize
    }

    fn others_before(&self, place: usize) -> usize {
        self.slots[..place].iter().filter(|slot| !slot.is_plain).count()
    }

    #[inline]
    fn other_at(&self, place: usize) -> Option<&Field> {
        (!self.slots[place].is_plain).then(|| &*self.others[self.others_before(place)])
    }

    fn name_at(&self, place: usize) -> &str {
        match self.other_at(place) {
            Some(field) => &field.name,
            None => &self.json[self.start(place) + 1..][..usize::from(self.slots[place].name_bytes)],
        }
    }

    /// A field's text, or its entries.
    #[inline]
    fn content_at(&self, place: usize) -> (Option<&str>, &[Value]) {
        match self.other_at(place) {
            Some(field) => field.value.as_ref().map_or((None, &[]), |value| (value.as_text(), value.entries())),
            None => {
                let (Range { start, end }, name_bytes) = (self.span(place), usize::from(self.slots[place].name_bytes));
                (Some(&self.json[start + name_bytes + r#""":""#.len()..end - r#"","#.len()]), &[])
            }
        }
    }

    fn field_at(&self, place: usize) -> Cow<'_, Field> {
        match self.other_at(place) {
            Some(field) => Cow::Borrowed(field),
            None => {
                let value = self.content_at(place).0.map(|text| Value::Text(text.into()));
                Cow::Owned(Field::set(self.name_at(place).into(), value, self.slots[place].writer()))
            }
        }
    }

    #[inline]
    fn find(&self, name: &str) -> Result<usize, usize> {
        let wanted = prefix(name);
        let mut place = self.slots.partition_point(|slot| slot.prefix < wanted);
        while self.slots.get(place).is_some_and(|slot| slot.prefix == wanted) {
            let are_whole = name.len().max(self.slots[place].name_bytes.into()) <= size_of_val(&wanted);
            match if are_whole { Ordering::Equal } else { self.name_at(place).cmp(name) } {
                Ordering::Less => place += 1,
                Ordering::Equal => return Ok(place),
                Ordering::Greater => break,
            }
        }
        Err(place)
    }

    #[inline]
    pub fn text(&self, name: &str) -> Option<&str> {
        self.content_at(self.find(name).ok()?).0
    }

    pub fn entries(&self, name: &str) -> &[Value] {
        self.find(name).map_or(&[], |place| self.content_at(place).1)
    }

    pub fn value(&self, name: &str) -> Option<Value> {
        match self.field_at(self.find(name).ok()?) {
            Cow::Owned(field) => field.value,
            Cow::Borrowed(field) => field.value.clone(),
        }
    }

    /// The bytes that the values take as JSON.
    pub fn json_bytes(&self) -> usize {
        self.json.len()
    }

    /// A field's `"NAME":value,`, or nothing if it has no value.
    pub fn json_of(&self, name: &str) -> &[u8] {
        self.find(name).map_or(&[], |place| &self.json.as_bytes()[self.span(place)])
    }

    /// The text or the entries of one of [`SOURCES`].
    #[inline]
    pub fn source(&self, source: usize) -> (Option<&str>, &[Value]) {
        self.sources[source].checked_sub(1).map_or((None, &[]), |place| self.content_at(place as usize))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.slots.len()).map(|place| self.name_at(place))
    }

    pub fn iter(&self) -> impl Iterator<Item = Cow<'_, Field>> {
        (0..self.slots.len()).map(|place| self.field_at(place))
    }

    /// Replaces a field by what `next` makes of it, if that makes anything.
    pub fn write(&mut self, name: Text, next: impl FnOnce(&Field) -> Option<Field>) {
        let found = self.find(&name);
        let field = match found {
            Ok(place) => next(&self.field_at(place)),
            Err(_) => next(&Field::set(name, None, RowId::default())),
        };
        field.into_iter().for_each(|field| self.put(found, field));
    }

    fn put(&mut self, found: Result<usize, usize>, field: Field) {
        let (Ok(place) | Err(place)) = found;
        let old = if found.is_ok() { self.span(place) } else { self.start(place)..self.start(place) };
        let (bytes, is_plain) = rendered(&field, |json, is_plain| {
            // Two block moves are quicker than `replace_range`.
            self.json.drain(old.clone());
            self.json.insert_str(old.start, json);
            (json.len(), is_plain)
        });
        let slot = Slot {
            prefix: prefix(&field.name),
            end: old.end as u32,
            writer_id: field.writer.id,
            writer_generation: field.writer.generation,
            name_bytes: field.name.len().try_into().unwrap_or(u8::MAX),
            is_plain,
        };
        if found.is_err() {
            self.sources.iter_mut().for_each(|source| *source += u32::from(*source > place as u32));
            source_of(&field.name).into_iter().for_each(|source| self.sources[source] = place as u32 + 1);
        }
        if field.name == "MVIN" {
            self.direction = field.value.as_ref().and_then(Value::as_text).and_then(Direction::from_code);
        }
        let was_other = found.is_ok() && !self.slots[place].is_plain;
        if was_other || !is_plain {
            let first = self.others_before(place);
            let replaced = first..first + usize::from(was_other);
            Arc::make_mut(&mut self.others).splice(replaced, (!is_plain).then(|| Arc::new(field)));
        }
        match found {
            Ok(_) => self.slots[place] = slot,
            Err(_) => self.slots.insert(place, slot),
        }
        if bytes != old.len() {
            self.slots[place..].iter_mut().for_each(|slot| slot.end = slot.end + bytes as u32 - old.len() as u32);
        }
    }

    /// Appends the values as a JSON object.
    pub fn write_json(&self, bytes: &mut Vec<u8>) {
        bytes.push(b'{');
        bytes.extend_from_slice(self.json.trim_end_matches(',').as_bytes());
        bytes.push(b'}');
    }
}

/// Gives `take` a field's `"NAME":value,`, and says whether the value is text that needed no escapes.
fn rendered<T>(field: &Field, take: impl FnOnce(&str, bool) -> T) -> T {
    thread_local!(static JSON: RefCell<Vec<u8>> = Default::default());
    let Some(value) = &field.value else { return take("", false) };
    JSON.with_borrow_mut(|json| {
        json.clear();
        write_json(json, field.name.as_str());
        json.push(b':');
        write_json(json, value);
        json.push(b',');
        let is_plain =
            value.as_text().is_some_and(|text| json.len() == field.name.len() + text.len() + r#""":"","#.len());
        take(str::from_utf8(json).expect("JSON is UTF-8"), is_plain && field.name.len() <= u8::MAX.into())
    })
}

impl FromIterator<Field> for Fields {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        let mut all = Self::default();
        fields.into_iter().for_each(|field| all.put(all.find(&field.name), field));
        all
    }
}

/// What is stored of a field beside the JSON: its name if it has no value, its writer, and those of its entries.
type Writers<'a> = (Option<Cow<'a, str>>, RowId, Cow<'a, [RowId]>);

/// Stored as the JSON and the writers, so that the slots can change freely.
impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut others = self.others.iter();
        let writers = self.slots.iter().map(|slot| match (!slot.is_plain).then(|| others.next()).flatten() {
            None => (None, slot.writer(), Cow::default()),
            Some(field) => {
                let name = field.value.is_none().then(|| Cow::from(field.name.as_str()));
                (name, slot.writer(), Cow::from(&field.entry_writers))
            }
        });
        (&self.json, writers.collect::<Vec<Writers<'_>>>()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (json, writers) = <(String, Vec<Writers<'_>>)>::deserialize(deserializer)?;
        let values: Value =
            serde_json::from_str(&["{", json.trim_end_matches(','), "}"].concat()).map_err(Error::custom)?;
        let mut values = values.into_members().into_iter().map(|(name, value)| (name, Some(value)));
        let fields = writers.into_iter().map(|(cleared, writer, entry_writers)| {
            let (name, value) = cleared.map_or_else(|| values.next(), |name| Some((name.into(), None)))?;
            Some(Field { name, value, writer, entry_writers: entry_writers.into_owned() })
        });
        fields.collect::<Option<_>>().ok_or_else(|| Error::custom("a flight has more writers than fields"))
    }
}
