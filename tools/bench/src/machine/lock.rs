//! Keeps timing apart from the machine's other work through a lock file, if one is named.

use std::fs::File;
use std::io;
use std::path::Path;

pub struct MachineLock(Option<File>);

impl MachineLock {
    pub fn new(lock: Option<&Path>) -> io::Result<Self> {
        lock.map(|path| File::options().append(true).create(true).open(path)).transpose().map(Self)
    }

    /// What follows is not timed, and may run beside other work.
    pub fn share(&self, what: &str) -> io::Result<()> {
        self.take(what, File::lock_shared)
    }

    /// What follows is timed.
    pub fn run_alone(&self, what: &str) -> io::Result<()> {
        self.take(what, File::lock)
    }

    fn take(&self, what: &str, lock: fn(&File) -> io::Result<()>) -> io::Result<()> {
        if let Some(file) = &self.0 {
            file.unlock()?;
            lock(file)?;
        }
        eprintln!("{} {what}", chrono::Utc::now().format("%T"));
        Ok(())
    }
}
