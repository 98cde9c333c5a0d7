//! A flight's fields, arranged so that a new state of the flight costs little.
//!
//! They lie on a few shelves, each shared with the flight's earlier states until one of its fields is written. A shelf
//! keeps its JSON, so publishing a flight renders only the shelf that changed.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::field::Field;
use super::{Direction, Fact};
use crate::Text;
use crate::record::write_json;
use crate::sis::Value;

const SHELVES: usize = 7;

/// The fields that facts are read from have a shelf of their own. The rest are split about evenly, by name.
fn shelf_of(name: &str) -> usize {
    match name.as_bytes().first() {
        _ if name == "MVIN" || Fact::fed_by(name, Direction::Arrival).is_some() => 0,
        None | Some(..=b'C') => 1,
        Some(b'D'..=b'F') => 2,
        Some(b'G'..=b'O') => 3,
        Some(b'P'..=b'R') => 4,
        Some(b'S') => 5,
        Some(_) => 6,
    }
}

/// A name's first bytes as a number that sorts as names do, so that a search need not visit each field.
fn prefix(name: &str) -> u64 {
    name.bytes().take(8).zip((0..8).rev()).fold(0, |prefix, (byte, place)| prefix | u64::from(byte) << (8 * place))
}

#[derive(Debug, Default)]
struct Shelf {
    /// By name, each with its name's prefix.
    fields: Vec<(u64, Arc<Field>)>,
    /// `"NAME":value,` for each field that has a value.
    json: OnceLock<Vec<u8>>,
}

impl Clone for Shelf {
    /// A shelf is cloned only to be written, so its JSON is left behind.
    fn clone(&self) -> Self {
        Self { fields: self.fields.clone(), json: OnceLock::new() }
    }
}

impl Shelf {
    fn find(&self, name: &str) -> Result<usize, usize> {
        let wanted = prefix(name);
        let rest = |field: &Field| if name.len() < 8 { Ordering::Equal } else { field.name.as_str().cmp(name) };
        self.fields.binary_search_by(|(prefix, field)| prefix.cmp(&wanted).then_with(|| rest(field)))
    }

    fn get(&self, name: &str) -> Option<&Field> {
        Some(&self.fields[self.find(name).ok()?].1)
    }

    fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.fields.iter().filter_map(|(_, field)| Some((field.name.as_str(), field.value.as_ref()?)))
    }

    fn json(&self) -> &[u8] {
        self.json.get_or_init(|| {
            let mut json = Vec::with_capacity(512);
            for (name, value) in self.values() {
                write_json(&mut json, name);
                json.push(b':');
                write_json(&mut json, value);
                json.push(b',');
            }
            json
        })
    }

    /// The names of this shelf's fields whose value is not the one on `other`. Shared fields are passed unread.
    fn differing<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Field> {
        let is_shared = |place: usize, field| other.fields.get(place).is_some_and(|(_, same)| Arc::ptr_eq(same, field));
        let unshared = self.fields.iter().enumerate().filter(move |(place, (_, field))| !is_shared(*place, field));
        unshared
            .map(|(_, (_, field))| &**field)
            .filter(|field| field.value.as_ref() != other.get(&field.name).and_then(|it| it.value.as_ref()))
    }
}

/// Every field that was ever written and has not been replaced with the whole flight.
#[derive(Clone, Debug, Default)]
pub(super) struct Fields([Arc<Shelf>; SHELVES]);

impl Fields {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0[shelf_of(name)].get(name)?.value.as_ref()
    }

    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().flat_map(|shelf| shelf.values())
    }

    /// The values that facts are read from.
    pub fn fact_sources(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0[0].values()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Field>> {
        self.0.iter().flat_map(|shelf| &shelf.fields).map(|(_, field)| field)
    }

    /// Replaces a field by what `next` makes of it, if that makes anything.
    pub fn write(&mut self, name: Text, next: impl FnOnce(&Field) -> Option<Field>) {
        let shelf = &self.0[shelf_of(&name)];
        let field = match shelf.get(&name) {
            Some(field) => next(field),
            None => next(&Field::unwritten(name)),
        };
        field.into_iter().for_each(|field| self.put(Arc::new(field)));
    }

    fn put(&mut self, field: Arc<Field>) {
        let shelf = Arc::make_mut(&mut self.0[shelf_of(&field.name)]);
        shelf.json.take();
        match shelf.find(&field.name) {
            Ok(place) => shelf.fields[place].1 = field,
            Err(place) => shelf.fields.insert(place, (prefix(&field.name), field)),
        }
    }

    /// The names of the fields whose value is not the one in `before`, in order.
    pub fn changed_since(&self, before: &Self) -> Vec<Text> {
        let mut names = Vec::new();
        for (new, old) in self.0.iter().zip(&before.0).filter(|(new, old)| !Arc::ptr_eq(new, old)) {
            let gone = old.differing(new).filter(|field| new.find(&field.name).is_err());
            names.extend(new.differing(old).chain(gone).map(|field| field.name.clone()));
        }
        names.sort();
        names
    }

    /// Appends the values as a JSON object.
    pub fn write_json(&self, bytes: &mut Vec<u8>) {
        bytes.push(b'{');
        self.0.iter().for_each(|shelf| bytes.extend_from_slice(shelf.json()));
        bytes.pop_if(|last| *last == b',');
        bytes.push(b'}');
    }

    pub fn serialize_values<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.values())
    }
}

impl FromIterator<Arc<Field>> for Fields {
    fn from_iter<I: IntoIterator<Item = Arc<Field>>>(fields: I) -> Self {
        let mut all = Self::default();
        fields.into_iter().for_each(|field| all.put(field));
        all
    }
}

impl PartialEq for Fields {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

/// Stored as a plain list, so that the shelves can change freely.
impl Serialize for Fields {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.iter().collect::<Vec<_>>().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from_iter)
    }
}
