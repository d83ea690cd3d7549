//! nginx, ending TLS in front of a server.

use crate::tls::TestCertificates;
use crate::{Nginx, free_port};

pub struct HttpsProxy {
    pub url: String,
    _nginx: Nginx,
    pub certificates: TestCertificates,
}

impl HttpsProxy {
    /// `directives` go beside `proxy_pass`. With none, nginx tells the server neither the host nor the scheme.
    pub async fn start(server_url: &str, directives: &str) -> Self {
        let (certificates, port) = (TestCertificates::generate(), free_port());
        let server = format!(
            "server {{ listen 127.0.0.1:{port} ssl; ssl_certificate server.pem; ssl_certificate_key server.key;
               location / {{ proxy_pass {server_url}; {directives} }} }}"
        );
        let nginx = Nginx::start(certificates.folder(), port, &server).await;
        Self { url: format!("https://127.0.0.1:{port}"), _nginx: nginx, certificates }
    }
}
