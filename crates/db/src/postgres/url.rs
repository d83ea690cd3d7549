//! Reads a URL as libpq does, where the driver would read it in another way.

use anyhow::{Context, ensure};
use sea_orm::sqlx::ConnectOptions;
use sea_orm::sqlx::postgres::{PgConnectOptions, PgSslMode};

/// The driver logs any other parameter along with its value, which may be a secret.
const DRIVERS_PARAMETERS: &str = "application_name dbname hostaddr options password user statement-cache-capacity \
                                  sslmode ssl-mode sslrootcert ssl-root-cert ssl-ca sslcert ssl-cert sslkey ssl-key";

/// The options for each of the URL's hosts, in its order.
pub(super) fn hosts(url: &str) -> anyhow::Result<Vec<PgConnectOptions>> {
    let rest = url.split_once("://").context("is not a URL")?.1;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let query = Query::read(query);

    let mut found = Vec::new();
    for host in hosts.split(',') {
        for more in query.addresses()? {
            let mut parameters = form_urlencoded::Serializer::new(String::new());
            let parameters = parameters.extend_pairs(query.passed_on.iter().chain(&more)).finish();
            // The parser refuses a user with no host, which libpq takes when the query has the host.
            let host = if host.is_empty() && !user.is_empty() { "localhost" } else { host };
            found.push(query.finish(format!("postgres://{user}{host}/{database}?{parameters}").parse()?));
        }
    }
    // Anything but a plain word may be the rest of a password that has a question mark.
    for parameter in query.ignored.iter().filter(|name| name.chars().all(|c| c.is_ascii_lowercase() || c == '_')) {
        tracing::warn!(parameter, "database.url has a parameter that is ignored");
    }
    if found.iter().any(|host| matches!(host.get_ssl_mode(), PgSslMode::VerifyCa)) {
        tracing::warn!("database.url trusts the system's authorities beside sslrootcert, so use sslmode=verify-full");
    }
    Ok(found)
}

pub(super) fn address(host: &PgConnectOptions) -> String {
    let name = host.get_socket().map_or(host.get_host().to_owned(), |folder| folder.display().to_string());
    format!("{name}:{}", host.get_port())
}

#[derive(Default)]
struct Query {
    passed_on: Vec<(String, String)>,
    ignored: Vec<String>,
    hosts: Vec<String>,
    ports: Vec<String>,
    has_own_authority: bool,
    has_system_authorities: bool,
}

impl Query {
    fn read(text: &str) -> Self {
        let mut query = Self { has_own_authority: std::env::var_os("PGSSLROOTCERT").is_some(), ..Self::default() };
        for (name, value) in form_urlencoded::parse(text.as_bytes()).into_owned() {
            match name.as_str() {
                "host" => query.hosts = value.split(',').map(String::from).collect(),
                "port" => query.ports = value.split(',').map(String::from).collect(),
                "sslrootcert" if value == "system" => query.has_system_authorities = true,
                // Only a primary will ever do.
                "target_session_attrs" => {}
                _ if DRIVERS_PARAMETERS.split(' ').any(|known| known == name) || name.starts_with("options[") => {
                    query.has_own_authority |= name == "sslrootcert";
                    query.passed_on.push((name, value));
                }
                _ => query.ignored.push(name),
            }
        }
        query
    }

    /// The parameters of each address that `host` and `port` list. One port serves all the hosts.
    fn addresses(&self) -> anyhow::Result<Vec<Vec<(String, String)>>> {
        let count = self.hosts.len().max(1);
        ensure!(self.ports.len() <= 1 || self.ports.len() == count, "needs one port, or one for each host");
        let address = |index| {
            let given = [("host", self.hosts.get(index)), ("port", self.ports.get(index).or(self.ports.first()))];
            given.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.clone()))).collect()
        };
        Ok((0..count).map(address).collect())
    }

    fn finish(&self, host: PgConnectOptions) -> PgConnectOptions {
        let ssl_mode = match host.get_ssl_mode() {
            PgSslMode::Disable => PgSslMode::Disable,
            _ if self.has_system_authorities => PgSslMode::VerifyFull,
            // The driver would never try TLS for the first, and would check nothing for the second.
            PgSslMode::Allow => PgSslMode::Prefer,
            PgSslMode::Require if self.has_own_authority => PgSslMode::VerifyCa,
            mode => mode,
        };
        // `couponry shard` finds the processes that still run by this name. One that the operator has set is kept.
        let name = host.get_application_name().unwrap_or(concat!("couponry ", env!("CARGO_PKG_VERSION"))).to_owned();
        // PgBouncer refuses `extra_float_digits`, and nothing here is a float.
        host.ssl_mode(ssl_mode).application_name(&name).extra_float_digits(None).disable_statement_logging()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_hosts_are_read_in_both_of_libpqs_forms() {
        for (url, expected) in [
            ("postgres://ann:p%40ss@a:1,[::1]:2/shop?target_session_attrs=read-write", "a:1 [::1]:2"),
            ("postgresql://ann@/shop?host=a,b&port=1,2", "a:1 b:2"),
            ("postgres:///shop?user=ann&host=a,/run/pg&port=7", "a:7 /run/pg:7"),
        ] {
            let hosts = hosts(url).unwrap();

            assert_eq!(hosts.iter().map(address).collect::<Vec<_>>().join(" "), expected);
            assert!(hosts.iter().all(|host| (host.get_username(), host.get_database()) == ("ann", Some("shop"))));
        }
        assert!(hosts("postgres:///shop?host=a,b,c&port=1,2").is_err());
    }

    #[test]
    fn sslmode_is_as_strict_as_libpqs() {
        for (query, expected) in [
            ("sslmode=allow", "Prefer"),
            ("sslmode=require", "Require"),
            ("sslmode=require&sslrootcert=ca.pem", "VerifyCa"),
            ("sslrootcert=system", "VerifyFull"),
        ] {
            assert_eq!(format!("{:?}", hosts(&format!("postgres://a/b?{query}")).unwrap()[0].get_ssl_mode()), expected);
        }
    }

    #[test]
    fn a_wrong_url_is_not_quoted() {
        let error = hosts("postgres://ann:hunter2@a:port/shop").unwrap_err();

        assert!(!format!("{error:#}").contains("hunter2"), "{error:#}");
    }
}
