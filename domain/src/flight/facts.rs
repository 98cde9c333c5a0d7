//! The facts that are published for a flight: A-CDM milestones, and a few plain values.

use std::ops::Index;

use serde::{Serialize, Serializer};

use super::Flight;
use crate::sis::Value;
use crate::textual::named;

named! {
    /// A published fact.
    Fact {
        /// Scheduled in-block time.
        Sibt = "SIBT",
        /// Estimated landing time.
        Eldt = "ELDT",
        /// Actual landing time.
        Aldt = "ALDT",
        /// Actual in-block time.
        Aibt = "AIBT",
        /// Scheduled off-block time.
        Sobt = "SOBT",
        /// Estimated take-off time.
        Etot = "ETOT",
        /// Actual take-off time.
        Atot = "ATOT",
        /// Actual off-block time.
        Aobt = "AOBT",
        /// Estimated off-block time.
        Eobt = "EOBT",
        /// Target off-block time.
        Tobt = "TOBT",
        /// Calculated off-block time.
        Cobt = "COBT",
        /// Calculated take-off time.
        Ctot = "CTOT",
        /// Actual start of boarding.
        Asbt = "ASBT",
        /// Actual start-up request.
        Asrt = "ASRT",
        /// Time of cancellation.
        Cncl = "CNCL",
        /// Stand.
        Stnd = "STND",
        /// Registration.
        Reno = "RENO",
        /// Aircraft type.
        Acft = "ACFT",
        /// Terminal.
        Trml = "TRML",
        /// Runway.
        Runw = "RUNW",
        /// Flight status.
        Ftss = "FTSS",
    }
}

/// Each field that feeds a fact, with that fact for an arrival and for a departure.
pub(super) const SOURCES: [(&str, [Fact; 2]); 17] = [
    ("SODT", [Fact::Sibt, Fact::Sobt]),
    ("ESTT", [Fact::Eldt, Fact::Etot]),
    ("ACTT", [Fact::Aldt, Fact::Atot]),
    ("CHOT", [Fact::Aibt, Fact::Aobt]),
    ("BOTM", [Fact::Asbt; 2]),
    ("EGSR", [Fact::Asrt; 2]),
    ("EOBT", [Fact::Eobt; 2]),
    ("TOBT", [Fact::Tobt; 2]),
    ("COBT", [Fact::Cobt; 2]),
    ("CTOT", [Fact::Ctot; 2]),
    ("CNCL", [Fact::Cncl; 2]),
    ("STND", [Fact::Stnd; 2]),
    ("RENO", [Fact::Reno; 2]),
    ("ACFT", [Fact::Acft; 2]),
    ("TRML", [Fact::Trml; 2]),
    ("RUNW", [Fact::Runw; 2]),
    ("FTSS", [Fact::Ftss; 2]),
];

/// A field's place in [`SOURCES`].
pub(super) fn source_of(field: &str) -> Option<usize> {
    SOURCES.iter().position(|source| source.0 == field)
}

impl Fact {
    /// Whether it is an A-CDM milestone.
    pub fn is_milestone(self) -> bool {
        self < Self::Cncl
    }

    /// Whether its value is a time.
    pub fn is_time(self) -> bool {
        self <= Self::Cncl
    }

    /// Whether it reports something that has happened, and so should not move.
    pub fn is_actual(self) -> bool {
        matches!(self, Self::Aldt | Self::Atot | Self::Aibt | Self::Aobt)
    }

    /// The fact that a field feeds for an arrival, and for a departure.
    pub(crate) fn fed_by(field: &str) -> Option<[Self; 2]> {
        source_of(field).map(|source| SOURCES[source].1)
    }

    /// The fact's value, given the text or the entries of the field that feeds it.
    pub(crate) fn read<'a>(self, text: Option<&'a str>, entries: &'a [Value]) -> Option<&'a str> {
        let chocks = |side| {
            let on_side = entries.iter().filter(move |entry| entry.text("CHID") == Some(side));
            on_side.filter_map(|entry| entry.text("CHTM"))
        };
        match self {
            // Towing adds entries, so the arrival's first and the departure's last are the real ones.
            Self::Aibt => chocks("ON").min(),
            Self::Aobt => chocks("OFF").max(),
            _ => text,
        }
    }
}

/// A value, or none, for each fact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts<'a>([Option<&'a str>; Fact::ALL.len()]);

impl<'a> Facts<'a> {
    /// These facts with a flight's overrides laid over them.
    pub(crate) fn overridden_as(mut self, flight: &'a Flight) -> Self {
        for (fact, value) in &flight.overrides {
            self.0[*fact as usize] = value.as_deref();
        }
        self
    }

    /// The facts that are set.
    pub fn iter(&self) -> impl Iterator<Item = (Fact, &'a str)> {
        Fact::ALL.into_iter().zip(&self.0).filter_map(|(fact, value)| Some((fact, (*value)?)))
    }
}

impl<'a> Index<Fact> for Facts<'a> {
    type Output = Option<&'a str>;

    fn index(&self, fact: Fact) -> &Self::Output {
        &self.0[fact as usize]
    }
}

impl Serialize for Facts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(fact, value)| (fact.name(), value)))
    }
}

impl Flight {
    /// The facts as the AODB gives them.
    pub fn observed_facts(&self) -> Facts<'_> {
        self.observed_among(|_| true)
    }

    /// The same, with only the wanted ones set.
    pub(crate) fn observed_among(&self, wanted: impl Fn(Fact) -> bool) -> Facts<'_> {
        let mut facts = Facts::default();
        let Some(direction) = self.direction() else { return facts };
        for (source, (_, fed)) in SOURCES.iter().enumerate() {
            let fact = fed[direction as usize];
            if wanted(fact) {
                let (text, entries) = self.fields.source(source);
                facts.0[fact as usize] = fact.read(text, entries);
            }
        }
        facts
    }

    /// The facts as they are published.
    pub fn facts(&self) -> Facts<'_> {
        self.observed_facts().overridden_as(self)
    }

    /// Whether an operator's value stands in for the AODB's.
    pub fn is_overridden(&self, fact: Fact) -> bool {
        self.overrides.iter().any(|held| held.0 == fact)
    }
}
