//! Communicators over the caller's own transport.

use std::thread::sleep;
use std::time::Duration;

use ringfold::raw::Name;
use ringfold::{Communicator, Error, ErrorKind, InPlace, Op, Operation, Request, Rule, Settings};

use crate::jobs::at_once;
use crate::network::{Act, Network};
use crate::requests::{start_all, start_sum};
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

/// Set-up must not take the packets of a rank that has finished it sooner.
#[test]
fn a_rank_may_make_its_first_call_while_others_are_setting_up() {
    let settings = &Settings { timeout: Some(Duration::from_secs(5)), ..Settings::default() };
    for seed in 0..200 {
        let (network, size) = (Network::new(seed), 2 + seed as usize % 8);
        let start = |rank| Communicator::start_over(network.port(rank), rank, size, settings);
        let mut pending = Vec::from_iter((0..size).map(|rank| start(rank).unwrap()));
        let (mut ranks, mut sums) = (Vec::new(), Vec::new());
        while !pending.is_empty() {
            for ready in pending.extract_if(.., |request| request.test()) {
                let mut comm = ready.wait().unwrap();
                sums.push(start_sum(&mut comm, 1));
                ranks.push(comm);
            }
        }
        assert_eq!(Request::wait_all(sums).unwrap(), vec![[size as u32]; size]);
    }
}

/// After a second's wait a rank looks at all that its peer has sent. That the peer has hung up since is no fault.
#[test]
fn a_stalled_rank_gets_the_last_message_of_a_peer_that_has_left() {
    at_once(0..16, |seed| {
        let ranks = Network::new(seed).ranks(2, &Settings::default());
        at_once(ranks, |mut comm| {
            let (rank, data) = (comm.rank(), vec![comm.rank() as u8; 100_000]);
            if rank == 1 {
                sleep(Duration::from_millis(500));
            }
            let request = comm.start(data, |data| Operation::broadcast(InPlace, data, 1)).unwrap();
            if rank == 0 {
                (0..1000).for_each(|_| _ = request.test());
                sleep(Duration::from_millis(1100));
            }
            assert!(request.wait().unwrap() == [1; 100_000]);
        })
    });
}

/// Sums each rank's bytes.
fn sum_bytes(ranks: &mut [Communicator], inputs: [Vec<u8>; 2]) -> Vec<Result<Vec<u8>, Error>> {
    let start = |(comm, data): (&mut Communicator, Vec<u8>)| {
        comm.start(data, |data| Operation::all_reduce(InPlace, data, Op::Sum)).unwrap()
    };
    Vec::from_iter(ranks.iter_mut().zip(inputs).map(start)).into_iter().map(Request::wait).collect()
}

#[test]
fn a_repeated_call_sends_no_header_unless_its_bytes_look_like_one() {
    let network = Network::new(0);
    let mut ranks = network.ranks(2, &Settings::default());
    let mut headers = 0;
    for (call, first) in [0; 3].into_iter().chain(0..=u8::MAX).enumerate() {
        let before = network.bytes_sent();
        for sum in sum_bytes(&mut ranks, [vec![first; 48], vec![0; 48]]) {
            assert_eq!(sum.unwrap(), [first; 48]);
        }
        headers += usize::from(call >= 3 && network.bytes_sent() - before != 2 * 48);
    }
    assert_eq!(headers, 1);
}

#[test]
fn a_repeated_packet_is_prepared_once_and_discarded_in_the_end() {
    for len in [257, 3960, 3961, 4216, 4217, 8000] {
        let network = Network::new(1);
        let mut ranks = network.ranks(2, &Settings::default());
        for call in 0..20 {
            let data = Vec::from_iter((0..len).map(|index| (call + index % 50) as u8));
            let expected = Vec::from_iter(data.iter().map(|byte| byte + 1));
            for sum in sum_bytes(&mut ranks, [data, vec![1; len]]) {
                assert!(sum.unwrap() == expected, "{len} bytes");
            }
        }
        drop(ranks);
        assert_eq!(network.prepared(), (2, 0), "{len} bytes");
    }
}

#[test]
fn a_prepared_transfer_that_fails_is_not_used_again() {
    let sum = |ranks: &mut [Communicator]| sum_bytes(ranks, [vec![1; 1000], vec![2; 1000]]);
    let mut failures = 0;
    for (seed, number) in (0..300).map(|number| (2 * (number % 10) + 1, number as usize)) {
        let network = Network::new(seed);
        let mut ranks = network.ranks(2, &Settings::default());
        let mut twins =
            Vec::from_iter(ranks.iter().map(|comm| comm.duplicate(Name::ROOT.child("twin"))));
        assert!((0..10).flat_map(|_| sum(&mut ranks)).all(|sum| sum.is_ok()));
        network.fail(Act::Test, Some(network.count(Act::Test) + number));
        let sums = [sum(&mut ranks), sum(&mut twins)];
        failures += usize::from(sums[0].iter().any(Result::is_err));
        assert!(sums.into_iter().flatten().flatten().all(|sum| sum == [3; 1000]));
        drop((ranks, twins));
        assert_eq!(network.prepared().1, 0, "test number {number}");
    }
    assert!(failures > 0);
}

#[test]
fn a_packet_that_fails_is_given_up() {
    let mut failures = 0;
    for (seed, number) in [0, 2, 4].into_iter().flat_map(|seed| (0..300).map(move |n| (seed, n))) {
        let network = Network::new(seed);
        let mut ranks = network.ranks(2, &Settings::default());
        let mut sum = || sum_bytes(&mut ranks, [vec![1; 1000], vec![2; 1000]]);
        assert!(sum().iter().all(Result::is_ok));
        network.fail(Act::Test, Some(network.count(Act::Test) + number));
        let sums = sum();
        network.fail(Act::Test, None);
        failures += usize::from(sums.iter().any(Result::is_err));
        drop(ranks);
        assert_eq!(network.failed(), 0, "test number {number}");
    }
    assert!(failures > 0);
}

#[test]
fn a_mismatch_is_caught_after_repeated_calls() {
    for (longer, repeats) in [0, 1].into_iter().flat_map(|rank| (0..5).map(move |n| (rank, n))) {
        let mut ranks = Network::new(repeats).ranks(2, &Settings::default());
        for _ in 0..repeats {
            assert!(sum_bytes(&mut ranks, [vec![1; 8], vec![1; 8]]).iter().all(Result::is_ok));
        }
        let inputs = [0, 1].map(|rank| vec![1; if rank == longer { 9 } else { 8 }]);
        for sum in sum_bytes(&mut ranks, inputs) {
            assert_eq!(sum.unwrap_err().kind(), ErrorKind::Mismatch);
        }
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
