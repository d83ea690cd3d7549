use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// A throwaway certificate authority, and a certificate from it for `127.0.0.1`.
pub struct TestCertificates {
    folder: TempDir,
}

impl TestCertificates {
    pub fn generate() -> Self {
        let certificates = Self { folder: TempDir::with_prefix("tls-").expect("a scratch folder") };
        certificates.issue("-subj /CN=test-authority -keyout ca.key -out ca.pem");
        certificates.issue(
            "-subj /CN=test-server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE",
        );
        certificates
    }

    pub fn ca_pem(&self) -> Vec<u8> {
        fs::read(self.folder.path().join("ca.pem")).expect("the authority's certificate")
    }

    /// It has `ca.pem`, `server.pem` and `server.key`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn redis_config(&self) -> String {
        let folder = self.folder().display();
        format!(
            "tls-cert-file \"{folder}/server.pem\"\ntls-key-file \"{folder}/server.key\"\n\
             tls-ca-cert-file \"{folder}/ca.pem\"\ntls-auth-clients no"
        )
    }

    fn issue(&self, arguments: &str) {
        let output = Command::new("openssl")
            .args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2".split(' '))
            .args(arguments.split_whitespace())
            .current_dir(self.folder.path())
            .output()
            .expect("openssl on PATH");
        assert!(output.status.success(), "openssl failed: {}", String::from_utf8_lossy(&output.stderr));
    }
}
