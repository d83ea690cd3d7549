use super::{RedisOptions, RedisServer, joined_urls};
use crate::{eventually, free_port};

const SLOTS: [[&str; 2]; 3] = [["0", "5460"], ["5461", "10922"], ["10923", "16383"]];

/// A Redis Cluster of three primaries, each with one replica.
pub struct RedisCluster {
    nodes: Vec<RedisServer>,
}

impl RedisCluster {
    pub async fn start() -> Self {
        Self::start_with(RedisOptions::default()).await
    }

    pub async fn start_with(options: RedisOptions) -> Self {
        let (mut nodes, mut bus_ports) = (Vec::new(), Vec::new());
        for epoch in 1..=2 * SLOTS.len() {
            let bus_port = free_port();
            let config = format!(
                "cluster-enabled yes\ncluster-port {bus_port}\ncluster-node-timeout 2000\n\
                 cluster-replica-validity-factor 0\nrepl-ping-replica-period 1"
            );
            let node = options.clone().config(&config).start().await;
            node.command::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &epoch.to_string()]).await;
            nodes.push(node);
            bus_ports.push(bus_port.to_string());
        }
        let cluster = Self { nodes };
        for (primary, [first, last]) in cluster.primaries().iter().zip(SLOTS) {
            primary.command::<()>(&["CLUSTER", "ADDSLOTSRANGE", first, last]).await;
        }
        // Introducing every pair is quicker than waiting for gossip.
        for (index, node) in cluster.nodes.iter().enumerate() {
            for (other, bus_port) in cluster.nodes.iter().zip(&bus_ports).take(index) {
                node.command::<()>(&["CLUSTER", "MEET", "127.0.0.1", &other.port().to_string(), bus_port]).await;
            }
        }
        for (primary, replica) in cluster.primaries().iter().zip(cluster.replicas()) {
            let id: String = primary.command(&["CLUSTER", "MYID"]).await;
            let follows = async || replica.try_command::<()>(&["CLUSTER", "REPLICATE", &id]).await.is_ok();
            eventually("a replica to meet its primary", follows).await;
        }
        cluster.wait_until_formed().await;
        cluster
    }

    /// Every node's URL, separated by commas.
    pub fn urls(&self) -> String {
        joined_urls(&self.nodes)
    }

    /// The nodes that began as primaries.
    pub fn primaries(&self) -> &[RedisServer] {
        &self.nodes[..SLOTS.len()]
    }

    /// The nodes that began as replicas, in the order of their primaries.
    pub fn replicas(&self) -> &[RedisServer] {
        &self.nodes[SLOTS.len()..]
    }

    async fn wait_until_formed(&self) {
        for replica in self.replicas() {
            replica.wait_until_replicating().await;
        }
        for node in &self.nodes {
            eventually("the cluster to form", async || {
                let members: String = node.command(&["CLUSTER", "NODES"]).await;
                members.matches("slave").count() == SLOTS.len()
                    && node.reports(&["CLUSTER", "INFO"], "cluster_state:ok").await
            })
            .await;
        }
    }
}
