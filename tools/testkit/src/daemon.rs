use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// A server process that can be stopped, frozen and started again, and that is killed on drop.
pub(crate) struct Daemon {
    program: OsString,
    arguments: Vec<OsString>,
    log: PathBuf,
    child: Mutex<Option<Child>>,
}

impl Daemon {
    pub fn start(program: OsString, arguments: Vec<OsString>, folder: &Path) -> Self {
        let daemon = Self { program, arguments, log: folder.join("output.log"), child: Mutex::default() };
        daemon.restart();
        daemon
    }

    pub fn restart(&self) {
        self.kill();
        let log = || File::options().create(true).append(true).open(&self.log).expect("a log file");
        let child =
            Command::new(&self.program).args(&self.arguments).stdin(Stdio::null()).stdout(log()).stderr(log()).spawn();
        *self.child() = Some(child.unwrap_or_else(|error| panic!("cannot start {:?}: {error}", self.program)));
    }

    pub fn kill(&self) {
        if let Some(mut child) = self.child().take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    pub fn signal(&self, signal: Signal) {
        let child = self.child();
        let pid = child.as_ref().expect("a running server").id();
        kill(Pid::from_raw(pid as i32), signal).expect("a signal to the server");
    }

    pub fn assert_running(&self) {
        if let Some(status) = self.child().as_mut().and_then(|child| child.try_wait().ok().flatten()) {
            panic!("{:?} ended with {status}:\n{}", self.program, fs::read_to_string(&self.log).unwrap_or_default());
        }
    }

    fn child(&self) -> MutexGuard<'_, Option<Child>> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
    }
}
