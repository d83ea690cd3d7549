//! Two streams of faults that overlap: one on the services, and one on the servers behind them.

use std::time::Duration;

use nix::sys::signal::Signal;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use testkit::FaultProxy;
use tokio::time::sleep;

use crate::cluster::{SERVICES, Service};
use crate::history::Rule;
use crate::{Run, full_disk, workers};

/// A run this long has time for failovers and wrong clocks, and for faults that outlast every timeout of the services.
const LONG_RUN: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug)]
enum Server {
    Postgres,
    Redis,
    Kafka,
}

#[derive(Clone, Copy)]
enum Fault {
    /// Only on the first side: the second lives through the run, so that its memory can be followed.
    KillService(usize),
    FreezeService(usize),
    /// A service of the first side is restarted with a clock that is 8 hours ahead, and then with a right one.
    ClockAhead(usize),
    Kill(Server),
    Freeze(Server),
    /// Connections are refused.
    Sever(Server),
    /// Requests arrive and take effect, but their replies never do.
    LoseReplies(Server),
    /// Open connections are never answered or closed again, as when a primary is replaced without a reset.
    Silence(Server),
    /// PostgreSQL is killed. Its address leads to its synchronous standby, which is promoted only at the end.
    FailOver,
    /// Redis answers, but an ACL refuses a command that every lookup needs.
    RefuseLookups,
    /// PostgreSQL answers reads, and refuses writes as it does when it has no room.
    FullDisk,
    /// A worker of Citus is killed between the two phases of some commits.
    KillWorker(usize),
    FreezeWorker,
}

pub async fn inject(run: &Run) {
    let mut on_services: Vec<_> =
        (0..SERVICES.len()).flat_map(|index| [Fault::KillService(index), Fault::FreezeService(index)]).collect();
    let mut on_servers: Vec<_> = [Server::Postgres, Server::Redis, Server::Kafka]
        .into_iter()
        .flat_map(|server| [Fault::Kill, Fault::Freeze, Fault::Sever, Fault::LoseReplies].map(|fault| fault(server)))
        .chain([Fault::Silence(Server::Postgres), Fault::Silence(Server::Redis), Fault::RefuseLookups, Fault::FullDisk])
        .collect();
    if run.length >= LONG_RUN {
        on_services.extend((0..SERVICES.len()).map(Fault::ClockAhead));
        on_servers.push(Fault::FailOver);
    }
    if !run.cluster.workers.is_empty() {
        on_servers.extend((0..run.cluster.workers.len()).flat_map(|index| [Fault::KillWorker(index); 2]));
        on_servers.push(Fault::FreezeWorker);
    }
    tokio::join!(
        apply_shuffled(run, run.random(900), on_services),
        apply_shuffled(run, run.random(901), on_servers),
        workers::add_one_and_rebalance(run),
    );
}

/// Each fault comes once before any comes twice.
async fn apply_shuffled(run: &Run, mut random: StdRng, mut faults: Vec<Fault>) {
    loop {
        faults.shuffle(&mut random);
        for fault in &faults {
            sleep(Duration::from_millis(random.random_range(2000..6000))).await;
            if !run.is_on() {
                return;
            }
            let is_long = run.length >= LONG_RUN && random.random_ratio(1, 10);
            let length = Duration::from_millis(if is_long { 25_000 } else { random.random_range(500..7000) });
            apply(run, *fault, random.random_range(0..2), length).await;
        }
    }
}

async fn apply(run: &Run, fault: Fault, side: usize, length: Duration) {
    let cluster = &run.cluster;
    let lasting = async |verb: &'static str, target: String| {
        run.history.count(verb);
        run.say(format_args!("{verb}: {target}, for {:.1} s", length.as_secs_f64()));
        sleep(length).await;
    };
    let link = |server| -> (&FaultProxy, String) {
        match server {
            Server::Postgres => (&cluster.sides[side].to_postgres, format!("Postgres from side {}", side + 1)),
            Server::Redis => (&cluster.sides[side].to_redis, format!("Redis from side {}", side + 1)),
            Server::Kafka => (&cluster.to_kafka, "Kafka".to_owned()),
        }
    };
    match fault {
        Fault::KillService(index) => {
            let service = &cluster.sides[0].services[index];
            kill(run, service);
            lasting("killed", service.name.clone()).await;
            cluster.start_service(service, &[]).await;
        }
        Fault::ClockAhead(index) => {
            let service = &cluster.sides[0].services[index];
            kill(run, service);
            cluster.start_service(service, &cluster.backing.variables_of_clock("+8h").await).await;
            lasting("clock ahead", service.name.clone()).await;
            kill(run, service);
            cluster.start_service(service, &[]).await;
        }
        Fault::FailOver => {
            let standby = cluster.postgres().start_synchronous_standby().await;
            cluster.postgres().crash().await;
            cluster.replace_postgres(standby);
            lasting("failed over", "Postgres".to_owned()).await;
            cluster.postgres().promote().await;
        }
        Fault::KillWorker(index) => {
            workers::crash_during_commits(run, &cluster.workers[index]).await;
            lasting("killed", format!("worker {}", index + 1)).await;
            cluster.workers[index].recover().await;
        }
        Fault::FreezeWorker => {
            cluster.workers[side].signal(Signal::SIGSTOP);
            lasting("frozen", format!("worker {}", side + 1)).await;
            cluster.workers[side].signal(Signal::SIGCONT);
        }
        Fault::RefuseLookups => {
            cluster.redis.command::<()>(&["ACL", "SETUSER", "default", "-time"]).await;
            lasting("lookups refused", "Redis".to_owned()).await;
            cluster.redis.command::<()>(&["ACL", "SETUSER", "default", "+time"]).await;
        }
        Fault::FullDisk => {
            let sql = cluster.sql().await;
            full_disk::set(&sql, true).await.expect("the disk fills");
            lasting("disk full", "Postgres".to_owned()).await;
            full_disk::set(&sql, false).await.expect("the disk has room again");
        }
        Fault::FreezeService(index) => {
            let service = &cluster.sides[side].services[index];
            signal(run, service, Signal::SIGSTOP);
            lasting("frozen", service.name.clone()).await;
            signal(run, service, Signal::SIGCONT);
        }
        Fault::Kill(Server::Redis) => {
            cluster.redis.kill();
            lasting("killed", "Redis".to_owned()).await;
            cluster.redis.restart().await;
        }
        Fault::Freeze(Server::Redis) => {
            cluster.redis.freeze();
            lasting("frozen", "Redis".to_owned()).await;
            cluster.redis.thaw();
        }
        Fault::Kill(server) | Fault::Freeze(server) => {
            let postgres = cluster.postgres();
            let private = if matches!(server, Server::Kafka) { &cluster.kafka } else { &postgres };
            if matches!(fault, Fault::Kill(_)) {
                private.crash().await;
                lasting("killed", format!("{server:?}")).await;
                private.recover().await;
            } else {
                private.signal(Signal::SIGSTOP);
                lasting("frozen", format!("{server:?}")).await;
                private.signal(Signal::SIGCONT);
            }
        }
        Fault::Sever(server) => {
            let (proxy, name) = link(server);
            proxy.sever();
            lasting("cut off", name).await;
            proxy.heal();
        }
        Fault::Silence(server) => {
            let (proxy, name) = link(server);
            proxy.silence_open_connections();
            lasting("silenced", name).await;
        }
        Fault::LoseReplies(server) => {
            let (proxy, name) = link(server);
            proxy.hold_all_replies();
            lasting("replies lost", name).await;
            proxy.sever();
            // Long enough for every connection to see it.
            sleep(Duration::from_millis(100)).await;
            proxy.heal();
        }
    }
}

fn kill(run: &Run, service: &Service) {
    signal(run, service, Signal::SIGKILL);
    service.process.take();
}

fn signal(run: &Run, service: &Service, signal: Signal) {
    if let Some(process) = service.process.borrow_mut().as_mut()
        && process.is_running()
    {
        process.signal(signal);
    } else {
        run.history.violated(Rule::Crashed, format!("{} stopped by itself", service.name));
    }
}
