//! Calls in flight, and how they end.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use ringfold::raw::Name;
use ringfold::{
    Collective, Communicator, ErrorKind, InPlace, Op, Operation, Request, Rule, Settings,
};

use crate::jobs::{MEDIA, hand_over, impatient};
use crate::support::on_grid;
use crate::trial::Trial;

/// Far more than a transport buffers, so that no such call can end without its peers.
const LONG: usize = 300_000;

/// Starts every collective, with lengths, roots and places that vary.
pub fn start_all(comm: &mut Communicator) -> Vec<Request<Trial<Vec<f32>>>> {
    let start = |(turn, collective): (usize, _)| {
        let counts = vec![[40_000, 3, 700][turn % 3]; comm.size()];
        Trial::new(comm, collective, &counts, turn % comm.size(), turn % 2 == 0).start(comm)
    };
    Collective::ALL.into_iter().enumerate().map(start).collect()
}

pub fn start_sum(comm: &mut Communicator, len: usize) -> Request<Vec<u32>> {
    comm.start(vec![1; len], |data| Operation::all_reduce(InPlace, data, Op::Sum)).unwrap()
}

fn threads<const N: usize>() -> [Communicator; N] {
    Communicator::threads(N, &Settings::default()).unwrap().try_into().unwrap()
}

#[test]
fn each_rank_waits_in_an_order_of_its_own() {
    on_grid(&[3, 2], Rule::Relay, |mut comm| {
        let mut requests = start_all(&mut comm);
        while !requests.is_empty() {
            let next = 5 * comm.rank() % requests.len();
            requests.swap_remove(next).wait().unwrap().judge();
        }
    });
}

#[test]
fn ranks_may_use_two_communicators_in_opposite_orders() {
    on_grid(&[4], Rule::Ordered, |mut world| {
        let mut twin = world.along(&[0]).unwrap();
        let mut calls = [(&mut world, LONG), (&mut twin, LONG + 1)];
        let odd = calls[0].0.rank() % 2;
        calls.rotate_left(odd);
        for (request, len) in calls.map(|(comm, len)| (start_sum(comm, len), len)) {
            assert!(request.wait().unwrap() == vec![4; len]);
        }
    });
}

#[test]
fn one_thread_drives_several_ranks() {
    let mut ranks = threads::<5>();
    let requests = ranks.iter_mut().flat_map(start_all);
    Request::wait_all(requests).unwrap().into_iter().for_each(Trial::judge);
}

#[test]
fn a_test_does_not_wait() {
    let [mut first, mut second] = threads();
    let early = start_sum(&mut first, LONG);
    assert!((0..100).all(|_| !early.test()));
    let late = start_sum(&mut second, LONG);
    while !(early.test() && late.test()) {}
    assert!(early.wait().unwrap() == vec![2; LONG]);
}

#[test]
fn a_request_may_be_waited_for_on_another_thread() {
    on_grid(&[3], Rule::Ordered, |mut comm| {
        let request = start_sum(&mut comm, LONG);
        assert!(thread::spawn(|| request.wait()).join().unwrap().unwrap() == vec![3; LONG]);
    });
}

#[test]
fn another_thread_may_finish_a_communicator_and_its_first_call() {
    for medium in MEDIA {
        let mut world = medium.ranks(3, &impatient());
        let twins =
            Vec::from_iter(world.iter().map(|comm| comm.duplicate(Name::ROOT.child("twin"))));
        let parts = hand_over(&mut world, |comm| comm.start_split(Some(0), 0).unwrap());
        for mut ranks in [twins, parts.into_iter().flatten().collect()] {
            let start = |comm: &mut Communicator| {
                Trial::<Vec<f32>>::new(comm, Collective::AllReduce, &[9000; 3], 0, false)
                    .start(comm)
            };
            hand_over(&mut ranks, start).into_iter().for_each(Trial::judge);
        }
    }
}

#[test]
fn a_call_outlives_a_request_that_is_dropped_or_forgotten() {
    on_grid(&[3], Rule::Ordered, |mut comm| {
        let abandon = |comm: &mut Communicator| {
            let request = start_sum(comm, LONG);
            match comm.rank() {
                0 => drop(request),
                1 => std::mem::forget(request),
                _ => assert!(request.wait().unwrap() == vec![3; LONG]),
            }
        };
        abandon(&mut comm);
        comm.barrier().unwrap();
        // Only the communicator's drop is left to finish this one.
        abandon(&mut comm);
    });
}

#[test]
fn a_call_holds_its_buffers_until_it_ends() {
    let [mut first, mut second] = threads();
    let input = Arc::new(vec![1_u32; LONG]);
    let buffers = (Arc::clone(&input), vec![0; LONG]);
    drop(first.start(buffers, |(input, output)| Operation::all_reduce(&**input, output, Op::Sum)));
    assert_eq!(Arc::strong_count(&input), 2);
    start_sum(&mut second, LONG).wait().unwrap();
    drop(first);
    assert_eq!(Arc::strong_count(&input), 1);
}

#[test]
fn a_refusal_gives_the_buffers_back() {
    let [mut comm] = threads();
    let started = comm.start(vec![7], |data| Operation::broadcast(InPlace, data, 1));
    let refusal = started.err().unwrap();
    assert_eq!((refusal.error.kind(), refusal.buffers), (ErrorKind::Argument, vec![7]));
    assert_eq!(start_sum(&mut comm, 1).wait().unwrap(), [1]);
}

#[test]
fn one_thread_splits_several_ranks() {
    let mut world = threads::<6>();
    let colors = [Some(1), Some(0), None, Some(1), Some(1), Some(0)];
    let keys = [5, 0, 0, -1, 5, 0];
    let split = |comm: &mut Communicator| comm.start_split(colors[comm.rank()], keys[comm.rank()]);
    let splits = world.each_mut().map(|comm| split(comm).unwrap());
    let lines = world.each_mut().map(|comm| comm.start_along(&[0]).unwrap());

    let members = |parts: Vec<Option<Communicator>>| {
        let mut parts: Vec<_> =
            (0..).zip(parts).filter_map(|(rank, part)| Some((rank, part?))).collect();
        let requests = parts.iter_mut().map(|(rank, part): &mut (u8, _)| {
            let buffers = ([*rank], vec![0; part.size()]);
            let even = ringfold::Shares::Even;
            part.start(buffers, |(own, all)| Operation::all_gather(&*own, all, even)).unwrap()
        });
        Vec::from_iter(Request::wait_all(requests).unwrap().into_iter().map(|(_, all)| all))
    };
    let lines = Request::wait_all(lines).unwrap().into_iter().map(Some).collect();
    assert_eq!(members(lines), [[0, 2, 4], [1, 3, 5]].repeat(3));
    let (ones, zeros) = (&[3, 0, 4][..], &[1, 5][..]);
    assert_eq!(members(Request::wait_all(splits).unwrap()), [ones, zeros, ones, ones, zeros]);
}

#[test]
fn an_abort_ends_calls_on_every_member_and_on_no_other_communicator() {
    let mut world = threads::<3>();
    let twins = world.each_mut().map(|comm| comm.start_split(Some(0), 0).unwrap());
    let mut twins = Request::wait_all(twins).unwrap();
    let [first, second, idle] = &mut world;
    let (own, queued, peers) =
        (start_sum(first, LONG), start_sum(first, 1), start_sum(second, LONG));
    first.poll().unwrap();
    first.abort();
    for error in [own.wait(), queued.wait(), start_sum(first, 1).wait()].map(Result::unwrap_err) {
        assert_eq!(error.kind(), ErrorKind::Aborted, "{error}");
    }
    assert_eq!(first.poll().unwrap_err().kind(), ErrorKind::Aborted);
    assert!(peers.wait().is_err() && idle.poll().is_err());

    let sums = Request::wait_all(twins.iter_mut().flatten().map(|twin| start_sum(twin, 1)));
    assert_eq!(sums.unwrap(), [[3]; 3]);
}

#[test]
fn a_monitor_ends_a_blocking_call() {
    let [mut comm, _absent] = threads();
    let monitor = comm.monitor();
    monitor.check().unwrap();
    thread::scope(|scope| {
        let blocked = scope.spawn(|| comm.barrier());
        thread::sleep(Duration::from_millis(20));
        monitor.abort();
        assert_eq!(blocked.join().unwrap().unwrap_err().kind(), ErrorKind::Aborted);
    });
    assert_eq!(monitor.check().unwrap_err().kind(), ErrorKind::Aborted);
    drop(comm);
    monitor.abort();
}

#[test]
fn a_wait_can_time_out() {
    let settings = Settings { timeout: Some(Duration::from_millis(50)), ..Settings::default() };
    let mut ranks = Communicator::threads(2, &settings).unwrap();
    assert_eq!(start_sum(&mut ranks[0], 1).wait().unwrap_err().kind(), ErrorKind::Timeout);
}
