//! The jobs and `doctor`, through the binary.

mod doctor;
mod jobs;
