//! The queue, the pool and the mailbox on one thread. The model checker compiles their files at other
//! sizes, so their tests lie here.

use bytemuck::Zeroable;

use super::mailbox::shows_an_end;
use super::pool::{Fate, GRANULES, Pool, Refusal};
use super::queue::{End, Letter, Queues};
use super::sizes::GRANULE_BYTES;

const MIB: usize = 1 << 20;

#[test]
fn letters_arrive_in_order_however_lopsided_the_traffic() {
    // SAFETY: all zeros is valid.
    let queues: Queues = unsafe { std::mem::zeroed() };
    let mut ends = [End::new(true), End::new(false)];
    let (mut written, mut read, mut letter) = ([0; 2], [0; 2], Letter::zeroed());
    for (from, burst) in [(0, 1), (1, 1), (0, 500), (1, 3), (1, 500), (0, 30)].repeat(3) {
        let goal = written[from] + burst;
        while read[from] < goal {
            let before = read[from];
            // SAFETY: these are the queues' only two ends.
            unsafe {
                while written[from] < goal
                    && ends[from].write(&queues, &Letter { tag: written[from], ..letter })
                {
                    written[from] += 1;
                }
                while ends[1 - from].read(&queues, &mut letter) {
                    assert_eq!(letter.tag, read[from]);
                    read[from] += 1;
                }
            }
            assert!(read[from] > before, "the writer ran out of cells for good");
        }
    }
}

#[test]
fn a_block_is_reused_once_all_its_readers_are_done() {
    let mut pool = Pool::default();
    let mut lend = |readers, done| {
        let fate = |reader, _| if reader == done { Fate::Returned } else { Fate::Unread };
        pool.lend(1, readers, MIB, fate).unwrap().granule() * GRANULE_BYTES
    };
    assert_eq!([lend(1..3, 0), lend(1..2, 1), lend(1..2, 2)], [0, MIB, 0]);
}

#[test]
fn a_channel_waits_for_its_own_reader_but_not_for_another_channel() {
    let mut pool = Pool::default();
    let mut lend = |channel| {
        pool.lend(channel, 1..2, GRANULES / 6 * GRANULE_BYTES, |_, _| Fate::Unread).map(|_| ())
    };
    assert_eq!([1; 5].map(&mut lend)[3..], [Ok(()), Err(Refusal::Ahead)]);
    assert_eq!([2; 3].map(&mut lend)[1..], [Ok(()), Err(Refusal::Exhausted)]);
}

#[test]
fn pairs_can_keep_only_the_start_of_the_pool() {
    let mut pool = Pool::default();
    let keepable =
        [(); 6].map(|()| pool.lend(1, 1..2, MIB, |_, _| Fate::Kept).unwrap().is_keepable());
    assert_eq!(keepable, [true, true, true, false, false, false]);
}

#[test]
fn a_process_lives_while_any_of_its_threads_does() {
    let status = |state, threads| {
        format!("9 (a) Z b) {state} 8 9 8 0 -1 4194316 90 0 0 0 0 0 0 0 20 0 {threads} 0 5213 0 0")
    };
    assert!(shows_an_end(&status('Z', 1)));
    assert!(!shows_an_end(&status('Z', 2)) && !shows_an_end(&status('S', 1)));
}
