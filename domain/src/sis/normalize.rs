//! Gives raw XML data the shapes of the catalogue: lists as lists, and times in UTC.

use std::mem::take;

use super::catalogue::{self, NOTED_LISTS, Shape};
use super::{Value, parse_dt};
use crate::Text;
use crate::rules::Rules;
use crate::time::utc_text;

/// Normalizes the flight data of one message.
pub(super) struct Normalizer<'a> {
    pub rules: &'a Rules,
    /// The year of `DTTM`, which settles the century of every other time.
    pub year: i16,
    /// In a season a time may be a bare `HHmm`, which stays as it is.
    pub seasonal: bool,
    /// The first element whose time could not be read, and its text. Such values are emptied.
    pub unreadable: Option<(Text, Text)>,
}

impl Normalizer<'_> {
    pub fn flight_data(&mut self, parent: &mut Value) {
        match parent {
            Value::Members(members) => members.iter_mut().for_each(|(name, value)| self.element(name, value)),
            Value::List(entries) => entries.iter_mut().for_each(|entry| self.flight_data(entry)),
            Value::Empty | Value::Text(_) => {}
        }
    }

    fn element(&mut self, name: &Text, value: &mut Value) {
        match catalogue::element(name, &self.rules.subtypes) {
            Some(Shape::Replaced | Shape::Merged(_)) => {
                let mut entries = take(value).into_entries();
                if NOTED_LISTS.contains(&name.as_str()) {
                    entries.iter_mut().for_each(make_noted);
                }
                *value = Value::List(entries);
            }
            Some(single) => {
                if let Value::List(repeats) = value {
                    *value = repeats.pop().unwrap_or_default();
                }
                match single {
                    Shape::Time => self.time(name, value),
                    Shape::Noted => make_noted(value),
                    _ => {}
                }
            }
            None => {}
        }
        self.flight_data(value);
    }

    fn time(&mut self, name: &Text, value: &mut Value) {
        let local = value.as_text().and_then(|text| parse_dt(text.as_bytes(), self.year));
        match local.and_then(|local| self.rules.calendar.instant(local)) {
            Some(instant) => *value = Value::Text(utc_text(instant)),
            None if self.seasonal || *value == Value::Empty => {}
            None => {
                let text = take(value).as_text().unwrap_or_default().into();
                self.unreadable.get_or_insert((name.clone(), text));
            }
        }
    }
}

/// Keeps an element's JSON an object even when it came without attributes.
fn make_noted(value: &mut Value) {
    if let Value::Text(_) = value {
        *value = Value::Members(vec![("text".into(), take(value))]);
    }
}

/// Makes a list of each member of `parent` that has one of these names.
pub(super) fn make_lists(parent: &mut Value, names: &[&str]) {
    for name in names {
        if let Some(value) = parent.get_mut(name) {
            *value = Value::List(take(value).into_entries());
        }
    }
}
