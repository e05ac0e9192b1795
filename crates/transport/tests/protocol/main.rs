//! The shared-memory protocol under loom, which tries the interleavings of a few ranks and the stale
//! values that a weak memory order lets them see.
//!
//! [`node`] compiles the crate's own queue, pool, mailbox and traffic. A model fails if two accesses
//! to a packet or a block race, if a message is wrong or out of order, or if a rank waits for ever.

mod link;
mod node;
#[path = "../../src/packet.rs"]
#[allow(dead_code, reason = "the crate has uses for it that no model has")]
mod packet;

use ring_core::{Error, Result};

use link::{self as channel, Link};
use node::Region;
use node::sizes::GRANULE_BYTES;
use packet::Name;

/// Lengths of payloads: in a packet's first cache line, in both, and in blocks.
const WORD: usize = 8;
const LINE: usize = 64;
const BLOCK: usize = GRANULE_BYTES;
/// A pool has room for only one of these.
const BIG_BLOCK: usize = 2 * GRANULE_BYTES;

#[test]
fn a_conversation_reuses_the_cells_that_it_read() {
    let exchange = |link: &mut Link, peer| {
        [WORD, LINE, WORD].into_iter().zip(0..).try_for_each(|(len, number)| {
            link.send(&[peer], number, len)?;
            link.receive(peer, number, len)
        })
    };
    check(3, move || {
        let [a, b] = Link::node();
        run([(a, 1), (b, 0)], exchange);
    });
}

#[test]
fn a_stream_gets_its_cells_back_from_the_pile() {
    check(2, || stream(Link::node(), 8, WORD));
}

#[test]
fn ranks_that_both_fill_the_queue_set_packets_aside() {
    check(3, || {
        let [mut a, mut b] = Link::node();
        for number in 0..3 {
            a.send(&[1], number, WORD).and(b.send(&[0], number, WORD)).unwrap();
        }
        run([(a, 1), (b, 0)], |link, peer| {
            link.send(&[peer], 3, WORD)?;
            (0..4).try_for_each(|number| link.receive(peer, number, WORD))
        });
    });
}

#[test]
fn a_stream_gets_its_blocks_back_whether_or_not_they_were_kept() {
    check(2, || stream(Link::node(), 5, BLOCK));
}

#[test]
fn a_payload_is_cut_into_packets_while_the_pool_is_exhausted() {
    check(2, || stream(Link::node(), 3, BIG_BLOCK));
}

/// The reader keeps the first block, so the later ones reach past the mapping.
#[test]
fn a_payload_beyond_the_mapping_is_spilt_or_else_cut_up() {
    for can_spill in [true, false] {
        check(2, move || {
            let [mut a, mut b] = Link::on(&Region::partly_mapped(2, can_spill));
            a.send(&[1], 0, BLOCK).and_then(|()| b.receive(0, 0, BLOCK)).unwrap();
            stream([a, b], 2, BIG_BLOCK);
        });
    }
}

#[test]
fn a_kept_block_carries_its_readers_next_message() {
    check(3, || {
        let [a, b] = Link::node();
        run([(a, 1), (b, 0)], |link, peer| {
            (0..3).try_for_each(|number| {
                link.send(&[peer], number, BLOCK)?;
                link.receive(peer, number, BLOCK)
            })
        });
    });
}

/// The reader of two blocks keeps one, and the owner may refill only the other.
#[test]
fn a_block_is_either_kept_or_returned() {
    check(2, || {
        let [mut a, mut b] = Link::node();
        (0..2).try_for_each(|number| a.send(&[1], number, BLOCK)).unwrap();
        (0..2).try_for_each(|number| b.receive(0, number, BLOCK)).unwrap();
        run([(a, 1), (b, 0)], |link, peer| {
            (2..4).try_for_each(|number| link.send(&[peer], number, BLOCK))?;
            (2..4).try_for_each(|number| link.receive(peer, number, BLOCK))
        });
    });
}

#[test]
fn a_longer_answer_takes_a_block_of_its_own() {
    check(2, || {
        let [mut a, b] = Link::node();
        (0..2).try_for_each(|number| a.send(&[1], number, BLOCK)).unwrap();
        run([(a, 0), (b, 1)], |link, rank| {
            if rank == 0 {
                return link.receive(1, 2, BIG_BLOCK);
            }
            link.hold(0, 0, BLOCK)?;
            link.send(&[0], 2, BIG_BLOCK)?;
            link.receive(0, 1, BLOCK)
        });
    });
}

#[test]
fn a_block_that_was_turned_round_is_not_kept_too() {
    check(3, || {
        let [a, b] = Link::node();
        run([(a, 0), (b, 1)], |link, rank| {
            if rank == 0 {
                link.send(&[1], 0, BLOCK)?;
                return (1..3).try_for_each(|number| link.receive(1, number, BLOCK));
            }
            link.hold(0, 0, BLOCK)?;
            link.send(&[0], 1, BLOCK)?;
            link.release();
            link.send(&[0], 2, BLOCK)
        });
    });
}

/// The owner of the blocks gets two back, keeps one, and so itself returns the other to its pool.
#[test]
fn a_fold_answers_in_the_block_of_its_operand() {
    check(2, || {
        let [a, b] = Link::node();
        run([(a, 0), (b, 1)], |link, rank| match rank {
            0 => [0..2, 2..4].into_iter().try_for_each(|mut numbers| {
                numbers.clone().try_for_each(|number| link.send(&[1], number, BLOCK))?;
                numbers.try_for_each(|number| link.receive(1, !number, BLOCK))
            }),
            _ => (0..4).try_for_each(|number| {
                link.hold(0, number, BLOCK)?;
                link.send(&[0], !number, BLOCK).map(|()| link.release())
            }),
        });
    });
}

#[test]
fn a_block_is_not_refilled_until_all_its_readers_are_done() {
    check(3, || {
        let [mut a, b, c] = Link::node();
        a.send(&[1, 2], 0, BIG_BLOCK).unwrap();
        // The readers do not depart, and the second message fits their queues even if it is cut up.
        let _readers = [b.sibling(), c.sibling()];
        run([(a, 0), (b, 1), (c, 2)], |link, rank| match rank {
            0 => link.send(&[1, 2], 1, BLOCK + 1),
            _ => link.receive(0, 0, BIG_BLOCK),
        });
    });
}

/// A block passes from the thread that read it to one that fills it, with no packet between them.
#[test]
fn threads_of_a_rank_share_its_queues_and_blocks() {
    check(2, || {
        let [a, b] = Link::node();
        let (a_too, mut b_too) = (a.sibling(), b.sibling());
        let peer = loom::thread::spawn(move || {
            let mut b = b;
            b.send(&[0], 0, BLOCK).unwrap();
            b_too.receive(0, 1, BLOCK).unwrap();
        });
        run([(a, 0), (a_too, 1)], |link, thread| match thread {
            0 => link.receive(1, 0, BLOCK),
            _ => link.send(&[1], 1, BLOCK),
        });
        peer.join().unwrap();
    });
}

#[test]
fn all_that_a_rank_sent_arrives_before_its_departure() {
    check(4, || {
        let [a, b] = Link::node();
        run([(a, 0), (b, 1)], |link, rank| {
            if rank == 0 {
                return link.send(&[1], 0, WORD).and_then(|()| link.send(&[1], 1, BLOCK));
            }
            link.receive(0, 0, WORD)?;
            link.receive(0, 1, BLOCK)?;
            assert!(matches!(link.receive(0, 2, WORD), Err(Error::PeerGone { peer: 0 })));
            Ok(())
        });
    });
}

#[test]
fn a_departure_releases_a_sender_that_waits_for_cells_or_blocks() {
    for len in [WORD, BLOCK] {
        check(4, move || {
            let [a, b] = Link::node();
            run([(a, 0), (b, 1)], move |link, rank| {
                if rank == 1 {
                    return link.receive(0, 0, len);
                }
                let outcome = (0..8).try_for_each(|number| link.send(&[1], number, len));
                assert!(matches!(outcome, Err(Error::PeerGone { peer: 1 })));
                Ok(())
            });
        });
    }
}

/// Tries every execution with at most so many `preemptions`, or as `LOOM_MAX_PREEMPTIONS` says.
fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound.get_or_insert(preemptions);
    checker.check(model);
}

/// Gives each link a thread, on which it plays its part and is then dropped.
fn run<const THREADS: usize>(
    links: [(Link, usize); THREADS],
    play: impl Fn(&mut Link, usize) -> Result<()> + Copy + 'static,
) {
    let mut parts = links
        .into_iter()
        .map(|(mut link, part)| move || play(&mut link, part).map(|()| drop(link)).unwrap());
    let own = parts.next().expect("a model has a rank");
    let threads: Vec<_> = parts.map(loom::thread::spawn).collect();
    own();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

fn stream([a, b]: [Link; 2], messages: u8, len: usize) {
    run([(a, 0), (b, 1)], move |link, rank| {
        (0..messages).try_for_each(|number| match rank {
            0 => link.send(&[1], number, len),
            _ => link.receive(0, number, len),
        })
    });
}

/// The crate's lock, as loom knows it.
#[derive(Default)]
struct Mutex<T>(loom::sync::Mutex<T>);

impl<T> Mutex<T> {
    fn new(value: T) -> Self {
        Self(loom::sync::Mutex::new(value))
    }

    fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

/// A mailbox holds one, but it orders nothing.
mod call_log {
    pub struct CallLog;
}
