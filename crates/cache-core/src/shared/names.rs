//! The names of a cache's keys and channels in Redis.
//!
//! The hash tag comes before a key's own text, and Redis takes the first pair of braces, so that text cannot move it.
//! The tag holds the shard count, so that a process with another count cannot misread these filter shards.

use crate::Error;
use crate::key::Address;

const LONGEST_NAME: usize = 100;

pub(crate) struct Names {
    prefix: String,
    cache: String,
    shards: u32,
}

impl Names {
    pub fn new(prefix: &str, cache: &str, shards: u32) -> Result<Self, Error> {
        check("the key prefix", prefix, "_-.:")?;
        check("the cache's name", cache, "_-.")?;
        let prefix = prefix.strip_suffix(':').unwrap_or(prefix).to_owned();
        Ok(Self { prefix, cache: cache.to_owned(), shards })
    }

    pub fn cache(&self) -> &str {
        &self.cache
    }

    pub fn shards(&self) -> u32 {
        self.shards
    }

    pub fn entry(&self, address: &Address) -> String {
        self.tagged(address.shard, "entry:", &address.text)
    }

    pub fn lease(&self, address: &Address) -> String {
        self.tagged(address.shard, "lease:", &address.text)
    }

    pub fn filter(&self, shard: u32) -> String {
        self.tagged(shard, "filter", "")
    }

    pub fn origin(&self, shard: u32) -> String {
        self.tagged(shard, "origin", "")
    }

    pub fn pins(&self, shard: u32) -> String {
        self.tagged(shard, "pins", "")
    }

    pub fn changes_channel(&self) -> String {
        format!("{}:{}:changes", self.prefix, self.cache)
    }

    pub fn heartbeat_channel(&self, listener: &str) -> String {
        format!("{}:{}:heartbeat:{listener}", self.prefix, self.cache)
    }

    fn tagged(&self, shard: u32, kind: &str, text: &str) -> String {
        format!("{}:{{{}:{shard}/{}}}:{kind}{text}", self.prefix, self.cache, self.shards)
    }
}

fn check(what: &str, name: &str, punctuation: &str) -> Result<(), Error> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_allowed) {
        Ok(())
    } else {
        Err(Error::config(format!("{what} must be 1 to {LONGEST_NAME} ASCII letters, digits or any of {punctuation}")))
    }
}
