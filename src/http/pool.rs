//! A few connections for blocking calls. A frozen server takes up these, and nothing else.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::fault::{Answer, Fault};

pub struct Pool<C> {
    idle: Arc<Mutex<Vec<C>>>,
    turns: Arc<Semaphore>,
    patience: Duration,
    /// What a caller is told when the patience runs out.
    overdue: &'static str,
}

impl<C: Send + 'static> Pool<C> {
    pub fn new(size: usize, open: impl FnMut() -> C, patience: Duration, overdue: &'static str) -> Self {
        let idle = Arc::new(Mutex::new(std::iter::repeat_with(open).take(size).collect()));
        Self { idle, turns: Arc::new(Semaphore::new(size)), patience, overdue }
    }

    /// Runs `work` on a thread that may block. Work that has begun goes on after its caller has given up.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce(&mut C) -> Answer<T> + Send + 'static) -> Answer<T> {
        let done = async {
            let (turn, idle) = (self.turns.clone().acquire_owned().await.expect("it stays open"), self.idle.clone());
            let working = tokio::task::spawn_blocking(move || {
                let mut connection = idle.lock().pop().expect("each turn has a connection");
                let answer = work(&mut connection);
                idle.lock().push(connection);
                drop(turn);
                answer
            });
            working.await.map_err(|_| Fault::unavailable("the job is stopping"))?
        };
        within(self.patience, self.overdue, done).await
    }
}

/// The answer, or else `overdue` once the patience has run out.
pub async fn within<T>(patience: Duration, overdue: &str, answer: impl Future<Output = Answer<T>>) -> Answer<T> {
    tokio::time::timeout(patience, answer).await.map_err(|_| Fault::new(StatusCode::GATEWAY_TIMEOUT, overdue))?
}
