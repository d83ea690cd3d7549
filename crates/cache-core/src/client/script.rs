//! Lua scripts, run so that they survive `SCRIPT FLUSH` on any topology.

use std::sync::OnceLock;

use redis::{Cmd, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind, ToRedisArgs};

use super::transport::Transport;

pub(crate) struct Script {
    code: &'static str,
    sha: OnceLock<String>,
}

/// Joins Lua files, named relative to the caller's, into one [`Script`].
macro_rules! script {
    ($($file:literal),+) => {
        $crate::client::Script::new(concat!($(include_str!($file)),+))
    };
}
pub(crate) use script;

impl Script {
    pub const fn new(code: &'static str) -> Self {
        Self { code, sha: OnceLock::new() }
    }

    /// There is always at least one key, since that is what a cluster or a proxy routes by.
    pub fn call(&'static self, keys: &[&str]) -> Call {
        let sha = self.sha.get_or_init(|| redis::Script::new(self.code).get_hash().to_owned());
        let mut command = redis::cmd("EVALSHA");
        command.arg(sha).arg(keys.len()).arg(keys);
        Call { code: self.code, command }
    }
}

pub(crate) struct Call {
    code: &'static str,
    command: Cmd,
}

impl Call {
    pub fn arg(mut self, argument: impl ToRedisArgs) -> Self {
        self.command.arg(argument);
        self
    }

    pub(super) async fn send<T: FromRedisValue>(&self, transport: &Transport) -> RedisResult<T> {
        match transport.query(&self.command).await {
            // EVAL reaches the same node and loads the script there; a proxy would refuse SCRIPT LOAD.
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                transport.query(&self.with_code()).await
            }
            reply => reply,
        }
    }

    fn with_code(&self) -> Cmd {
        let mut command = redis::cmd("EVAL");
        command.arg(self.code);
        for argument in self.command.args_iter().skip(2) {
            if let redis::Arg::Simple(bytes) = argument {
                command.arg(bytes);
            }
        }
        command
    }
}
