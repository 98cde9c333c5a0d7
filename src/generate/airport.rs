//! The airport that the feed describes: its carriers, routes and resources.

use std::fmt::{self, Display};

/// The airport's own code, which no real airport is meant by.
pub(super) const HOME: &str = "ZZZ";

/// IATA code, ICAO code, and English and Chinese names.
pub(super) const AIRLINES: [[&str; 4]; 8] = [
    ["CA", "CCA", "Air China", "中国国际航空"],
    ["MU", "CES", "China Eastern", "中国东方航空"],
    ["CZ", "CSN", "China Southern", "中国南方航空"],
    ["HU", "CHH", "Hainan Airlines", "海南航空"],
    ["3U", "CSC", "Sichuan Airlines", "四川航空"],
    ["ZH", "CSZ", "Shenzhen Airlines", "深圳航空"],
    ["MF", "CXA", "Xiamen Airlines", "厦门航空"],
    ["SC", "CDG", "Shandong Airlines", "山东航空"],
];

/// The other end of a route.
pub(super) struct Station {
    pub code: &'static str,
    pub names: [&'static str; 2],
    pub country: &'static str,
    pub minutes_away: i64,
}

impl Station {
    /// Domestic or international, as `FLIN` says it.
    pub fn category(&self) -> &'static str {
        if self.country == "PRC" { "D" } else { "I" }
    }
}

pub(super) const STATIONS: [Station; 10] = [
    Station { code: "PEK", names: ["Beijing", "北京"], country: "PRC", minutes_away: 130 },
    Station { code: "PVG", names: ["Shanghai", "上海"], country: "PRC", minutes_away: 110 },
    Station { code: "CAN", names: ["Guangzhou", "广州"], country: "PRC", minutes_away: 120 },
    Station { code: "CTU", names: ["Chengdu", "成都"], country: "PRC", minutes_away: 90 },
    Station { code: "XIY", names: ["Xi'an", "西安"], country: "PRC", minutes_away: 80 },
    Station { code: "KMG", names: ["Kunming", "昆明"], country: "PRC", minutes_away: 125 },
    Station { code: "HRB", names: ["Harbin", "哈尔滨"], country: "PRC", minutes_away: 200 },
    Station { code: "SYX", names: ["Sanya", "三亚"], country: "PRC", minutes_away: 160 },
    Station { code: "BKK", names: ["Bangkok", "曼谷"], country: "THA", minutes_away: 215 },
    Station { code: "ICN", names: ["Seoul", "首尔"], country: "KOR", minutes_away: 180 },
];

/// IATA type, ICAO type and seats.
pub(super) const AIRCRAFT: [(&str, &str, u32); 5] =
    [("320", "A320", 164), ("321", "A321", 195), ("738", "B738", 172), ("333", "A333", 301), ("789", "B789", 293)];

/// Code, and English and Chinese descriptions.
pub(super) const DELAYS: [[&str; 3]; 4] = [
    ["71", "Weather at the departure station", "起飞机场天气"],
    ["81", "Flow control en route", "航路流量控制"],
    ["41", "Aircraft defect &amp; repair", "机械故障"],
    ["93", "Late inbound aircraft", "前序航班晚到"],
];

/// Remarks, in both of the airport's languages.
pub(super) const REMARKS: [&str; 6] = [
    "轮椅旅客2名",
    "中转旅客较多，请优先保障",
    "无人陪伴儿童 UM x1",
    "Crew change &amp; catering at the stand",
    "Connections &lt; 45 min, bags first",
    "Live animals in the aft hold",
];

/// The longest that a visit holds its stand, with a margin, in minutes.
const LONGEST_STAY: u32 = 140;
/// The minutes over which a day's arrivals are spread.
pub(super) const TRAFFIC_MINUTES: u32 = 16 * 60;

/// A stand. Contact stands count from 101 and each has the gate of its number; remote ones begin with `R`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stand {
    Contact(u32),
    Remote(u32),
}

impl Display for Stand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Contact(number) => write!(formatter, "{}", 101 + number),
            Self::Remote(number) => write!(formatter, "R{:02}", 1 + number),
        }
    }
}

/// How many resources the airport has.
pub(super) struct Airport {
    /// Enough that taking them in turn gives no conflict at the height of a wave. A multiple of four.
    pub contact_stands: u32,
    pub aircraft: u32,
}

impl Airport {
    pub fn sized_for(flights_per_day: u32) -> Self {
        let aircraft = flights_per_day.div_ceil(2);
        let at_peak = u64::from(aircraft) * u64::from(LONGEST_STAY) * 3 / 2 / u64::from(TRAFFIC_MINUTES);
        Self { contact_stands: (at_peak as u32 + 2).next_multiple_of(4), aircraft }
    }

    /// Half of them take stand changes, and half ad hoc flights.
    pub fn remote_stands(&self) -> u32 {
        self.contact_stands / 2
    }
}

pub(super) fn gate(number: u32) -> String {
    format!("G{:02}", 1 + number)
}

pub(super) fn registration(aircraft: u32) -> String {
    format!("B-{}", 1001 + aircraft)
}

pub(super) const CAROUSELS: u32 = 12;
pub(super) const DESKS: u32 = 60;
pub(super) const CHUTES: u32 = 16;
