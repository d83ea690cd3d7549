//! Where a request comes from, behind the proxies that the operator trusts.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use actix_web::HttpRequest;
use actix_web::http::header::X_FORWARDED_FOR;
use anyhow::Context;
use ipnet::IpNet;
use service_kit::Settings;

pub struct TrustedProxies(Vec<IpNet>);

impl TrustedProxies {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let network = |text: &str| text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        let networks = settings.engine.trusted_proxies.iter().map(network).collect::<Result<_, _>>();
        networks.map(Self).context("engine.trusted_proxies must list addresses or networks")
    }

    /// The IPv4 address or the IPv6 network that a request comes from.
    pub fn subscriber_of(&self, request: &HttpRequest) -> Option<IpAddr> {
        request.peer_addr().map(|peer| subscriber(self.client_address(request, peer.ip())))
    }

    /// Each proxy appends the address that it saw, so the last one that is not ours is the first that could lie.
    fn client_address(&self, request: &HttpRequest, peer: IpAddr) -> IpAddr {
        let lists = request.headers().get_all(X_FORWARDED_FOR).rev();
        let mut hops = lists.flat_map(|list| list.as_bytes().rsplit(|byte| *byte == b',')).map(parse_hop);
        let mut client = peer.to_canonical();
        while self.0.iter().any(|proxies| proxies.contains(&client)) {
            let Some(Some(hop)) = hops.next() else { break };
            client = hop.to_canonical();
        }
        client
    }
}

/// Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().ok().or_else(|| hop.parse::<SocketAddr>().ok().map(|address| address.ip()))
}

/// One IPv6 subscriber has a whole /64 to choose addresses from.
fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        IpAddr::V4(_) => address,
    }
}
