//! Reads a well-formed document into a [`Value`], knowing nothing of the catalogue.
//!
//! quick-xml checks tags and attributes. The rest of well-formedness, and the limits, are checked here.

use std::borrow::Cow;
use std::error::Error;
use std::fmt::Display;
use std::mem::take;

use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::catalogue::REFERENCE_TYPES;
use super::namespaces::{Namespaces, split_prefix};
use super::value::same_name;
use super::{Value, limits};
use crate::Text;
use crate::outcome::{ErrorClass, Failure};

/// An element whose end has not been read yet.
#[derive(Clone, Copy)]
struct Open {
    /// Its place in [`Tree::members`]. Its own members follow it there.
    place: usize,
    has_children: bool,
}

/// The children of the root, which must be `MSG`.
pub(super) fn read(xml: &str) -> Result<Value, Failure> {
    if let Some((offset, letter)) = first_forbidden(xml) {
        return Err(malformed(
            xml,
            offset,
            format_args!("the character U+{:04X} is not allowed in XML", letter as u32),
        ));
    }
    let mut reader = Reader::from_str(xml);
    let mut tree = Tree { open: Vec::with_capacity(6), members: Vec::with_capacity(16), ..Tree::default() };
    loop {
        // Values are trimmed anyway, and so indentation costs no event.
        reader.config_mut().trim_text_start = tree.text.is_empty();
        let offset = reader.buffer_position() as usize;
        let step = match reader.read_event() {
            Ok(Event::Start(start)) => tree.start(&start),
            Ok(Event::Empty(start)) => tree.start(&start).and_then(|()| tree.end()),
            Ok(Event::End(_)) => tree.end(),
            Ok(Event::Text(text)) => tree.text(text.xml10_content()),
            Ok(Event::CData(text)) => tree.text(text.xml10_content()),
            Ok(Event::GeneralRef(reference)) => resolve(&reference).and_then(|text| tree.text(text)),
            Ok(Event::DocType(_)) => Err("a DOCTYPE is not allowed".into()),
            Ok(Event::Decl(_)) if tree.elements > 0 => Err("a second document begins".into()),
            Ok(Event::Decl(_) | Event::Comment(_) | Event::PI(_)) => Ok(()),
            Ok(Event::Eof) if !tree.open.is_empty() => Err("the message ends too early".into()),
            Ok(Event::Eof) => match tree.members.pop() {
                Some((_, root)) => return Ok(root),
                None => Err("the message is empty".into()),
            },
            Err(error) => Err(cause(&error)),
        };
        if let Err(problem) = step {
            let offset = xml.len() - xml.as_bytes()[offset..].trim_ascii_start().len();
            return Err(match tree.open.last() {
                Some(open) => malformed(xml, offset, format_args!("in <{}>: {problem}", tree.members[open.place].0)),
                None => malformed(xml, offset, problem),
            });
        }
    }
}

/// The failure for an element or attribute whose text is not what `wanted` describes.
pub(super) fn unreadable(xml: &str, name: &str, text: &str, wanted: &str) -> Failure {
    // Values keep no positions, which would cost every good message. This one is found again by its name.
    let padding = |letter: char| letter.is_whitespace() || ">=\"'".contains(letter);
    let mut values = xml.match_indices(name).map(|(at, _)| xml[at + name.len()..].trim_start_matches(padding));
    let offset = match values.find(|value| value.starts_with(text)) {
        Some(value) => xml.len() - value.len(),
        None => xml.rfind(name).unwrap_or_default(),
    };
    malformed(xml, offset, format_args!("{name} is \"{text:.40}\", not {wanted}"))
}

/// A failure that names the line and column of a byte offset.
fn malformed(xml: &str, offset: usize, problem: impl Display) -> Failure {
    let before = &xml[..xml.floor_char_boundary(offset)];
    let line = before.matches('\n').count() + 1;
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    // A problem quotes names and references, which in broken XML can be pieces of any value.
    let is_personal = REFERENCE_TYPES.iter().any(|reference| reference.personal && xml.contains(reference.name));
    let problem: &dyn Display =
        if is_personal { &"the XML is faulty here; it holds personal data, so it is not quoted" } else { &problem };
    Failure::new(ErrorClass::Malformed, format_args!("line {line}, column {column}: {problem}"))
}

/// quick-xml's errors say only "ill-formed XML". What is wrong is in their innermost source.
fn cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| format!("{:.150}", error.to_string()), cause)
}

fn is_forbidden(letter: char) -> bool {
    matches!(letter, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}')
}

fn first_forbidden(text: &str) -> Option<(usize, char)> {
    // A pass with no early exit, which the compiler vectorizes, clears nearly every message.
    let suspect = |byte: u8| (byte < b' ') & (byte != b'\t') & (byte != b'\n') & (byte != b'\r') | (byte == 0xef);
    let any_suspect = text.bytes().fold(false, |found, byte| found | suspect(byte));
    any_suspect.then(|| text.char_indices().find(|(_, letter)| is_forbidden(*letter))).flatten()
}

fn resolve(reference: &BytesRef<'_>) -> Result<Cow<'static, str>, String> {
    match reference.resolve_char_ref() {
        Ok(Some(letter)) if !is_forbidden(letter) => Some(letter.to_string().into()),
        Ok(None) => quick_xml::escape::resolve_xml_entity(reference).map(Cow::Borrowed),
        _ => None,
    }
    .ok_or_else(|| format!("&{:.20}; is not a reference that XML allows", &**reference))
}

fn check_name(name: &str) -> Result<(), String> {
    let starts = |byte: u8| byte.is_ascii_alphabetic() || matches!(byte, b'_' | b':' | 0x80..);
    let continues = |byte: u8| starts(byte) || matches!(byte, b'0'..=b'9' | b'-' | b'.');
    if name.len() > limits::NAME_BYTES {
        Err(format!("a name is longer than {} bytes", limits::NAME_BYTES))
    } else if name.bytes().next().is_some_and(starts) && name.bytes().all(continues) {
        Ok(())
    } else {
        Err(format!("{name:?} is not a name that XML allows"))
    }
}

fn check_text(text: &str) -> Result<(), String> {
    match text.len() > limits::TEXT_BYTES && text.trim().len() > limits::TEXT_BYTES {
        true => Err(format!("a value is longer than {} bytes", limits::TEXT_BYTES)),
        false => Ok(()),
    }
}

#[derive(Default)]
struct Tree<'a> {
    open: Vec<Open>,
    /// The open elements, each followed by its members, so that each element's own list is made once, at its final size.
    members: Vec<(Text, Value)>,
    /// The text of the innermost open element, while it has no children.
    text: Cow<'a, str>,
    namespaces: Namespaces,
    elements: usize,
}

impl<'a> Tree<'a> {
    fn start(&mut self, start: &BytesStart<'_>) -> Result<(), String> {
        let name = start.name().0;
        check_name(name)?;
        self.elements += 1;
        match self.open.last_mut() {
            Some(parent) => parent.has_children = true,
            None if self.elements > 1 => return Err(format!("<{name}> follows the end of <MSG>")),
            None if split_prefix(name).1 != "MSG" => return Err(format!("the root is <{name}>, not <MSG>")),
            None => {}
        }
        if self.open.len() == limits::DEPTH {
            return Err(format!("elements are nested more than {} deep", limits::DEPTH));
        }
        if self.elements > limits::ELEMENTS {
            return Err(format!("there are more than {} elements", limits::ELEMENTS));
        }
        let place = self.members.len();
        self.members.resize_with(place + 1, Default::default);
        if !start.attributes_raw().is_empty() {
            self.attributes(start)?;
        }
        if self.open.is_empty() {
            self.namespaces.set_root(split_prefix(name).0);
        }
        self.members[place].0 = self.namespaces.own(name).unwrap_or(name).into();
        self.open.push(Open { place, has_children: false });
        self.text = Cow::Borrowed("");
        Ok(())
    }

    /// Adds an element's attributes by name, since their order means nothing. Those of other namespaces are left out.
    #[inline(never)]
    fn attributes(&mut self, start: &BytesStart<'_>) -> Result<(), String> {
        let first = self.members.len();
        for (count, attribute) in start.attributes().enumerate() {
            if count == limits::MEMBERS {
                return Err(format!("an element has more than {count} attributes"));
            }
            let attribute = attribute.map_err(|error| cause(&error))?;
            let name = match split_prefix(attribute.key.0) {
                ("xmlns", prefix) | (prefix @ "", "xmlns") => {
                    self.namespaces.declare(prefix, self.open.len(), &attribute.value)?;
                    continue;
                }
                ("", name) => name,
                (prefix, name) if prefix == split_prefix(start.name().0).0 => name,
                _ => continue,
            };
            let text = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(|error| cause(&error))?;
            if attribute.value.contains('<') || first_forbidden(&text).is_some() {
                return Err(format!("the attribute {name:.64} holds a character that XML does not allow there"));
            }
            check_name(name).and(check_text(&text))?;
            self.members.push((name.into(), Value::from(&*text)));
            self.admit_last(first)?;
        }
        self.members[first..].sort_by(|one, other| one.0.cmp(&other.0));
        Ok(())
    }

    fn text(&mut self, text: Cow<'a, str>) -> Result<(), String> {
        match self.open.last() {
            // Text between children means nothing.
            Some(open) if open.has_children => {}
            Some(_) if self.text.is_empty() => self.text = text,
            Some(_) => self.text.to_mut().push_str(&text),
            None if text.trim_ascii().is_empty() => {}
            None => return Err("there is text outside <MSG>".into()),
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), String> {
        let Open { place, has_children } = self.open.pop().ok_or("an end tag has no start")?;
        self.namespaces.leave(self.open.len());
        check_text(&self.text)?;
        if !has_children && self.members.len() == place + 1 {
            self.members[place].1 = Value::from(&*self.text);
        } else {
            if !has_children {
                self.members.push(("text".into(), Value::from(&*self.text)));
                self.admit_last(place + 1)?;
            }
            self.members[place].1 = Value::Members(self.members.split_off(place + 1));
        }
        self.text = Cow::Borrowed("");
        self.open.last().copied().map_or(Ok(()), |parent| self.admit_last(parent.place + 1))
    }

    /// Makes the last member one of those that begin at `first`. If its name is taken, the two make a list.
    #[inline]
    fn admit_last(&mut self, first: usize) -> Result<(), String> {
        let Some(((name, value), others)) = self.members[first..].split_last_mut() else { return Ok(()) };
        if let Some((_, earlier)) = others.iter_mut().rfind(|member| same_name(&member.0, name)) {
            let mut entries = take(earlier).into_entries();
            entries.push(take(value));
            *earlier = Value::List(entries);
            self.members.pop();
        } else if others.len() == limits::MEMBERS {
            return Err(format!("an element has more than {} different children", limits::MEMBERS));
        }
        Ok(())
    }
}
