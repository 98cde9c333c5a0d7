//! What a real feed gets wrong now and then. None of it holds up the messages behind it.

use fastrand::Rng;

/// A resend of a message, or a broken copy of it, about once in 300.
pub(super) fn after(xml: &str, rng: &mut Rng) -> Option<String> {
    let spoiled = |sound: &str, broken: &str| xml.contains(sound).then(|| xml.replacen(sound, broken, 1));
    match rng.u16(..2400) {
        0..4 => Some(xml.to_owned()),
        4 => Some(xml[..xml.floor_char_boundary(xml.len() / 2)].to_owned()),
        5 => spoiled("<FLID>", "<FLID>#").or_else(|| spoiled("<RECS>", "<RECS>1")),
        6 => spoiled("<DTTM>", "<DTTM>T"),
        7 => spoiled("</FLOP>", "</FLOP></MSG><MSG>"),
        8..20 => spoiled("<ESTT>", "<ESTT>?"),
        20..400 => spoiled("<RECS>", "<RECS>1"),
        _ => None,
    }
}
