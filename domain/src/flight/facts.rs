//! The facts that are published for a flight: A-CDM milestones, and a few plain values.

use std::ops::Index;

use serde::{Serialize, Serializer};

use super::{Direction, Flight};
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

    /// The fact that a field feeds.
    pub(crate) fn fed_by(field: &str, direction: Direction) -> Option<Self> {
        let either = |arrival, departure| if direction == Direction::Arrival { arrival } else { departure };
        Some(match field {
            "SODT" => either(Self::Sibt, Self::Sobt),
            "ESTT" => either(Self::Eldt, Self::Etot),
            "ACTT" => either(Self::Aldt, Self::Atot),
            "CHOT" => either(Self::Aibt, Self::Aobt),
            "BOTM" => Self::Asbt,
            "EGSR" => Self::Asrt,
            "EOBT" => Self::Eobt,
            "TOBT" => Self::Tobt,
            "COBT" => Self::Cobt,
            "CTOT" => Self::Ctot,
            "CNCL" => Self::Cncl,
            "STND" => Self::Stnd,
            "RENO" => Self::Reno,
            "ACFT" => Self::Acft,
            "TRML" => Self::Trml,
            "RUNW" => Self::Runw,
            "FTSS" => Self::Ftss,
            _ => return None,
        })
    }

    /// The fact's value, given that of the field that feeds it.
    fn read(self, value: &Value) -> Option<&str> {
        let chocks = |side| {
            value
                .entries()
                .iter()
                .filter(move |entry| entry.text("CHID") == Some(side))
                .filter_map(|entry| entry.text("CHTM"))
        };
        match self {
            // Towing adds entries, so the arrival's first and the departure's last are the real ones.
            Self::Aibt => chocks("ON").min(),
            Self::Aobt => chocks("OFF").max(),
            _ => value.as_text(),
        }
    }
}

/// A value, or none, for each fact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Facts<'a>([Option<&'a str>; Fact::ALL.len()]);

impl<'a> Facts<'a> {
    /// The facts that these fields give.
    pub(crate) fn of(fields: impl Iterator<Item = (&'a str, &'a Value)>, direction: Option<Direction>) -> Self {
        let mut facts = Self::default();
        for (name, value) in fields {
            if let Some(fact) = direction.and_then(|direction| Fact::fed_by(name, direction)) {
                facts.0[fact as usize] = fact.read(value);
            }
        }
        facts
    }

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
        Facts::of(self.fields.fact_sources(), self.direction())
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
