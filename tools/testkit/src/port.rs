use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// Below the ports that the system hands to outgoing connections, one of which could take a stopped server's place.
const PORTS: Range<u32> = 12_000..32_000;

/// Starts at random, so that test processes running side by side work in different stretches.
static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(uuid::Uuid::new_v4().as_fields().0 >> 8));

/// A loopback port that is free now, and that this process has not handed out before.
pub fn free_port() -> u16 {
    PORTS
        .map(|_| (PORTS.start + NEXT.fetch_add(1, Ordering::Relaxed) % (PORTS.end - PORTS.start)) as u16)
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .expect("a free loopback port")
}
