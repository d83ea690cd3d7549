//! The three services of one version, on databases that another version may share.

use std::path::PathBuf;

use futures_util::future::join_all;
use testkit::app::{Backing, Client, OPERATOR_KEY, Process};

#[derive(Clone, Copy, Debug)]
pub enum Version {
    Released,
    Current,
}

impl Version {
    /// What [`Backing::spawn`] is given to start one of this version's programs.
    pub fn program(self, backing: &Backing, name: &str) -> String {
        let Self::Released = self else { return name.to_owned() };
        let folder = std::env::var_os("COUPONRY_TEST_RELEASED_BINARIES").map(PathBuf::from);
        let folder =
            folder.expect("COUPONRY_TEST_RELEASED_BINARIES names the folder that scripts/build-released prints");
        // A program's log is written beside it, so it is started by a link in the test's own folder.
        let link = backing.dir.path().join(format!("released-{name}"));
        if !link.exists() {
            std::os::unix::fs::symlink(folder.join(name), &link).unwrap();
        }
        link.display().to_string()
    }
}

/// Its clients carry the operator's key.
pub struct Fleet {
    pub admin: Client,
    pub engine: Client,
    pub engine_process: Process,
    /// Taking this away stops the files, the sweeps and the outbox.
    pub distribution_process: Option<Process>,
    _admin_process: Process,
}

impl Fleet {
    pub async fn start(backing: &Backing, version: Version) -> Self {
        let start = async |name| backing.spawn(&version.program(backing, name)).await;
        let mut started = join_all(["couponry-distribution", "couponry-engine", "couponry-admin"].map(start)).await;
        let (admin_process, engine_process) = (started.pop().unwrap(), started.pop().unwrap());
        Self {
            admin: admin_process.client("admin").with_key(OPERATOR_KEY),
            engine: engine_process.client("engine").with_key(OPERATOR_KEY),
            engine_process,
            distribution_process: started.pop(),
            _admin_process: admin_process,
        }
    }

    /// The client of the service that has this path.
    pub fn serving(&self, path: &str) -> &Client {
        if path.starts_with("/admin") { &self.admin } else { &self.engine }
    }
}
