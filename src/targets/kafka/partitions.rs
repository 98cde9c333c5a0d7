//! Which partition a record goes to, and which records may travel together.

use std::time::{Duration, Instant};

use msgx_domain::record::Record;

/// How long a count of partitions is used, as in the Java client. A broker remembers a producer for far longer.
const LIFETIME: Duration = Duration::from_secs(300);

pub struct Partitions {
    /// For each partition, whether it has had a record from this producer.
    introduced: Vec<bool>,
    counted_at: Instant,
}

impl Partitions {
    pub fn new(count: usize) -> Self {
        Self { introduced: vec![false; count], counted_at: Instant::now() }
    }

    pub fn is_current(&self) -> bool {
        self.counted_at.elapsed() < LIFETIME
    }

    /// The partition that the Java client would choose.
    fn of(&self, key: &str) -> usize {
        (murmur2::murmur2(key.as_bytes(), murmur2::KAFKA_SEED) & 0x7fff_ffff) as usize % self.introduced.len()
    }

    /// The partitions of the first records: at least one, within `bytes`, and one at most for a partition that has had
    /// none. Unless all are acknowledged, the producer must not be used again.
    pub fn next_wave(&mut self, records: &[Record], bytes: usize) -> Vec<i32> {
        let (mut wave, mut newcomers, mut total) = (Vec::with_capacity(records.len()), Vec::new(), 0);
        for record in records {
            let partition = self.of(&record.key);
            total += record.value.len().max(1);
            if (total > bytes && !wave.is_empty()) || newcomers.contains(&partition) {
                break;
            }
            if !std::mem::replace(&mut self.introduced[partition], true) {
                newcomers.push(partition);
            }
            wave.push(partition as i32);
        }
        wave
    }
}

#[cfg(test)]
mod tests {
    use msgx_domain::time::Micros;

    use super::*;

    #[test]
    fn a_partition_gets_one_record_before_it_gets_many() {
        let record = Record { at: Micros(0), since: Micros(0), key: "TT0124".into(), value: "12345".into() };
        let (records, mut partitions) = (vec![record; 4], Partitions::new(15));
        assert_eq!(partitions.next_wave(&records, 100), [10]);
        assert_eq!(partitions.next_wave(&records, 100), [10; 4]);
        assert_eq!(partitions.next_wave(&records, 12), [10; 2]);
        assert_eq!(partitions.next_wave(&records, 0), [10]);
    }
}
