//! HTTPS with a password, and logs over TLS, against a listener with a private CA's certificate.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use msgexchange::history::SearchHistory;
use msgexchange::telemetry::logs;
use msgx_servers::Certificates;
use native_tls::{Identity, TlsAcceptor};

use super::settings;

/// Takes the first connection that gets through TLS, reads lines up to one that `is_last`, and says 200.
fn listen(certificates: &Certificates, is_last: fn(&str) -> bool) -> Result<(SocketAddr, JoinHandle<Vec<String>>)> {
    let identity = Identity::from_pkcs8(&fs::read(&certificates.certificate)?, &fs::read(&certificates.key)?)?;
    let (acceptor, listener) = (TlsAcceptor::new(identity)?, TcpListener::bind("127.0.0.1:0")?);
    let address = listener.local_addr()?;
    let serve = move || {
        let mut stream = listener.incoming().find_map(|plain| acceptor.accept(plain.unwrap()).ok()).unwrap();
        let mut lines = Vec::new();
        for line in BufReader::new(&mut stream).lines() {
            lines.push(line.unwrap());
            if is_last(&lines[lines.len() - 1]) {
                break;
            }
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
        lines
    };
    Ok((address, thread::spawn(serve)))
}

#[test]
fn a_password_goes_only_to_a_server_that_the_authority_vouches_for() -> Result<()> {
    let certificates = Certificates::new()?;
    let (address, server) = listen(&certificates, str::is_empty)?;
    let write = |ca: &std::path::Path| {
        let sets =
            format!("msgx.history.url=https://msgx:p%40ss@{address}/search/ msgx.history.tls.ca-file={}", ca.display());
        SearchHistory::open(&settings(&sets, &[])?).unwrap().write(&[])
    };
    let error = format!("{:#}", write(&certificates.wrong_ca).unwrap_err());
    assert!(error.contains("certificate") && !error.contains("p%40ss"), "{error}");
    write(&certificates.ca)?;
    let request = server.join().unwrap();
    assert_eq!(request[0], "HEAD /search/msgx-flights HTTP/1.1");
    assert!(request.contains(&"authorization: Basic bXNneDpwQHNz".to_owned()), "{request:?}");
    Ok(())
}

#[test]
fn logs_reach_logstash_over_tls() -> Result<()> {
    let certificates = Certificates::new()?;
    let (address, server) = listen(&certificates, |_| true)?;
    // Logs are the whole process's, so the filter lets only this test's through.
    let sets = format!(
        "msgx.log.level=off,over_tls=info msgx.log.logstash={address} msgx.log.tls.enabled=true msgx.log.tls.ca-file={}",
        certificates.ca.display()
    );
    let _guard = logs::init(&settings(&sets, &[])?);
    tracing::info!(target: "over_tls", "encrypted");
    let line: serde_json::Value = serde_json::from_str(&server.join().unwrap()[0])?;
    assert_eq!((&line["message"], &line["service_name"]), (&"encrypted".into(), &"msgexchangeapi".into()));
    Ok(())
}
