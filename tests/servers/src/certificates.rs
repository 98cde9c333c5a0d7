//! A private certificate authority, made with the `openssl` command.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::installed::program;
use crate::server::Folder;

/// PEM files: a CA, a certificate it signed for `127.0.0.1` and `localhost`, and a CA that signed nothing.
pub struct Certificates {
    /// The CA that clients should trust.
    pub ca: PathBuf,
    /// A client that trusts only this CA must refuse the server.
    pub wrong_ca: PathBuf,
    /// The server's certificate.
    pub certificate: PathBuf,
    /// The server's key, as unencrypted PKCS #8.
    pub key: PathBuf,
    _folder: Folder,
}

impl Certificates {
    /// Makes new keys. The files last as long as the value, and a server needs them again when it restarts.
    pub fn new() -> Result<Self> {
        let folder = Folder::new("certificates")?;
        let issue = |name: &str, options: &str| {
            let request = format!(
                "req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=msgx-test-{name} \
                 -keyout {name}.key -out {name}.pem {options}"
            );
            folder.run(Command::new(program("openssl", "openssl")?).args(request.split_whitespace()))
        };
        issue("ca", "")?;
        issue("wrong-ca", "")?;
        issue(
            "server",
            "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
             -addext subjectAltName=IP:127.0.0.1,DNS:localhost",
        )?;
        Ok(Self {
            ca: folder.join("ca.pem"),
            wrong_ca: folder.join("wrong-ca.pem"),
            certificate: folder.join("server.pem"),
            key: folder.join("server.key"),
            _folder: folder,
        })
    }
}
