//! Who may ask what: tokens, and the checks that keep other sites' pages out.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::api::Api;
use super::fault::{Answer, Fault};
use crate::config::{Http, Secret, Settings};

/// Set on every answer that has not set its own.
const SECURITY_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// What a caller may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Use the probes and load the console's files.
    Anyone,
    /// Read committed state.
    Reader,
    /// Also command, and read raw messages.
    Operator,
}

impl Access {
    /// What a request with these headers may do. With no token set, which only loopback allows, that is everything.
    pub(super) fn of(headers: &HeaderMap, http: &Http) -> Self {
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer ")).map(|(_, token)| token);
        let is = |token: &Secret| given.is_some_and(|given| given.ct_eq(token.expose().as_bytes()).into());
        match (http.reader_token.as_ref().map(is), http.operator_token.as_ref().map(is)) {
            (None, None) | (_, Some(true)) => Self::Operator,
            (None | Some(true), _) => Self::Reader,
            (Some(false), _) => Self::Anyone,
        }
    }

    pub(super) fn require(self, needed: Self) -> Answer<()> {
        match self {
            _ if self >= needed => Ok(()),
            Self::Anyone => Err(Fault::new(
                StatusCode::UNAUTHORIZED,
                "the token is missing or wrong; send the reader's or the operator's as Authorization: Bearer",
            )),
            _ => Err(forbidden("only an operator may do this; use the token in msgx.http.operator-token")),
        }
    }
}

fn forbidden(error: &str) -> Fault {
    Fault::new(StatusCode::FORBIDDEN, error)
}

/// Refuses requests made by another site's page, and tells browsers what ours may do.
pub(super) async fn guard(State(api): State<Arc<Api>>, request: Request, next: Next) -> Response {
    let has_body = !request.body().is_end_stream();
    let mut response = match check_site(&request, &api.settings) {
        Ok(()) => next.run(request).await,
        Err(fault) => fault.into_response(),
    };
    // A refusal may leave the body unread, which ends the connection. The client must not send its next request there.
    if has_body && !response.status().is_success() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check_site(request: &Request, settings: &Settings) -> Answer<()> {
    let text = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let authority = request.uri().authority().cloned().or_else(|| text("host")?.parse::<Authority>().ok());
    // A hostile page can point a name of its own at our address, and is then of the same origin.
    let Some(authority) = authority.filter(|authority| is_our_host(authority.host(), settings)) else {
        return Err(forbidden("this job is not known by that host name; add it to msgx.http.allowed-hosts"));
    };
    // A proxy in front may add TLS, so a plain job also takes its own `https` origin.
    let is_ours = |origin: &str| {
        let plain = || origin.strip_prefix("http://").filter(|_| settings.msgx.http.tls_certificate.is_none());
        origin.strip_prefix("https://").or_else(plain).is_some_and(|origin| authority == *origin)
    };
    let is_link_to_console = request.method() == Method::GET && request.uri().path() == "/";
    let is_from_here = text("sec-fetch-site").is_none_or(|site| matches!(site, "same-origin" | "none"));
    match text("origin").is_none_or(is_ours) && (is_from_here || is_link_to_console) {
        true => Ok(()),
        false => Err(forbidden("a page from another origin may not use this API; open the job's own console")),
    }
}

fn is_our_host(host: &str, settings: &Settings) -> bool {
    let http = &settings.msgx.http;
    let is_address = |ip: IpAddr| ip.is_loopback() || !http.listen.ip().is_loopback();
    let names = http.allowed_hosts.iter().chain(&settings.eureka.instance_host).map(String::as_str);
    host.trim_matches(['[', ']']).parse().is_ok_and(is_address)
        || names.chain(["localhost"]).any(|name| name.eq_ignore_ascii_case(host))
}
