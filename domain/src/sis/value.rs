//! SIS data in the shape of its JSON form.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::limits;
use crate::Text;

/// The content of an element. Times are text too, in RFC 3339.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum Value {
    /// An empty element or attribute: `null` in a message, and left out of state.
    #[default]
    Empty,
    /// Trimmed text.
    Text(Text),
    /// Attributes by name, then children in the order of the wire.
    Members(Vec<(Text, Value)>),
    /// An element that repeats.
    List(Vec<Value>),
}

impl Value {
    /// The text, if that is what this is.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The attributes and children.
    pub fn members(&self) -> &[(Text, Value)] {
        match self {
            Self::Members(members) => members,
            _ => &[],
        }
    }

    /// The entries of a list.
    pub fn entries(&self) -> &[Value] {
        match self {
            Self::List(entries) => entries,
            _ => &[],
        }
    }

    /// The member with this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.members().iter().find(|member| same_name(&member.0, name)).map(|member| &member.1)
    }

    /// The text of the member with this name.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_text()
    }

    pub(crate) fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        let Self::Members(members) = self else { return None };
        members.iter_mut().find(|member| same_name(&member.0, name)).map(|member| &mut member.1)
    }

    pub(crate) fn remove(&mut self, name: &str) -> Option<Value> {
        let Self::Members(members) = self else { return None };
        Some(members.remove(members.iter().position(|member| same_name(&member.0, name))?).1)
    }

    pub(crate) fn keep_only(&mut self, name: &str) {
        if let Self::Members(members) = self {
            members.retain(|member| same_name(&member.0, name));
        }
    }

    pub(crate) fn into_members(self) -> Vec<(Text, Value)> {
        if let Self::Members(members) = self { members } else { Vec::new() }
    }

    /// The entries of a list, or this value as the only entry.
    pub(crate) fn into_entries(self) -> Vec<Value> {
        match self {
            Self::List(entries) => entries,
            only => vec![only],
        }
    }

    /// This value with its empty parts left out, unless nothing is left.
    pub(crate) fn pruned(mut self) -> Option<Value> {
        self.prune().then_some(self)
    }

    fn prune(&mut self) -> bool {
        match self {
            Self::Empty => false,
            Self::Text(_) => true,
            Self::Members(members) => {
                members.retain_mut(|member| member.1.prune());
                !members.is_empty()
            }
            Self::List(entries) => {
                entries.retain_mut(Self::prune);
                !entries.is_empty()
            }
        }
    }
}

/// Names are short and mostly differ at once, so this is quicker than the call that `==` makes.
#[inline]
pub(super) fn same_name(one: &str, other: &str) -> bool {
    one.len() == other.len() && one.bytes().zip(other.bytes()).all(|(one, other)| one == other)
}

impl From<&str> for Value {
    #[inline]
    fn from(text: &str) -> Self {
        match text.trim() {
            "" => Self::Empty,
            trimmed => Self::Text(trimmed.into()),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            _ if !serializer.is_human_readable() => Self::serialize(self, serializer),
            Self::Empty => serializer.serialize_unit(),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Members(members) => serializer.collect_map(members.iter().map(|(name, value)| (name, value))),
            Self::List(entries) => serializer.collect_seq(entries),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return deserializer.deserialize_any(JsonForm);
        }
        // Binary formats set no limit of their own, so a forged capture could overflow the stack.
        thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
        let depth = DEPTH.replace(DEPTH.get() + 1);
        let value = match depth > 2 * limits::DEPTH + 2 {
            true => Err(serde::de::Error::custom("values are nested too deep")),
            false => Self::deserialize(deserializer),
        };
        DEPTH.set(depth);
        value
    }
}

/// Reads the JSON form and keeps the order of members, which a map would lose.
struct JsonForm;

impl<'de> Visitor<'de> for JsonForm {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("SIS data: null, a string, an object or an array")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Empty)
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Value::Members)
    }
}

impl schemars::JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "SisData".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let nested = generator.subschema_for::<Self>();
        schemars::json_schema!({
            "description": "SIS data, keyed by element and attribute names. Times are RFC 3339 in UTC.",
            "type": ["null", "string", "object", "array"],
            "additionalProperties": nested,
            "items": nested,
        })
    }
}
