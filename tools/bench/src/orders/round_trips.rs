//! How often a lone claim, hold or confirmation waits for PostgreSQL, as seen on the wire between its request and its reply.

use std::cell::RefCell;

use testkit::app::Process;

use super::batch::{Batch, Kind};
use crate::installation::Installation;
use crate::load::{self, Connection};
use crate::report::Report;
use crate::sql_proxy::SqlProxy;

const TARGET: usize = 6;
/// Each of the pool's connections prepares a statement the first time that it runs it.
const WARM_UP_REQUESTS: usize = 40;
const COUNTED_REQUESTS: usize = 21;

/// The statements that each round trip of one request ran.
type RoundTrips = Vec<String>;

pub async fn measure(installation: &Installation, kind: Kind, report: &mut Report) -> anyhow::Result<()> {
    let batch = Batch::prepare(installation, kind, WARM_UP_REQUESTS + COUNTED_REQUESTS).await?;
    let ids = RefCell::new(Vec::new());
    let hold = async |connection: &mut Connection, number| {
        let id = batch.hold(connection, number).await?;
        ids.borrow_mut().push(id);
        Ok(())
    };
    let confirm = async |connection: &mut Connection, number: usize| {
        let id = ids.borrow()[number];
        batch.confirm(connection, id).await
    };
    let mut watch = Watch::start(installation).await?;
    watch.count(&format!("{kind}, SQL round trips of a lone hold"), hold, report).await?;
    watch.count(&format!("{kind}, SQL round trips of a lone confirmation"), confirm, report).await?;
    installation.wait_until_idle().await;
    Ok(())
}

/// A further engine, behind a proxy.
pub struct Watch {
    proxy: SqlProxy,
    connection: Connection,
    _engine: Process,
}

impl Watch {
    pub async fn start(installation: &Installation) -> anyhow::Result<Self> {
        let backing = &installation.app.backing;
        let proxy = SqlProxy::start(backing.get("DATABASE__URL"))?;
        let engine = backing.spawn_with("couponry-engine", &[("DATABASE__URL", &proxy.url)]).await;
        Ok(Self { proxy, connection: Connection::open(load::engine_address(&engine)?).await?, _engine: engine })
    }

    /// Reports the median request, which leaves out the statements of background work.
    pub async fn count(
        &mut self,
        what: &str,
        request: impl AsyncFn(&mut Connection, usize) -> anyhow::Result<()>,
        report: &mut Report,
    ) -> anyhow::Result<()> {
        let mut counted: Vec<RoundTrips> = Vec::new();
        for number in 0..WARM_UP_REQUESTS + COUNTED_REQUESTS {
            self.proxy.take_round_trips();
            request(&mut self.connection, number).await?;
            counted.extend((number >= WARM_UP_REQUESTS).then(|| self.proxy.take_round_trips()));
        }
        counted.sort_by_key(Vec::len);
        let median = &counted[COUNTED_REQUESTS / 2];
        for statements in median.iter().filter(|_| median.len() > TARGET) {
            eprintln!("{what}: {:.140}", statements.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        report.target(what, median.len().to_string(), &format!("≤ {TARGET}"), median.len() <= TARGET);
        Ok(())
    }
}
