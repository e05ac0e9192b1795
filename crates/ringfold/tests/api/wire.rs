//! Communicators over the caller's own transport.

use ringfold::{Communicator, ErrorKind, Request, Rule, Settings};

use crate::network::Network;
use crate::requests::start_all;
use crate::trial::Trial;
use crate::{arrays, workloads};

/// Starts a rank for each rule.
fn start(rules: &[Rule]) -> Vec<Request<Communicator>> {
    let network = Network::new(0);
    let start = |(rank, &rule)| {
        let settings = Settings { rule, ..Settings::default() };
        Communicator::start_over(network.port(rank), rank, rules.len(), &settings).unwrap()
    };
    rules.iter().enumerate().map(start).collect()
}

#[test]
fn one_thread_creates_and_drives_every_rank() {
    for size in [1, 2, 6] {
        let mut ranks = Request::wait_all(start(&vec![Rule::Relay; size])).unwrap();
        let requests = ranks.iter_mut().flat_map(start_all);
        Request::wait_all(requests).unwrap().into_iter().for_each(Trial::judge);
    }
}

#[test]
fn a_million_floats() {
    std::thread::scope(|scope| {
        for request in start(&[Rule::Ordered; 2]) {
            scope.spawn(|| workloads::a_million_floats::<Vec<_>>(&mut request.wait().unwrap()));
        }
    });
}

#[test]
fn a_large_array() {
    std::thread::scope(|scope| {
        for request in start(&[Rule::Ordered; 4]) {
            scope.spawn(|| {
                arrays::large().check::<_, Vec<_>, Vec<_>>(&mut request.wait().unwrap(), f64::from)
            });
        }
    });
}

#[test]
fn ranks_must_have_the_same_settings() {
    for request in start(&[Rule::Ordered, Rule::Relay, Rule::Ordered]) {
        assert_eq!(request.wait().unwrap_err().kind(), ErrorKind::Setting);
    }
}

#[test]
fn the_rank_must_exist() {
    for (rank, size) in [(2, 2), (0, 0)] {
        let port = Network::new(0).port(rank);
        let error = Communicator::over(port, rank, size, &Settings::default()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
    }
}
