//! Apache Kafka, as one KRaft node.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rdkafka::admin::{AdminClient, AdminOptions, AlterConfig, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::server::Folder;
use crate::wait::PATIENCE;
use crate::{Certificates, Server, free_port, java, wait_for};

/// A Kafka broker. As by default, it creates a topic of one partition when a producer asks for it.
pub struct Kafka {
    /// Kills, restarts and freezes it. A restart takes some ten seconds, until the killed broker's session expires.
    pub server: Server,
    secure_ports: Option<SecurePorts>,
}

#[derive(Clone, Copy)]
struct SecurePorts {
    tls: u16,
    sasl: u16,
}

/// One record of a topic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Where it lies.
    pub partition: i32,
    /// Its key; empty if it has none.
    pub key: String,
    /// Its value; empty if it has none.
    pub value: String,
    /// When its producer sent it, in milliseconds since 1970.
    pub sent_at_ms: i64,
}

impl Kafka {
    /// The user that the SASL listener knows.
    pub const USER: &str = "msgx";
    /// That user's password.
    pub const PASSWORD: &str = "throwaway-password";

    /// Starts an empty broker.
    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// Starts one with further properties, such as `auto.create.topics.enable=false`.
    pub fn start_with(properties: &[&str]) -> Result<Self> {
        Self::launch(Folder::new("kafka")?, properties, None)
    }

    /// Starts one that also listens at [`tls_address`](Self::tls_address) and [`sasl_address`](Self::sasl_address).
    pub fn start_tls(certificates: &Certificates) -> Result<Self> {
        let folder = Folder::new("kafka")?;
        let key_store = [fs::read(&certificates.key)?, fs::read(&certificates.certificate)?].concat();
        fs::write(folder.join("key-store.pem"), key_store)?;
        let (user, password) = (Self::USER, Self::PASSWORD);
        let properties = format!(
            "ssl.keystore.type=PEM
             ssl.keystore.location=key-store.pem
             sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256
             listener.name.sasl_ssl.plain.sasl.jaas.config=\
               org.apache.kafka.common.security.plain.PlainLoginModule required user_{user}=\"{password}\";
             listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=\
               org.apache.kafka.common.security.scram.ScramLoginModule required;"
        );
        Self::launch(folder, &[&properties], Some(SecurePorts { tls: free_port(), sasl: free_port() }))
    }

    /// `host:port` of the plain listener.
    pub fn address(&self) -> String {
        address(self.server.port())
    }

    /// `host:port` for `security.protocol=ssl`. Panics unless the broker was started with TLS.
    pub fn tls_address(&self) -> String {
        address(self.secure_ports.expect("a broker from `start_tls`").tls)
    }

    /// `host:port` for `sasl_ssl`, with `PLAIN` or `SCRAM-SHA-256`. Panics unless the broker was started with TLS.
    pub fn sasl_address(&self) -> String {
        address(self.secure_ports.expect("a broker from `start_tls`").sasl)
    }

    /// Creates topics, and waits until every partition answers.
    pub fn create_topics(&self, names: &[impl AsRef<str>], partitions: i32) -> Result<()> {
        let topics: Vec<_> =
            names.iter().map(|name| NewTopic::new(name.as_ref(), partitions, TopicReplication::Fixed(1))).collect();
        let admin: AdminClient<_> = client_config(self.server.port()).create()?;
        for outcome in pollster::block_on(admin.create_topics(&topics, &AdminOptions::new()))? {
            outcome.map_err(|(topic, error)| anyhow!("creating the topic {topic}: {error}"))?;
        }
        for name in names {
            wait_for("a new topic's leaders", || Ok(self.count(name.as_ref()).is_ok()))?;
        }
        Ok(())
    }

    /// Gives a topic this one setting, such as `max.message.bytes`, and the broker's defaults for the rest.
    pub fn configure_topic(&self, topic: &str, key: &str, value: &str) -> Result<()> {
        let admin: AdminClient<_> = client_config(self.server.port()).create()?;
        let (topic, options) = (ResourceSpecifier::Topic(topic), AdminOptions::new());
        for outcome in pollster::block_on(admin.alter_configs([&AlterConfig::new(topic).set(key, value)], &options))? {
            outcome.map_err(|(_, error)| anyhow!("setting {key}: {error}"))?;
        }
        let is_in_force = || {
            let described = pollster::block_on(admin.describe_configs([&topic], &options))?;
            Ok(described.iter().flatten().any(|topic| topic.get(key).and_then(|it| it.value.as_deref()) == Some(value)))
        };
        wait_for("a topic's new setting", is_in_force).map(drop)
    }

    /// Deletes topics, to free the disk between the rounds of a benchmark.
    pub fn delete_topics(&self, names: &[impl AsRef<str>]) -> Result<()> {
        let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
        let admin: AdminClient<_> = client_config(self.server.port()).create()?;
        for outcome in pollster::block_on(admin.delete_topics(&names, &AdminOptions::new()))? {
            outcome.map_err(|(topic, error)| anyhow!("deleting the topic {topic}: {error}"))?;
        }
        Ok(())
    }

    /// How many records a topic holds. A missing topic is an error.
    pub fn count(&self, topic: &str) -> Result<u64> {
        let client: BaseConsumer = client_config(self.server.port()).create()?;
        let mut count = 0;
        for partition in partitions(&client, topic)? {
            let (first, end) = client.fetch_watermarks(topic, partition, PATIENCE)?;
            count += u64::try_from(end - first)?;
        }
        Ok(count)
    }

    /// As many records as the topic holds now, partition by partition, each in its order.
    pub fn read_topic(&self, topic: &str) -> Result<Vec<Record>> {
        let (count, consumer) = (self.count(topic)?, self.consumer(topic)?);
        let mut records = (0..count).map(|_| consumer.next_record()).collect::<Result<Vec<_>>>()?;
        records.sort_by_key(|record| record.partition);
        Ok(records)
    }

    /// A consumer of all partitions of an existing topic, from their beginning.
    pub fn consumer(&self, topic: &str) -> Result<Consumer> {
        let client: BaseConsumer = client_config(self.server.port())
            .set("group.id", "msgx-servers")
            .set("enable.auto.commit", "false")
            // The default rests for a second whenever the client's queue fills.
            .set("fetch.queue.backoff.ms", "5")
            .create()?;
        let mut assignment = TopicPartitionList::new();
        for partition in partitions(&client, topic)? {
            assignment.add_partition_offset(topic, partition, Offset::Beginning)?;
        }
        client.assign(&assignment)?;
        Ok(Consumer { client })
    }

    fn launch(folder: Folder, properties: &[&str], secure_ports: Option<SecurePorts>) -> Result<Self> {
        let (port, controller) = (free_port(), address(free_port()));
        let mut listeners = format!("PLAINTEXT://{}", address(port));
        if let Some(SecurePorts { tls, sasl }) = secure_ports {
            listeners += &format!(",SSL://{},SASL_SSL://{}", address(tls), address(sasl));
        }
        let settings = format!(
            "process.roles=broker,controller
             node.id=1
             log.dirs=data
             controller.quorum.voters=1@{controller}
             controller.listener.names=CONTROLLER
             listeners={listeners},CONTROLLER://{controller}
             advertised.listeners={listeners}
             listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
             offsets.topic.replication.factor=1
             offsets.topic.num.partitions=1
             log.cleaner.dedupe.buffer.size=4000000
             {}",
            properties.join("\n")
        );
        fs::write(folder.join("server.properties"), settings)?;

        let mut format = java("kafka")?;
        format.args(["-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format"]);
        format.args(["--config", "server.properties", "--cluster-id", "bXNneC10aHJvd2F3YXktMQ"]);
        if secure_ports.is_some() {
            format.arg("--add-scram").arg(format!("SCRAM-SHA-256=[name={},password={}]", Self::USER, Self::PASSWORD));
        }
        folder.run(&mut format)?;

        let mut daemon = java("kafka")?;
        daemon.args(["-Xmx512m", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]);
        daemon.arg(format!("-Djava.io.tmpdir={}", folder.path().display())).args(["kafka.Kafka", "server.properties"]);
        Ok(Self { server: Server::start(folder, port, daemon, move || lists_its_broker(port))?, secure_ports })
    }
}

/// Reads a topic as it grows.
pub struct Consumer {
    client: BaseConsumer,
}

impl Consumer {
    /// The next record, or `None` if none comes in time. A lost connection is only a wait: the client reconnects.
    pub fn poll(&self, timeout: Duration) -> Option<Record> {
        let message = self.client.poll(timeout)?.ok()?;
        let text = |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
        Some(Record {
            partition: message.partition(),
            key: text(message.key()),
            value: text(message.payload()),
            sent_at_ms: message.timestamp().to_millis().unwrap_or_default(),
        })
    }

    /// The next record, which must come within the time that [`wait_for`] allows.
    pub fn next_record(&self) -> Result<Record> {
        let mut record = None;
        wait_for("a Kafka record", || {
            record = self.poll(Duration::from_secs(1));
            Ok(record.is_some())
        })?;
        record.context("no record")
    }
}

fn address(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

fn client_config(port: u16) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", address(port));
    config
}

fn lists_its_broker(port: u16) -> bool {
    let metadata = client_config(port)
        .create::<BaseConsumer>()
        .and_then(|probe| probe.fetch_metadata(None, Duration::from_secs(1)));
    metadata.is_ok_and(|metadata| !metadata.brokers().is_empty())
}

fn partitions(client: &BaseConsumer, topic: &str) -> Result<Vec<i32>> {
    let metadata = client.fetch_metadata(Some(topic), PATIENCE)?;
    let ids: Vec<_> = metadata.topics().iter().flat_map(|topic| topic.partitions()).map(|each| each.id()).collect();
    ensure!(!ids.is_empty(), "Kafka has no topic {topic}");
    Ok(ids)
}
