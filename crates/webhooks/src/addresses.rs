//! Which addresses a webhook may be sent to. A shop must not reach the operator's own network through one.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};

use anyhow::Context;
use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

const MAX_URL_BYTES: usize = 2000;
const NOT_PUBLIC: &str = "is not a public address; the operator can allow it with webhooks.allowed_networks";

/// From IANA's registries of special addresses. Of IPv6, only 2000::/3 is public at all. 168.63.129.16 looks public, but
/// is the address at which a machine on Azure reaches its own host.
static SPECIAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
     192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
     ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split(' ')
        .flat_map(str::parse)
        .collect()
});

#[derive(Clone)]
pub(crate) struct Guard {
    also_allowed: Arc<[IpNet]>,
}

impl Guard {
    pub fn new<'n>(also_allowed: impl Iterator<Item = &'n str>) -> anyhow::Result<Self> {
        let read = |text: &str| {
            let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            network.with_context(|| format!("webhooks.allowed_networks: {text} is not a network such as 10.0.0.0/8"))
        };
        Ok(Self { also_allowed: also_allowed.map(read).collect::<Result<_, _>>()? })
    }

    fn allows(&self, address: IpAddr) -> bool {
        let is_among = |networks: &[IpNet]| networks.iter().any(|network| network.contains(&address.to_canonical()));
        !is_among(&SPECIAL) || is_among(&self.also_allowed)
    }

    /// A name is only judged when it is resolved. The error completes a sentence about the URL.
    pub fn check(&self, url: &str) -> Result<Url, &'static str> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_BYTES);
        let url = url.ok_or("must be an http or https URL of up to 2,000 characters")?;
        match url.host() {
            _ if !url.username().is_empty() || url.password().is_some() => {
                Err("must have no user or password; check the signature instead")
            }
            Some(Host::Ipv4(address)) if !self.allows(address.into()) => Err(NOT_PUBLIC),
            Some(Host::Ipv6(address)) if !self.allows(address.into()) => Err(NOT_PUBLIC),
            _ => Ok(url),
        }
    }
}

/// The client dials only what this gives, so a name cannot change its address between the check and the use.
impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let allowed: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.filter(|it| guard.allows(it.ip())).collect();
            if allowed.is_empty() {
                return Err(format!("{} {NOT_PUBLIC}", name.as_str()).into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_pass_however_they_are_written() {
        let guard = Guard::new([].into_iter()).unwrap();
        let passes = |host: &str| guard.check(&format!("http://{host}/")).is_ok();
        let refused = "127.0.0.1 127.1 2130706433 0x7f.1 0 10.1.2.3 172.31.255.255 192.168.0.1 169.254.169.254 100.64.0.1 224.0.0.1 \
                       255.255.255.255 [::1] [::] [::ffff:10.0.0.1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [2001::1] [fd00::1] [fe80::1] \
                       [ff02::1] 168.63.129.16 [::ffff:168.63.129.16] user@8.8.8.8";
        for host in refused.split(' ') {
            assert!(!passes(host), "{host}");
        }
        for host in [
            "8.8.8.8",
            "168.63.129.17",
            "172.32.0.1",
            "100.128.0.1",
            "[::ffff:8.8.8.8]",
            "[2606:4700::1]",
            "shop.example",
        ] {
            assert!(passes(host), "{host}");
        }
        assert_eq!(SPECIAL.len(), 22);
        assert!(guard.check("file:///etc/passwd").is_err());
    }

    #[test]
    fn the_operator_opens_other_networks() {
        let guard = Guard::new(["10.1.0.0/16", "::1"].into_iter()).unwrap();
        let passes = |host: &str| guard.check(&format!("http://{host}/")).is_ok();
        assert_eq!(["10.1.2.3", "[::1]", "10.2.0.1", "127.0.0.1"].map(passes), [true, true, false, false]);
        assert!(Guard::new(["10.0.0.0/33"].into_iter()).is_err());
    }
}
