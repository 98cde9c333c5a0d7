//! Writes requests for `COUTMSGS`.

use quick_xml::escape::escape;

use super::{format_dt, format_dttm};
use crate::Text;
use crate::request::Subject;
use crate::rules::Rules;
use crate::time::Micros;

/// The routing id and the document of the `count`th request ever sent.
pub(crate) fn request_document(subject: &Subject, count: u64, at: Micros, rules: &Rules) -> (Text, String) {
    let local = |time: Micros| rules.calendar.local(time.timestamp());
    let (kind, subtype, body) = match subject {
        Subject::Schedule { from, to } => (
            "RQFD",
            "NONE".into(),
            format!("<STDB>{}</STDB><STDE>{}</STDE>", format_dt(local(*from)), format_dt(local(*to))),
        ),
        Subject::Reference(name) => ("RQRD", escape(name.as_str()), format!("<RTYP>{}</RTYP>", escape(name.as_str()))),
    };
    let (sender, sequence, sent) = (escape(rules.requests.sender.as_str()), count % 1_000_000, format_dttm(local(at)));
    let document = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\
         <MSG xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" xsi:noNamespaceSchemaLocation=\"unisysaodbsis.xsd\">\
         <META><SNDR>{sender}</SNDR><SEQN>{sequence:06}</SEQN><DTTM>{sent}</DTTM><TYPE>{kind}</TYPE><STYP>{subtype}</STYP></META>\
         <{kind}>{body}</{kind}></MSG>"
    );
    (rules.requests.sender.clone() + kind, document)
}
