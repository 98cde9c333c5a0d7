//! Logs: text on a terminal and JSON lines otherwise, to stderr and optionally to Logstash.
//!
//! Each destination has its own thread and a bounded queue. When the queue is full, lines are dropped and counted.

mod json;
mod logstash;
mod queue;
#[cfg(test)]
mod tests;

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::Dispatch;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{EnvFilter, fmt};

use crate::config::Settings;
use json::JsonLines;
use logstash::Logstash;
use queue::Queue;

/// How long the last lines may hold up an exit.
const LAST_LINES_WAIT: Duration = Duration::from_secs(1);

/// Keep it until the end. Dropping it waits briefly for queued lines to be written.
#[must_use]
pub struct Guard(Vec<Arc<Queue>>);

impl Drop for Guard {
    fn drop(&mut self) {
        let deadline = Instant::now() + LAST_LINES_WAIT;
        self.0.iter().for_each(|queue| queue.close(deadline));
    }
}

/// Sends this process's logs where the settings say, unless they already go somewhere.
pub fn init(settings: &Settings) -> Guard {
    let (dispatch, guard) = dispatch(settings, std::io::stderr(), std::io::stderr().is_terminal());
    let _ = tracing::dispatcher::set_global_default(dispatch);
    guard
}

fn dispatch(settings: &Settings, mut console: impl Write + Send + 'static, is_terminal: bool) -> (Dispatch, Guard) {
    let log = &settings.msgx.log;
    // A closed stderr will not open again, so its lines are not kept for another try.
    let console = Queue::start("stderr", move |lines| {
        let _ = console.write_all(lines);
        Ok(())
    });
    let logstash = log.logstash.as_ref().map(|address| {
        let mut logstash = Logstash::new(address, &log.tls);
        Queue::start("logstash", move |lines| logstash.send(lines))
    });
    let has_colour = std::env::var_os("NO_COLOR").is_none();
    let text = is_terminal.then(|| fmt::layer().with_target(false).with_ansi(has_colour).with_writer(console.clone()));
    let queues: Vec<_> = (!is_terminal).then(|| console.clone()).into_iter().chain(logstash.clone()).collect();
    let json = (!queues.is_empty()).then(|| JsonLines { service: settings.msgx.service_name.clone(), queues });
    let subscriber = tracing_subscriber::registry().with(EnvFilter::new(&log.level)).with(text).with(json);
    (subscriber.into(), Guard([console].into_iter().chain(logstash).collect()))
}
