use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;

/// Below those of `scripts/stack`, and those that the system hands to outgoing connections. Either could take a stopped
/// server's place.
const PORTS: Range<u16> = 10_000..20_000;

/// A loopback port that is free now, and that no test is given again while this process lives.
pub fn free_port() -> u16 {
    let first = (uuid::Uuid::new_v4().as_u128() % PORTS.len() as u128) as usize;
    PORTS.cycle().skip(first).take(PORTS.len()).find(|&port| reserve(port)).expect("a free loopback port")
}

/// The UDP port of the same number stands for the reservation, since other processes see it and no server needs it.
fn reserve(port: u16) -> bool {
    let address = (Ipv4Addr::LOCALHOST, port);
    UdpSocket::bind(address).map(std::mem::forget).is_ok() && TcpListener::bind(address).is_ok()
}
