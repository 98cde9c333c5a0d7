//! An event as one line of JSON, with the field names that Logstash's own encoder uses.

use std::fmt::Debug;
use std::sync::Arc;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

use super::queue::Queue;

pub struct JsonLines {
    pub service: String,
    pub queues: Vec<Arc<Queue>>,
}

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        fields.set("@timestamp", format!("{:.3}", jiff::Timestamp::now()));
        fields.set("@version", "1");
        fields.set("level", event.metadata().level().as_str());
        fields.set("logger_name", event.metadata().target());
        fields.set("thread_name", std::thread::current().name());
        fields.set("service_name", self.service.as_str());
        let line = format!("{}\n", Value::Object(fields.0));
        self.queues.iter().for_each(|queue| queue.push(line.as_bytes()));
    }
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.name(), value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field.name(), value);
    }
}
