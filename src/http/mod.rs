//! The HTTP API, health and metrics. They read committed state on threads of their own, and never hold up the dataflow.

mod access;
mod api;
mod backlog;
mod console;
mod fault;
mod input;
mod metrics;
mod openapi;
mod page;
mod pool;
mod posts;
mod route;
mod routes;
pub mod status;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_openssl::{OpenSSLAcceptor, OpenSSLConfig};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::config::{Http, Settings, SettingsError};
use crate::jobs::Jobs;
use crate::runtime::Handle;
use api::Api;
use fault::Fault;

/// How long a new connection may stay silent.
const FIRST_REQUEST_WAIT: Duration = Duration::from_secs(30);
/// How long answers in flight may hold up an exit.
const STOP_WAIT: Duration = Duration::from_secs(1);

/// The job answers over HTTP while this lasts.
#[must_use]
pub struct Server {
    address: SocketAddr,
    control: axum_server::Handle<SocketAddr>,
    serving: Option<(Runtime, JoinHandle<std::io::Result<()>>)>,
}

impl Server {
    /// Listens at `msgx.http.listen`.
    pub fn start(settings: &Settings, job: Handle, jobs: Jobs) -> Result<Self> {
        let (tls, listener) = (tls(&settings.msgx.http)?, listen(settings.msgx.http.listen)?);
        let (address, control) = (listener.local_addr()?, axum_server::Handle::new());
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).thread_name("http").enable_all().build()?;
        let server = runtime.block_on(async { axum_server::from_tcp(listener) })?;
        let server = server.handle(control.clone()).first_request_timeout(FIRST_REQUEST_WAIT);
        let service = router(Arc::new(Api::new(settings, job, jobs))).into_make_service();
        tracing::info!(url = url(&settings.msgx.http, address), "listening");
        let task = match tls {
            Some(tls) => runtime.spawn(server.acceptor(tls.acceptor(NoDelayAcceptor)).serve(service)),
            None => runtime.spawn(server.acceptor(NoDelayAcceptor).serve(service)),
        };
        Ok(Self { address, control, serving: Some((runtime, task)) })
    }

    /// Where it listens, with the port that the system chose if the settings say 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.control.graceful_shutdown(Some(STOP_WAIT));
        if let Some((runtime, task)) = self.serving.take() {
            drop(runtime.block_on(task));
            // A call to a frozen server may still be running.
            runtime.shutdown_background();
        }
    }
}

/// The URL by which this machine reaches a job with these settings that listens at `address`.
pub fn url(http: &Http, address: SocketAddr) -> String {
    let scheme = if http.tls_certificate.is_some() { "https" } else { "http" };
    match address.ip().is_unspecified() {
        true => format!("{scheme}://localhost:{}", address.port()),
        false => format!("{scheme}://{address}"),
    }
}

fn router(api: Arc<Api>) -> Router {
    let unknown = |status| async move { Fault::new(status, "no such route; /api/v1/openapi.json lists them") };
    routes::all()
        .into_iter()
        .fold(Router::new(), |router, route| router.route(route.path, route.service))
        .with_state(api.clone())
        .merge(console::router())
        .fallback(move || unknown(StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(move || unknown(StatusCode::METHOD_NOT_ALLOWED))
        .layer(from_fn_with_state(api, access::guard))
}

fn listen(address: SocketAddr) -> Result<TcpListener, SettingsError> {
    TcpListener::bind(address).map_err(|error| SettingsError {
        key: "msgx.http.listen".into(),
        problem: format!("cannot listen at {address}: {error}; stop what has that port, or choose another address"),
    })
}

fn tls(http: &Http) -> Result<Option<OpenSSLAcceptor>, SettingsError> {
    let Some((chain, key)) = http.tls_certificate.as_ref().zip(http.tls_key.as_ref()) else { return Ok(None) };
    let config = OpenSSLConfig::from_pem_chain_file(chain, key).map_err(|error| SettingsError {
        key: "msgx.http.tls-certificate".into(),
        problem: format!("give a PEM chain here and its private key in msgx.http.tls-key; these fail: {error}"),
    })?;
    Ok(Some(OpenSSLAcceptor::new(config)))
}
