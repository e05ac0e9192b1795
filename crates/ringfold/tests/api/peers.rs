//! Peers that panic, abort, leave or never come.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use ringfold::{
    Combine, Communicator, EngineError, Error, ErrorKind, InPlace, Op, Operation, Reduction,
    Settings,
};

use crate::jobs::{MEDIA, Medium, at_once, failure, impatient, twin};
use crate::network::Network;
use crate::requests::start_sum;

/// An op that panics if it is armed.
struct Bomb(bool);

impl Combine for Bomb {
    fn element_bytes(&self) -> usize {
        1
    }

    fn combine(&self, _: &mut [u8], _: &mut [u8]) -> Result<(), String> {
        assert!(!self.0, "the op was made to panic");
        Ok(())
    }
}

fn bomb(armed: bool) -> Reduction<'static> {
    static BOMBS: [Bomb; 2] = [Bomb(false), Bomb(true)];
    Reduction::custom(&BOMBS[usize::from(armed)])
}

fn panics(body: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(body)).is_err()
}

/// Rank 1 gets its own `fate`, on a communicator where the others wait for it. It stays away from
/// ringfold until they have been released, and then all go on with another communicator.
fn releases_the_others(
    fate: impl Fn(Communicator) + Sync,
    call: impl Fn(&mut Communicator) + Sync,
) {
    for medium in MEDIA {
        let released = Barrier::new(4);
        medium.run(4, |mut world| {
            let mut comm = twin(&mut world);
            world.barrier().unwrap();
            if world.rank() == 1 {
                fate(comm);
            } else {
                call(&mut comm);
                assert_eq!(failure(comm.barrier()).kind(), ErrorKind::Transport);
                failure(comm.poll());
            }
            released.wait();
            world.barrier().unwrap();
        });
    }
}

#[test]
fn a_peer_panics_between_calls() {
    let fate = |comm| {
        assert!(panics(move || {
            let _held = comm;
            panic!("the rank was made to panic");
        }));
    };
    releases_the_others(fate, |_| ());
}

#[test]
fn a_peer_aborts() {
    releases_the_others(|comm| comm.abort(), |_| ());
    releases_the_others(|comm| _ = at_once([comm.monitor()], |monitor| monitor.abort()), |_| ());
}

#[test]
fn a_peer_panics_in_its_op() {
    for (len, blocking) in [(1, true), (1, false), (400_000, true), (400_000, false)] {
        let reduce = |comm: &mut Communicator, armed| {
            let mut data = vec![0_u8; len];
            if blocking {
                return comm.scan(InPlace, &mut data, bomb(armed));
            }
            comm.start(data, |data| Operation::scan(InPlace, data, bomb(armed)))?.wait().map(drop)
        };
        let fate = |mut comm| {
            assert!(panics(|| _ = reduce(&mut comm, true)));
            assert_eq!(failure(comm.barrier()).kind(), ErrorKind::Aborted);
        };
        releases_the_others(fate, |comm| _ = reduce(comm, false));
    }
}

#[test]
fn a_peer_leaves_or_drops_the_communicator() {
    at_once(MEDIA.into_iter().flat_map(|it| [(it, false), (it, true)]), |(medium, stays)| {
        medium.run(3, |mut world| {
            let mut comm = twin(&mut world);
            world.barrier().unwrap();
            if world.rank() != 1 {
                failure(comm.all_reduce_in_place(&mut [1], Op::Sum));
            }
            drop(comm);
            stays.then(|| world.barrier().unwrap());
        })
    });
}

#[test]
fn a_peer_aborts_hundreds_of_communicators() {
    for medium in MEDIA {
        medium.run(2, |mut world| {
            let mut comms = Vec::from_iter((0..400).map(|_| twin(&mut world)));
            if world.rank() == 1 {
                comms.iter().for_each(Communicator::abort);
            }
            world.barrier().unwrap();
            comms.iter_mut().for_each(|comm| _ = failure(comm.barrier()));
            world.barrier().unwrap();
        });
    }
}

#[test]
fn a_call_that_panics_lets_go_of_its_buffers() {
    for medium in MEDIA {
        let (mut ranks, input) = (medium.ranks(2, &impatient()), Arc::new(vec![0_u8; 100_000]));
        let start = |comm: &mut Communicator, input: &Arc<Vec<u8>>, armed| {
            let buffers = (Arc::clone(input), input.to_vec());
            comm.start(buffers, |(from, to)| Operation::all_reduce(&**from, to, bomb(armed)))
                .unwrap()
        };
        let doomed = start(&mut ranks[0], &input, true);
        let peer = start(&mut ranks[1], &Arc::new(input.to_vec()), false);
        assert!(panics(|| while !doomed.test() {}));
        assert_eq!(failure(doomed.wait()).kind(), ErrorKind::Aborted);
        failure(peer.wait());
        assert_eq!(Arc::strong_count(&input), 1);
    }
}

#[test]
fn a_panic_in_one_call_leaves_the_threads_others_running() {
    let [mut doomed, mut sound] = [2; 2].map(|size| Medium::Threads.ranks(size, &impatient()));
    let start = |comm: &mut Communicator, armed| {
        comm.start([0_u8], |data| Operation::all_reduce(InPlace, data, bomb(armed))).unwrap()
    };
    let early = start_sum(&mut sound[0], 300_000);
    let _calls = [start(&mut doomed[0], true), start(&mut doomed[1], false)];
    assert!(panics(|| _ = early.test()));
    start_sum(&mut sound[1], 300_000).wait().unwrap();
    early.wait().unwrap();
}

#[test]
fn a_timeout_names_the_call_and_the_peer_and_fails_every_member() {
    let settings = Settings { timeout: Some(Duration::from_secs(2)), ..Settings::default() };
    at_once(MEDIA, |medium| {
        let mut ranks = medium.ranks(2, &settings);
        let error = ranks[0].all_reduce_in_place(&mut [1.0; 3], Op::Sum).unwrap_err();
        assert!(matches!(error, Error::Engine(EngineError::Timeout { peer: 1, .. })), "{error}");
        assert!(error.to_string().contains("(3 x f64, sum, ordered)"), "{error}");
        assert_eq!(ranks[0].barrier().unwrap_err().kind(), ErrorKind::Timeout);
        while ranks[1].poll().is_ok() {}
    });
}

#[test]
fn a_timeout_ends_a_set_up_to_which_a_peer_never_comes() {
    let settings = Settings { timeout: Some(Duration::from_millis(20)), ..Settings::default() };
    let error = Communicator::over(Network::new(0).port(0), 0, 2, &settings).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Timeout, "{error}");
}
