//! What the job says about itself.

pub mod logs;
