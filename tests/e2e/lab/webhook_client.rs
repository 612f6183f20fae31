//! Calls a host's webhooks as the API server does, trusting only what a `clientConfig` names.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    sync::Arc,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, pem::PemObject},
};
use serde_json::Value;

use super::text;

pub struct WebhookClient {
    address: SocketAddr,
    tls: Arc<ClientConfig>,
}

impl WebhookClient {
    pub fn of(config: &Value) -> Self {
        let mut roots = RootCertStore::empty();
        roots
            .add(CertificateDer::from_pem_slice(&STANDARD.decode(text(&config["caBundle"])).unwrap()).unwrap())
            .unwrap();
        #[expect(deprecated, reason = "ring is the provider that the host is built with")]
        let tls = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let tls =
            tls.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        Self { address: text(&config["url"]).split('/').nth(2).unwrap().parse().unwrap(), tls: tls.into() }
    }

    /// The status and the body. `length` is what the request claims to have.
    pub fn post(&self, path: &str, length: usize, body: &str) -> (u16, String) {
        let connection = ClientConnection::new(self.tls.clone(), self.address.ip().into()).unwrap();
        let mut stream = StreamOwned::new(connection, TcpStream::connect(self.address).unwrap());
        let request =
            format!("POST {path} HTTP/1.1\r\nhost: a\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        // A reply that leaves the request unread may end with a reset.
        let _ = stream.read_to_string(&mut reply);
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.into())
    }
}
