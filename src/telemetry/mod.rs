//! What the job says about itself.

pub mod latency;
pub mod logs;
pub mod report;
