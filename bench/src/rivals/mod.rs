//! What msgx is compared with: references that show a floor or a ceiling, and other systems.

pub mod debezium;
pub mod flink;
pub mod read_and_mark;
pub mod row_at_a_time;
pub mod xml_scan;
