//! One librdkafka producer, good until its first failure.

use std::time::{Duration, Instant};

use msgx_domain::record::Record;
use parking_lot::{Condvar, Mutex};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::metadata::Metadata;
use rdkafka::producer::{BaseRecord, DeliveryResult, Producer as _, ProducerContext, PurgeConfig, ThreadedProducer};
use rdkafka::{ClientConfig, ClientContext};

use super::partitions::Partitions;

/// The errors that are about a record. Any other is about the cluster or our clock, and says nothing against the record.
const REJECTIONS: [Code; 4] =
    [Code::MessageSizeTooLarge, Code::MessageBatchTooLarge, Code::InvalidRecord, Code::InvalidMessageSize];

/// The pause between questions about a topic that may just be being created.
const TOPIC_PAUSE: Duration = Duration::from_millis(50);

/// How a wave failed.
pub struct Failure {
    /// How many of its first records were acknowledged.
    pub acknowledged: usize,
    /// The places of the records that the broker rejected. It rejects a whole batch for one of them.
    pub rejected: Vec<usize>,
    pub error: String,
}

impl Failure {
    fn unavailable(error: impl ToString) -> Self {
        Self { acknowledged: 0, rejected: Vec::new(), error: error.to_string() }
    }
}

pub struct Producer {
    client: ThreadedProducer<Reports>,
    topic: String,
    timeout: Duration,
    partitions: Option<Partitions>,
}

impl Producer {
    pub fn new(config: &ClientConfig, topic: &str, timeout: Duration) -> Result<Self, Failure> {
        let client = config.create_with_context(Reports::default()).map_err(|error| match error {
            // Its own text would repeat the value, which may be a password.
            KafkaError::ClientConfig(_, _, name, _) => Failure::unavailable(format!("the property {name} is refused")),
            other => Failure::unavailable(other),
        })?;
        Ok(Self { client, topic: topic.to_owned(), timeout, partitions: None })
    }

    /// Sends a wave of the first records, and returns their number once all of them are acknowledged.
    pub fn send(&mut self, records: &[Record], wave_bytes: usize) -> Result<usize, Failure> {
        let deadline = Instant::now() + self.timeout;
        let mut partitions = match self.partitions.take().filter(Partitions::is_current) {
            Some(partitions) => partitions,
            None => Partitions::new(self.count_partitions(deadline)?),
        };
        let wave = partitions.next_wave(records, wave_bytes);
        self.partitions = Some(partitions);

        let reports = self.client.context();
        *reports.wave.lock() = Wave { answers: vec![None; wave.len()], awaited: wave.len() };
        for (index, (record, partition)) in records.iter().zip(&wave).enumerate() {
            let message = BaseRecord::with_opaque_to(&self.topic, index).partition(*partition);
            if let Err((error, _)) = self.client.send(message.key(record.key.as_bytes()).payload(&record.value[..])) {
                // Nothing may follow a record that was not queued.
                reports.wave.lock().awaited -= wave.len() - index - 1;
                reports.answer(index, Err(code_of(&error)));
                break;
            }
        }
        let mut wave = reports.wave.lock();
        reports.settled.wait_while_until(&mut wave, |wave| wave.awaited > 0, deadline);
        let acknowledged = wave.answers.iter().take_while(|answer| **answer == Some(Ok(()))).count();
        if acknowledged == wave.answers.len() {
            reports.last_error.lock().take();
            return Ok(acknowledged);
        }
        let failed = wave.answers.iter().enumerate().filter_map(|(index, answer)| Some((index, (*answer)?.err()?)));
        let rejected: Vec<_> = failed.filter(|(_, code)| REJECTIONS.contains(code)).collect();
        let error = match (rejected.first(), wave.answers[acknowledged]) {
            (Some((_, code)), _) => code.to_string(),
            (None, Some(Err(code))) => self.with_cause(code),
            (None, _) => self.with_cause(format_args!("no acknowledgement within {:?}", self.timeout)),
        };
        Err(Failure { acknowledged, rejected: rejected.into_iter().map(|(index, _)| index).collect(), error })
    }

    /// The brokers and every topic that this user may see. Asking for no topic by name creates none.
    pub fn cluster(&self) -> Result<Metadata, Failure> {
        let metadata = self.client.client().fetch_metadata(None, self.timeout);
        metadata.map_err(|_| Failure::unavailable(self.with_cause("no broker answers")))
    }

    fn count_partitions(&self, deadline: Instant) -> Result<usize, Failure> {
        let mut problem = None;
        while let Some(remaining) = deadline.checked_duration_since(Instant::now()) {
            let Ok(metadata) = self.client.client().fetch_metadata(Some(&self.topic), remaining) else {
                std::thread::sleep(TOPIC_PAUSE);
                continue;
            };
            match metadata.topics().first().map(|topic| (topic.error().map(Code::from), topic.partitions().len())) {
                Some((None, count @ 1..)) => return Ok(count),
                Some((Some(code), _)) => {
                    problem = Some(format!("{code}; create the topic, and let this user write it"))
                }
                _ => problem = Some("the topic has no partitions yet".to_owned()),
            }
            std::thread::sleep(TOPIC_PAUSE);
        }
        let silence = || self.with_cause("no broker answers; check kafka.bootstrap.servers, TLS and SASL");
        Err(Failure::unavailable(problem.unwrap_or_else(silence)))
    }

    fn with_cause(&self, problem: impl std::fmt::Display) -> String {
        match &*self.client.context().last_error.lock() {
            Some(cause) => format!("{problem} ({cause})"),
            None => problem.to_string(),
        }
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        // The client purges too, but only once its thread has stopped, and would go on sending until then.
        self.client.purge(PurgeConfig::default().queue().inflight());
    }
}

fn code_of(error: &KafkaError) -> Code {
    error.rdkafka_error_code().unwrap_or(Code::Unknown)
}

/// What librdkafka's thread tells the sender.
#[derive(Default)]
struct Reports {
    wave: Mutex<Wave>,
    settled: Condvar,
    last_error: Mutex<Option<String>>,
}

#[derive(Default)]
struct Wave {
    answers: Vec<Option<Result<(), Code>>>,
    awaited: usize,
}

impl Reports {
    fn answer(&self, index: usize, answer: Result<(), Code>) {
        let mut wave = self.wave.lock();
        wave.answers[index] = Some(answer);
        wave.awaited -= 1;
        if wave.awaited == 0 {
            self.settled.notify_one();
        }
    }
}

impl ClientContext for Reports {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        tracing::debug!(facility, "librdkafka: {message}");
    }

    fn error(&self, error: KafkaError, reason: &str) {
        // That all brokers are down follows the error that says why.
        if code_of(&error) != Code::AllBrokersDown {
            *self.last_error.lock() = Some(reason.to_owned());
        }
    }
}

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, index: usize) {
        self.answer(index, result.as_ref().map(drop).map_err(|(error, _)| code_of(error)));
    }
}
