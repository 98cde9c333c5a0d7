//! Spells messages and times as the AODB does.

use std::fmt::{Display, Write};

use jiff::Timestamp;
use jiff::civil::Date;
use msgx_domain::sis::{format_dt, format_dttm};
use msgx_domain::time::Calendar;

/// An instant since the Unix epoch, or a duration.
pub(super) type Seconds = i64;
pub(super) const MINUTE: Seconds = 60;
pub(super) const HOUR: Seconds = 60 * MINUTE;

const OPENING: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
    <MSG xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" xsi:noNamespaceSchemaLocation=\"unisysaodbsis.xsd\">\n";

pub(super) fn instant(at: Seconds) -> Timestamp {
    Timestamp::from_second(at).unwrap_or(Timestamp::MAX)
}

/// Elements, one a line, not yet indented to their final depth.
#[derive(Clone, Default)]
pub(super) struct Xml(String);

impl Xml {
    /// Adds an element with text, which is already escaped. `tag` is its name and any attributes.
    pub fn with(mut self, tag: &str, text: impl Display) -> Self {
        self.0.reserve(64);
        writeln!(self.0, "<{tag}>{text}</{}>", name_in(tag)).expect("a string takes any text");
        self
    }

    /// Adds an element if there is text for it.
    pub fn with_some(self, tag: &str, text: Option<impl Display>) -> Self {
        text.into_iter().fold(self, |xml, text| xml.with(tag, text))
    }

    /// Adds an element with children.
    pub fn with_group(mut self, tag: &str, children: &Self) -> Self {
        self.0.reserve(children.0.len() * 5 / 4 + 32);
        self.0.extend(["<", tag, ">\n"]);
        children.indent_into(&mut self.0);
        self.0.extend(["</", name_in(tag), ">\n"]);
        self
    }

    pub fn with_all(mut self, others: &Self) -> Self {
        self.0.push_str(&others.0);
        self
    }

    fn indent_into(&self, text: &mut String) {
        self.0.split_inclusive('\n').for_each(|line| text.extend(["\t", line]));
    }
}

fn name_in(tag: &str) -> &str {
    tag.split_once(' ').map_or(tag, |(name, _)| name)
}

pub(super) fn leaf(tag: &str, text: impl Display) -> Xml {
    Xml::default().with(tag, text)
}

pub(super) fn group(tag: &str, children: &Xml) -> Xml {
    Xml::default().with_group(tag, children)
}

/// A message without its envelope.
pub(super) struct Body {
    pub message_type: &'static str,
    pub subtype: &'static str,
    pub xml: Xml,
}

/// The AODB's end of the wire: its zone and its counter.
pub(super) struct Wire {
    calendar: Calendar,
    sequence: u32,
}

impl Wire {
    pub fn new(calendar: Calendar) -> Self {
        Self { calendar, sequence: 0 }
    }

    pub fn cutoff_hour(&self) -> i64 {
        self.calendar.cutoff_hour.into()
    }

    pub fn start_of(&self, day: Date) -> Option<Seconds> {
        Some(self.calendar.instant(day.at(0, 0, 0, 0))?.as_second() + self.cutoff_hour() * HOUR)
    }

    /// Such as `13APR261522`.
    pub fn dt(&self, at: Seconds) -> String {
        format_dt(self.calendar.local(instant(at)))
    }

    pub fn message(&mut self, at: Seconds, Body { message_type, subtype, xml }: &Body) -> String {
        self.sequence = self.sequence % 999_999 + 1;
        let (sequence, sent) = (self.sequence, format_dttm(self.calendar.local(instant(at))));
        let mut text = String::with_capacity(xml.0.len() * 9 / 8 + 320);
        write!(
            text,
            "{OPENING}\t<META>\n\t\t<SNDR>AODB</SNDR>\n\t\t<SEQN>{sequence}</SEQN>\n\t\t<DTTM>{sent}</DTTM>\n\
             \t\t<TYPE>{message_type}</TYPE>\n\t\t<STYP>{subtype}</STYP>\n\t</META>\n"
        )
        .expect("a string takes any text");
        xml.indent_into(&mut text);
        text + "</MSG>"
    }
}
