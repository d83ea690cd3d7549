//! nginx, serving a lookup's reply from a file.

use std::net::{Ipv4Addr, SocketAddr};

use tempfile::TempDir;
use testkit::{Nginx, free_port};
use uuid::Uuid;

pub struct StaticFile {
    pub address: SocketAddr,
    _nginx: Nginx,
    _folder: TempDir,
}

impl StaticFile {
    pub async fn serve(template_id: Uuid, reply: &str) -> anyhow::Result<Self> {
        let (folder, port) = (tempfile::tempdir()?, free_port());
        let templates = folder.path().join("files/v1/templates");
        std::fs::create_dir_all(&templates)?;
        std::fs::write(templates.join(template_id.to_string()), reply)?;
        // `sendfile` stays off, so that the head and so small a body go out in one write.
        let directives = format!(
            "open_file_cache max=1000; keepalive_requests 1000000000; default_type application/json;
             server {{ listen 127.0.0.1:{port}; root files; }}"
        );
        let nginx = Nginx::start(folder.path(), port, &directives).await;
        Ok(Self { address: (Ipv4Addr::LOCALHOST, port).into(), _nginx: nginx, _folder: folder })
    }
}
