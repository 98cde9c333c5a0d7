//! A JSON Schema for every record, generated from the types that write them.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::json;

use crate::events::{self, Envelope, Event};
use crate::flight::FlightRecord;
use crate::outcome::Outcome;
use crate::record::{MsgHeader, SchdHeader};
use crate::reference::ReferenceRecord;
use crate::sis::Value;

/// The schema of each record by name: `msg`, `schd`, the lines of the output files, and each event type.
pub fn all() -> Vec<(&'static str, Schema)> {
    let mut schemas = vec![
        ("msg", with_member::<MsgHeader<'_>, Value>("msg", "body")),
        ("schd", with_member::<SchdHeader, Vec<FlightRecord<'_>>>("schd", "flights")),
        ("flight", of::<FlightRecord<'_>>()),
        ("reference", of::<ReferenceRecord>()),
        ("outcome", of::<Outcome>()),
    ];
    schemas.extend(events::schemas());
    schemas
}

fn generator() -> schemars::SchemaGenerator {
    SchemaSettings::draft2020_12().for_serialize().into_generator()
}

fn of<T: JsonSchema>() -> Schema {
    generator().into_root_schema_for::<T>()
}

/// The schema of a record that is written as a header and one more member.
fn with_member<Header: JsonSchema, Member: JsonSchema>(title: &str, name: &str) -> Schema {
    let mut generator = generator();
    let member = generator.subschema_for::<Member>();
    let mut schema = generator.into_root_schema_for::<Header>().to_value();
    schema["title"] = json!(title);
    schema["description"] = json!(format!("A record of the `{title}` topic."));
    schema["properties"][name] = member.to_value();
    schema["required"].as_array_mut().expect("a header has members").push(json!(name));
    schema.try_into().expect("it is still an object")
}

pub(crate) fn event<E: Event>() -> Schema {
    let mut schema = of::<Envelope<'_, E>>().to_value();
    schema["title"] = json!(E::TYPE);
    schema["description"] = json!(format!("An event of the `{}` topic.", E::TOPIC));
    let properties = &mut schema["properties"];
    properties["event_type"]["const"] = json!(E::TYPE);
    properties["aggregate_type"]["const"] = json!(E::AGGREGATE);
    properties["event_id"]["format"] = json!("uuid");
    properties["occurred_at"]["format"] = json!("date-time");
    properties["produced_at"]["format"] = json!("date-time");
    schema.try_into().expect("it is still an object")
}
