//! What each subtype and reference type means. A new one is one line here.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;

use crate::Text;
use crate::textual::named;

/// What a `FLOP` subtype writes, which is also the shape of the element of that name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One `dt` value.
    Time,
    /// One string.
    Plain,
    /// One element with attributes, and text beside them.
    Noted,
    /// These strings, set together.
    Group(&'static [&'static str]),
    /// A list that is replaced whole.
    Replaced,
    /// A list whose entries are merged by this key.
    Merged(&'static str),
    /// Marks the flight deleted.
    Deletion,
}

use Shape::{Deletion, Group, Merged, Noted, Plain, Replaced, Time};

/// Every built-in `FLOP` subtype.
pub const SUBTYPES: &[(&str, Shape)] = &[
    ("ABTM", Replaced),
    ("ACFT", Plain),
    ("ACTT", Time),
    ("APPT", Time),
    ("BOTM", Time),
    ("CHDT", Replaced),
    ("CHOT", Replaced),
    ("CKDT", Replaced),
    ("CLDT", Replaced),
    ("CNCL", Time),
    ("COBT", Time),
    ("CTOT", Time),
    ("DELY", Merged("CODE")),
    ("EGSR", Time),
    ("EGST", Time),
    ("EOBT", Time),
    ("ERUT", Replaced),
    ("ESTT", Time),
    ("EXSS", Group(&["EXSC", "EXSR"])),
    ("FDEL", Deletion),
    ("FDIV", Noted),
    ("FINT", Time),
    ("FLAB", Noted),
    ("FLIN", Plain),
    ("FLTY", Plain),
    ("FRET", Noted),
    ("FTSS", Plain),
    ("GTDT", Replaced),
    ("HNAG", Group(&["FHAG", "PHAG", "MHAG"])),
    ("IEST", Time),
    ("LACL", Time),
    ("LBNO", Plain),
    ("LBWT", Plain),
    ("MAXP", Plain),
    ("NAAT", Time),
    ("NEAT", Time),
    ("PADT", Time),
    ("PAXC", Plain),
    ("PEDT", Time),
    ("PORT", Merged("POID")),
    ("PSDT", Replaced),
    ("PSHT", Replaced),
    ("REMC", Plain),
    ("RENO", Plain),
    ("ROUT", Replaced),
    ("RUNW", Plain),
    ("SRVT", Merged("SRTC")),
    ("STND", Plain),
    ("TAOP", Group(&["TAOP", "TAFL", "TAID"])),
    ("TIPT", Merged("TRST")),
    ("TOBT", Time),
    ("TRML", Plain),
    ("VIPF", Merged("VPCD")),
    ("VIPP", Group(&["VIPP", "VIPR"])),
];

/// Elements and attributes of a flight that hold a `dt` and are not subtypes.
const OTHER_TIMES: &[&str] = &[
    "AOTM", "CBTM", "CCTM", "CETM", "CHTM", "COTM", "FBAG", "GCTM", "GOTM", "LBAG", "PCBT", "PCCT", "PCET", "PCOT",
    "PGCT", "PGOT", "POTM", "PSTM", "SCAT", "SCDT", "SODT", "SRET", "SRST", "STET", "STRT", "STST", "TRTM", "VTET",
    "VTST",
];

/// Elements that repeat and are not subtypes.
const OTHER_LISTS: &[&str] = &["FLTR", "VIPT"];

/// Lists whose entries carry text beside their attributes.
pub(super) const NOTED_LISTS: &[&str] = &["DELY"];

named! {
    /// The shape of a site's own `FLOP` subtype.
    SiteSubtype {
        /// One `dt` value.
        Time = "time",
        /// One string.
        Text = "text",
        /// A list that is replaced whole.
        List = "list",
    }
}

fn code(name: &str) -> Option<u32> {
    name.as_bytes().try_into().ok().map(u32::from_ne_bytes)
}

/// The shape of a flight's element, if the catalogue or the site knows it.
pub fn element(name: &str, site: &BTreeMap<Text, SiteSubtype>) -> Option<Shape> {
    static BUILT_IN: LazyLock<HashMap<u32, Shape>> = LazyLock::new(|| {
        let others =
            OTHER_TIMES.iter().map(|name| (*name, Time)).chain(OTHER_LISTS.iter().map(|name| (*name, Replaced)));
        let coded = |(name, shape)| (code(name).expect("every name of the protocol has four letters"), shape);
        SUBTYPES.iter().copied().chain(others).map(coded).collect()
    });
    code(name).and_then(|code| BUILT_IN.get(&code)).copied().or_else(|| {
        site.get(name).map(|shape| match shape {
            SiteSubtype::Time => Time,
            SiteSubtype::Text => Plain,
            SiteSubtype::List => Replaced,
        })
    })
}

/// What a `FLOP` subtype writes, if the catalogue or the site knows it.
pub fn subtype(name: &str, site: &BTreeMap<Text, SiteSubtype>) -> Option<Shape> {
    let is_other = || OTHER_TIMES.iter().chain(OTHER_LISTS).any(|other| code(other) == code(name));
    element(name, site).filter(|_| !is_other())
}

/// The key by which a flight's list of this name is merged.
pub fn merge_key(name: &str) -> Option<&'static str> {
    match element(name, &BTreeMap::new())? {
        Merged(key) => Some(key),
        _ => None,
    }
}

/// A type of reference data.
#[derive(Clone, Copy, Debug)]
pub struct ReferenceType {
    /// Its `TYPE`, and the name of its records' element.
    pub name: &'static str,
    /// The element that identifies a record.
    pub key: &'static str,
    /// The elements that repeat.
    pub lists: &'static [&'static str],
    /// Whether all but the key is personal data.
    pub personal: bool,
}

const fn keyed(name: &'static str, key: &'static str, lists: &'static [&'static str]) -> ReferenceType {
    ReferenceType { name, key, lists, personal: false }
}

/// Every reference type.
pub const REFERENCE_TYPES: &[ReferenceType] = &[
    keyed("ABDG", "ABCD", &["STND", "GATE"]),
    keyed("ABNR", "ANRC", &[]),
    keyed("AIRC", "ITAT", &[]),
    keyed("AIRL", "ITOP", &["TRML", "OGRP", "SUBC"]),
    keyed("ARPT", "ITCD", &["ABBR"]),
    keyed("BLST", "BCOD", &[]),
    keyed("CHLT", "CCOD", &[]),
    keyed("CITY", "ITCD", &["ABBR"]),
    keyed("CLST", "CCOD", &[]),
    keyed("COUL", "COUC", &["REGC"]),
    keyed("DLYL", "DCOD", &[]),
    keyed("FLTL", "FTYP", &[]),
    keyed("GLST", "GCOD", &[]),
    keyed("HLTR", "HLTC", &[]),
    keyed("ORGN", "OGID", &["OCAT"]),
    keyed("PLST", "PCOD", &[]),
    keyed("REGL", "REGC", &[]),
    keyed("REGN", "RNUM", &[]),
    keyed("SLST", "SCOD", &[]),
    keyed("STTS", "STTC", &[]),
    keyed("TLST", "TCOD", &[]),
    ReferenceType { personal: true, ..keyed("VIPL", "VPCD", &[]) },
    keyed("VIPS", "VSCD", &[]),
];

/// The reference type of this name.
pub fn reference(name: &str) -> Option<&'static ReferenceType> {
    REFERENCE_TYPES.iter().find(|reference| reference.name == name)
}
