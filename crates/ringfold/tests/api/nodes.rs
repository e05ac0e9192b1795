//! Ranks on several nodes, of which their transport tells.

use ringfold::Collective::{self, *};
use ringfold::{Communicator, ErrorKind, Request, Rule, Settings};

use crate::jobs::{at_once, impatient};
use crate::network::Network;
use crate::trial::Trial;
use crate::workloads;

const ROWS: [u64; 12] = [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2];
const DEALT: [u64; 12] = [0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2];
const UNEQUAL: [u64; 13] = [7, 7, 3, 7, 3, 99, 7, 7, 3, 7, 7, 7, 7];

/// Makes and judges a call in which each rank has so many elements.
fn run(ranks: &mut [Communicator], collective: Collective, counts: &[usize], in_place: bool) {
    let start = |comm: &mut Communicator| {
        Trial::<Vec<_>>::new(comm, collective, counts, 5, in_place).start(comm)
    };
    Request::wait_all(ranks.iter_mut().map(start)).unwrap().into_iter().for_each(Trial::judge);
}

#[test]
fn neither_the_nodes_nor_the_network_change_a_bit() {
    let networks = [None, Some("0.1us,1GB/s"), Some("20us,50GB/s")];
    for (nodes, network) in [&ROWS[..], &DEALT, &UNEQUAL].into_iter().zip(networks) {
        let network = network.map(|figures| figures.parse().unwrap());
        let settings = Settings { network, ..impatient() };
        let mut ranks = Network::new(1).on_nodes(nodes).ranks(nodes.len(), &settings);
        for (rule, each) in Rule::ALL.into_iter().flat_map(|it| [(it, 3), (it, 12_001)]) {
            ranks.iter_mut().for_each(|comm| comm.set_rule(rule));
            let moves = if rule == Rule::Ordered { &[AllGather, Broadcast][..] } else { &[] };
            for (index, &collective) in
                [AllReduce, Reduce, ReduceScatter].iter().chain(moves).enumerate()
            {
                let counts = Vec::from_iter((0..nodes.len()).map(|rank| each + rank * index % 3));
                run(&mut ranks, collective, &counts, (index + each) % 2 == 1);
            }
        }
    }
}

#[test]
fn elements_that_partial_sums_cannot_decide_are_summed_again() {
    let settings = Settings { rule: Rule::Exact, ..impatient() };
    for nodes in [&ROWS[..], &UNEQUAL] {
        let ranks = Network::new(2).on_nodes(nodes).ranks(nodes.len(), &settings);
        at_once(ranks, |mut comm| workloads::cancelling_sums::<Vec<_>>(&mut comm));
    }
}

/// A node must get each byte of a broadcast, and both send and get most of an all-reduce's.
#[test]
fn a_vector_enters_each_node_about_once_wherever_its_ranks_are() {
    const EACH: usize = 20_000;
    for (nodes, rule, collective, vectors) in [
        (ROWS, Rule::Ordered, AllReduce, 4.0),
        (DEALT, Rule::Exact, AllGather, 3.0),
        (DEALT, Rule::Ordered, Broadcast, 2.0),
    ] {
        let network = Network::new(3).on_nodes(&nodes);
        let mut ranks = network.ranks(nodes.len(), &Settings { rule, ..impatient() });
        run(&mut ranks, collective, &[EACH; 12], false);
        let crossed = network.bytes_crossed() as f64 / (12 * EACH * size_of::<f32>()) as f64;
        assert!(crossed < vectors * 1.02, "{collective}: {crossed}");
    }
}

#[test]
fn ranks_must_have_the_same_network() {
    let network = Network::new(0);
    let start = |(rank, figures): (usize, &str)| {
        let settings = Settings { network: figures.parse().ok(), ..impatient() };
        Communicator::start_over(network.port(rank), rank, 2, &settings).unwrap()
    };
    for request in Vec::from_iter(["1us,10GB/s", "9us,10GB/s"].into_iter().enumerate().map(start)) {
        let error = request.wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Setting);
        assert!(error.to_string().contains("network 9us,10GB/s"), "{error}");
    }
}
