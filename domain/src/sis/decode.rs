//! From a row's bytes to a typed message.

use std::borrow::Cow;
use std::fmt::Display;
use std::mem::take;

use bytes::Bytes;
use twox_hash::{XxHash3_64, XxHash3_128};

use super::catalogue::{self, ReferenceType, Shape};
use super::normalize::{Normalizer, make_lists};
use super::parts::{records_at, render};
use super::{
    Content, Decoded, Header, Kind, Message, ReferenceAction, ScheduleRecord, Update, Value, document_text, limits,
    parse_dttm, xml,
};
use crate::flight::{Direction, FlightId};
use crate::outcome::{ErrorClass, Failure};
use crate::panics::contain;
use crate::record::json;
use crate::row::Payload;
use crate::rules::Rules;
use crate::time::utc_text;
use crate::{Few, Text};

/// Decodes one row. It never panics and keeps no state.
///
/// ```
/// use msgx_domain::{rules::Rules, sis::{Decoded, decode}};
///
/// let xml = "<MSG><META><SNDR>AODB</SNDR><SEQN>1</SEQN><DTTM>20260413150000</DTTM><TYPE>FLOP</TYPE>\
///            <STYP>ESTT</STYP></META><FLOP><FLID>15</FLID><ESTT>13APR262322</ESTT></FLOP></MSG>";
/// let Decoded::Message(message) = decode(&xml.to_owned().into(), &Rules::default()) else { panic!() };
/// assert_eq!(message.parts[0], r#"{"FLOP":{"FLID":"15","ESTT":"2026-04-13T15:22:00Z"}}"#);
/// ```
pub fn decode(payload: &Payload, rules: &Rules) -> Decoded {
    if let Payload::Withheld(status) = payload {
        return Decoded::Withheld(format!("its STATUS is {status:?}"));
    }
    let mut kind = None;
    match contain(|| message(payload, rules, &mut kind)) {
        Some(Ok(message)) => Decoded::Message(message),
        Some(Err(failure)) => Decoded::Failed(failure, kind),
        None => Decoded::Failed(Failure::new(ErrorClass::CodecError, "the decoder panicked; see the log"), kind),
    }
}

fn malformed(problem: impl Display) -> Failure {
    Failure::new(ErrorClass::Malformed, problem)
}

fn protocol(problem: impl Display) -> Failure {
    Failure::new(ErrorClass::Protocol, problem)
}

fn text_of<'a>(payload: &'a Payload, rules: &Rules) -> Result<Cow<'a, str>, Failure> {
    let size = if let Payload::Oversized(size) = payload { *size } else { payload.bytes().len() as u64 };
    match payload {
        Payload::Text(bytes) if bytes.len() <= rules.max_message_bytes => {
            str::from_utf8(bytes).map(Cow::Borrowed).map_err(|error| {
                malformed(format_args!(
                    "byte {} is not valid UTF-8; `batch --encoding` reads an export in another",
                    error.valid_up_to()
                ))
            })
        }
        Payload::Document(bytes) if bytes.len() <= rules.max_message_bytes => document_text(bytes),
        _ => Err(malformed(format_args!("the message has {size} bytes, more than msgx.pipeline.max-message-bytes"))),
    }
}

fn message(payload: &Payload, rules: &Rules, kind: &mut Option<Kind>) -> Result<Message, Failure> {
    let text = text_of(payload, rules)?;
    let text = text.trim_start_matches('\u{feff}');
    let mut body = xml::read(text)?;
    let meta = body.remove("META").ok_or_else(|| malformed("<MSG> has no <META>"))?;
    let (header, year) = header(&meta, rules)?;
    *kind = Some(header.kind.clone());

    let normalizer = Normalizer { rules, year, seasonal: header.kind.message_type == "SCHS", unreadable: None };
    let mut reading = Reading { body, normalizer, parts: Few::new(), digest: 0 };
    for value in [&header.sender, &header.sequence, &header.sent_at, &header.kind.message_type, &header.kind.subtype] {
        reading.digest = XxHash3_64::oneshot_with_seed(reading.digest as u64, value.as_bytes()).into();
    }
    let Kind { message_type, subtype } = &header.kind;
    let content = match (message_type.as_str(), subtype.as_str()) {
        ("FLOP", _) => catalogue::subtype(subtype, &rules.subtypes).map(|shape| reading.updates(subtype, shape, text)),
        ("SCHD", "DNLD" | "RESP" | "ADFT") => Some(reading.schedule()),
        ("SCHD", "DEL") => Some(reading.deletions()),
        ("SCHS", "DNLD" | "RESP") => Some(reading.season()),
        _ => catalogue::reference(message_type)
            .zip(action(subtype))
            .map(|(kind, action)| reading.reference(kind, action)),
    };
    let content = content.unwrap_or_else(|| {
        let advice = if message_type == "FLOP" { "; a site adds subtypes under msgx.sis.subtypes" } else { "" };
        Err(Failure::new(ErrorClass::Unsupported, format_args!("{} is not in the catalogue{advice}", header.kind)))
    })?;
    let unreadable_value = reading.normalizer.unreadable.is_some();
    Ok(Message { header, digest: reading.digest.into(), parts: reading.parts, unreadable_value, content })
}

fn header(meta: &Value, rules: &Rules) -> Result<(Header, i16), Failure> {
    let field = |name: &str| match meta.text(name) {
        Some(text) if text.len() <= limits::NAME_BYTES => Ok(Text::from(text)),
        Some(_) => Err(malformed(format_args!("META/{name} is longer than {} bytes", limits::NAME_BYTES))),
        None => Err(malformed(format_args!("<META> needs one <{name}> with a value"))),
    };
    let dttm = field("DTTM")?;
    let sent = parse_dttm(dttm.as_bytes()).and_then(|local| Some((rules.calendar.instant(local)?, local.year())));
    let (sent_at, year) = sent.ok_or_else(|| malformed(format_args!("META/DTTM is {dttm:?}, not yyyyMMddHHmmss")))?;
    let kind = Kind { message_type: field("TYPE")?, subtype: field("STYP")? };
    Ok((Header { sender: field("SNDR")?, sequence: field("SEQN")?, sent_at: utc_text(sent_at), kind }, year))
}

fn action(subtype: &str) -> Option<ReferenceAction> {
    match subtype {
        "DNLD" | "RESP" => Some(ReferenceAction::Replace),
        "ADD" | "UPD" => Some(ReferenceAction::Upsert),
        "DEL" => Some(ReferenceAction::Delete),
        _ => None,
    }
}

/// The body of one message on its way to becoming content and `msg` parts.
struct Reading<'a> {
    body: Value,
    normalizer: Normalizer<'a>,
    parts: Few<Bytes>,
    digest: u128,
}

impl Reading<'_> {
    /// Renders the body as it stands, whose records are at `path`.
    fn publish(&mut self, path: &[&str]) -> Result<(), Failure> {
        let parts = render(&mut self.body, path, self.normalizer.rules.max_record_bytes)?;
        match &parts[..] {
            [whole] => self.absorb(whole),
            // The identity must not depend on where the body was split.
            _ => self.absorb(&json(&self.body, 1 << 20)),
        }
        self.parts.extend(parts);
        Ok(())
    }

    fn absorb(&mut self, json: &[u8]) {
        self.digest = XxHash3_128::oneshot_with_seed(self.digest as u64, json);
    }

    /// Checks the number of records at `path` against the `RECS` beside them.
    fn check_count(&mut self, path: &[&str]) -> Result<(), Failure> {
        let (name, parents) = path.split_last().expect("a path has a name");
        let parent = parents.iter().try_fold(&self.body, |parent, name| parent.get(name));
        let parent = parent.ok_or_else(|| protocol(format_args!("<MSG> has no <{}>", path[0])))?;
        let count = parent.get(name).map_or(0, |records| records.entries().len());
        match parent.text("RECS") {
            Some(declared) if declared.parse() == Ok(count) => Ok(()),
            Some(declared) => Err(protocol(format_args!("RECS is {declared:.20}, but there are {count} <{name}>"))),
            None => Err(protocol(format_args!("there is no RECS beside the <{name}> records"))),
        }
    }

    /// The records at `path`, without their empty values, each with its position from 1.
    fn take_records(&mut self, path: &[&str]) -> impl Iterator<Item = (usize, Value)> + use<> {
        let records = records_at(&mut self.body, path).map(take).unwrap_or_default();
        (1..).zip(records.into_iter().map(|record| record.pruned().unwrap_or_default()))
    }

    fn flight_records(&mut self, path: &[&str]) -> Result<(), Failure> {
        self.normalizer.flight_data(&mut self.body);
        self.check_count(path)?;
        self.publish(path)
    }

    fn updates(&mut self, subtype: &str, shape: Shape, xml: &str) -> Result<Content, Failure> {
        self.normalizer.flight_data(&mut self.body);
        if let Some((name, text)) = &self.normalizer.unreadable {
            return Err(xml::unreadable(xml, name, text, "a time like 13APR261522"));
        }
        let elements: Few<_> = match self.body.get_mut("FLOP").map(take) {
            Some(Value::List(elements)) => elements.into(),
            only => [only.ok_or_else(|| protocol("<MSG> has no <FLOP>"))?].into(),
        };
        if elements.len() > 1 && self.body.members().len() > 1 {
            return Err(protocol("several <FLOP> stand beside other elements"));
        }
        if elements.len() > limits::UPDATES {
            return Err(malformed(format_args!("there are more than {} <FLOP>", limits::UPDATES)));
        }
        let mut updates = Few::new();
        // Each <FLOP> is a part of its own, so that consumers always find one object there.
        for element in elements {
            *self.flop() = element;
            self.publish(&["FLOP"])?;
            updates.push(update(take(self.flop()), subtype, shape, xml)?);
        }
        Ok(Content::Updates(updates))
    }

    fn flop(&mut self) -> &mut Value {
        self.body.get_mut("FLOP").expect("its place in the body is kept")
    }

    fn schedule(&mut self) -> Result<Content, Failure> {
        self.flight_records(&["SCHD", "FLTR"])?;
        let calendar = &self.normalizer.rules.calendar;
        let records = self.take_records(&["SCHD", "FLTR"]).map(|(position, fields)| {
            let flight = required(&fields, position, "FLID", |text| text.parse().ok())?;
            required(&fields, position, "MVIN", Direction::from_code)?;
            let scheduled = required(&fields, position, "SODT", |text| text.parse().ok())?;
            fields.members().iter().try_for_each(|(name, value)| check_merge_keys(flight, name, value))?;
            Ok(ScheduleRecord { flight, day: calendar.day_of(scheduled), fields })
        });
        records.collect::<Result<_, _>>().map(Content::Schedule)
    }

    fn deletions(&mut self) -> Result<Content, Failure> {
        self.flight_records(&["SCHD", "FLTR"])?;
        let updates = self.take_records(&["SCHD", "FLTR"]).map(|(position, fields)| {
            let flight = required(&fields, position, "FLID", |text| text.parse().ok())?;
            Ok(Update { flight, writes: Few::new(), deletes: true })
        });
        updates.collect::<Result<_, _>>().map(Content::Updates)
    }

    fn season(&mut self) -> Result<Content, Failure> {
        self.flight_records(&["SCHS", "FLTR"])?;
        let season = self.body.remove("SCHS").and_then(Value::pruned).unwrap_or_default();
        let key = format!("{}-{}", key(&season, "SCHS", 1, "SDAT")?, key(&season, "SCHS", 1, "EDAT")?);
        Ok(Content::Reference(ReferenceAction::Upsert, vec![(key.to_uppercase().into(), season)]))
    }

    fn reference(&mut self, kind: &ReferenceType, action: ReferenceAction) -> Result<Content, Failure> {
        let path = [kind.name];
        make_lists(&mut self.body, &path);
        records_at(&mut self.body, &path).into_iter().flatten().for_each(|record| make_lists(record, kind.lists));
        self.check_count(&path)?;
        if kind.personal && !self.normalizer.rules.publish_personal_data {
            self.absorb(&json(&self.body, 1024));
            let mut keys = Value::Members(
                self.body
                    .members()
                    .iter()
                    .filter(|member| member.0 == "RECS" || member.0 == kind.name)
                    .cloned()
                    .collect(),
            );
            records_at(&mut keys, &path).into_iter().flatten().for_each(|record| match record {
                Value::Members(_) => record.keep_only(kind.key),
                other => *other = Value::Empty,
            });
            self.parts = render(&mut keys, &path, self.normalizer.rules.max_record_bytes)?;
        } else {
            self.publish(&path)?;
        }
        let records = self
            .take_records(&path)
            .map(|(position, record)| Ok((key(&record, kind.name, position, kind.key)?, record)));
        Ok(Content::Reference(action, records.collect::<Result<_, Failure>>()?))
    }
}

fn update(mut element: Value, subtype: &str, shape: Shape, xml: &str) -> Result<Update, Failure> {
    let id = element.text("FLID").ok_or_else(|| protocol("<FLOP> has no FLID"))?;
    let flight = id.parse().map_err(|_| xml::unreadable(xml, "FLID", id, "a number"))?;
    let names = match shape {
        Shape::Deletion => &[],
        Shape::Group(names) => names,
        _ => std::slice::from_ref(&subtype),
    };
    let writes: Few<_> =
        names.iter().map(|name| (Text::from(*name), element.remove(name).and_then(Value::pruned))).collect();
    if let (Shape::Merged(_), [(name, Some(list))]) = (shape, &writes[..]) {
        check_merge_keys(flight, name, list)?;
    }
    Ok(Update { flight, writes, deletes: shape == Shape::Deletion })
}

fn required<T>(record: &Value, position: usize, name: &str, read: fn(&str) -> Option<T>) -> Result<T, Failure> {
    record
        .text(name)
        .and_then(read)
        .ok_or_else(|| protocol(format_args!("<FLTR> number {position} has no readable {name}")))
}

fn key(record: &Value, element: &str, position: usize, name: &str) -> Result<Text, Failure> {
    match record.text(name) {
        Some(key) if key.len() <= limits::NAME_BYTES => Ok(key.into()),
        Some(_) => Err(malformed(format_args!(
            "{name} of <{element}> number {position} is longer than {} bytes",
            limits::NAME_BYTES
        ))),
        None => Err(protocol(format_args!("<{element}> number {position} has no {name}"))),
    }
}

fn check_merge_keys(flight: FlightId, name: &str, list: &Value) -> Result<(), Failure> {
    let Some(key) = list.entries().first().and(catalogue::merge_key(name)) else { return Ok(()) };
    limits::check_entries(flight, name, list.entries().len())?;
    match list.entries().iter().position(|entry| entry.text(key).is_none()) {
        Some(index) => Err(protocol(format_args!("<{name}> number {} of flight {flight} has no {key}", index + 1))),
        None => Ok(()),
    }
}
