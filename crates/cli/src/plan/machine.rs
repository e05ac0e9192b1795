//! The flags that describe the machine.

use std::num::NonZero;

use cartesian::cost::{Link, MAX_RANKS, Machine};
use clap::Args;
use ringfold::Network;
use serde::Serialize;

use crate::options::within;

const MICROSECONDS_PER_SECOND: f64 = 1e6;
const GIGABYTE: f64 = 1e9;

/// A [`Machine`] in the units that people quote.
#[derive(Args, Clone, Copy, Serialize)]
pub struct Hardware {
    /// Consecutive ranks that share a node
    #[arg(long, value_name = "N", value_parser = within(1..=MAX_RANKS), default_value_t = 1)]
    pub ranks_per_node: usize,
    /// Microseconds from node to node
    #[arg(long = "latency", value_name = "US", value_parser = within(0.0..=1e6))]
    #[arg(default_value_t = microseconds(Machine::default().network.latency_seconds))]
    pub latency_us: f64,
    /// GB/s of a node's link, which its ranks share
    #[arg(long = "bandwidth", value_name = "GB/S", value_parser = within(1e-3..=1e6))]
    #[arg(default_value_t = Machine::default().network.bytes_per_second / GIGABYTE)]
    pub bandwidth_gb_s: f64,
    /// Microseconds from rank to rank within a node
    #[arg(long = "local-latency", value_name = "US", value_parser = within(0.0..=1e6))]
    #[arg(default_value_t = microseconds(Machine::default().memory.latency_seconds))]
    pub local_latency_us: f64,
    /// GB/s that each rank has within a node
    #[arg(long = "local-bandwidth", value_name = "GB/S", value_parser = within(1e-3..=1e6))]
    #[arg(default_value_t = Machine::default().memory.bytes_per_second / GIGABYTE)]
    pub local_bandwidth_gb_s: f64,
    /// Microseconds that a rank spends on sending a message, or on receiving one
    #[arg(long = "overhead", value_name = "US", value_parser = within(0.0..=1e6))]
    #[arg(default_value_t = microseconds(Machine::default().overhead_seconds))]
    pub overhead_us: f64,
}

impl Hardware {
    pub fn machine(&self, setting: Option<Network>) -> Machine {
        let link = |latency_us: f64, bandwidth_gb_s: f64| Link {
            latency_seconds: latency_us / MICROSECONDS_PER_SECOND,
            bytes_per_second: bandwidth_gb_s * GIGABYTE,
        };
        Machine {
            ranks_per_node: NonZero::new(self.ranks_per_node).expect("its parser refuses 0"),
            network: link(self.latency_us, self.bandwidth_gb_s),
            memory: link(self.local_latency_us, self.local_bandwidth_gb_s),
            overhead_seconds: self.overhead_us / MICROSECONDS_PER_SECOND,
            setting,
        }
    }
}

pub fn microseconds(seconds: f64) -> f64 {
    seconds * MICROSECONDS_PER_SECOND
}
