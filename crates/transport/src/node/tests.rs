//! The queue, the pool and the region on one thread. The model checker compiles their files at other
//! sizes, so their tests lie here.

use bytemuck::Zeroable;

use super::layout::Pair;
use super::pool::{Fate, GRANULES, Pool, Refusal};
use super::queue::{End, Packet, Queues};
use super::sizes::{GRANULE_BYTES, POOL_BYTES};
use super::{Layout, Listener, Mailbox, Region};
use crate::Name;

const MIB: usize = 1 << 20;

#[test]
fn packets_arrive_in_order_however_lopsided_the_traffic() {
    // SAFETY: all zeros is valid.
    let queues: Queues = unsafe { std::mem::zeroed() };
    let mut ends = [End::new(true), End::new(false)];
    let (mut written, mut read, mut packet) = ([0; 2], [0; 2], Packet::zeroed());
    let numbered = |number| {
        let mut packet = Packet::zeroed();
        packet.header.name = Name(number);
        packet
    };
    for (from, burst) in [(0, 1), (1, 1), (0, 500), (1, 3), (1, 500), (0, 30)].repeat(3) {
        let goal = written[from] + burst;
        while read[from] < goal {
            let before = read[from];
            // SAFETY: these are the queues' only two ends.
            unsafe {
                while written[from] < goal
                    && ends[from].write(&queues, || numbered(written[from]).header, &[])
                {
                    written[from] += 1;
                }
                while ends[1 - from].read(&queues, &mut packet) {
                    assert_eq!(packet.header.name, Name(read[from]));
                    read[from] += 1;
                }
            }
            assert!(read[from] > before, "the writer ran out of cells for good");
        }
    }
}

/// Either end may read far ahead of the other, or leave an answer unread for long.
#[test]
fn packets_arrive_in_order_whenever_each_end_reads_and_writes() {
    let mut random = 1_u64;
    let mut draw = |limit: u64| {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (random >> 33) % limit
    };
    // SAFETY: all zeros is valid.
    let queues: Queues = unsafe { std::mem::zeroed() };
    let mut ends = [End::new(true), End::new(false)];
    let (mut written, mut read, mut packet) = ([0; 2], [0; 2], Packet::zeroed());
    for _ in 0..2000 {
        let acts = Vec::from_iter((0..4).filter(|_| draw(3) > 0));
        for _ in 0..draw(300) * acts.len() as u64 {
            let act = acts[draw(acts.len() as u64) as usize];
            let (from, to) = (act % 2, 1 - act % 2);
            // SAFETY: these are the queues' only two ends.
            unsafe {
                if act < 2 {
                    packet.header.name = Name(written[from]);
                    let has_written = ends[from].write(&queues, || packet.header, &[]);
                    assert!(has_written || written != read, "the writer ran out of cells for good");
                    written[from] += u64::from(has_written);
                } else if read[from] < written[from] {
                    assert!(ends[to].read(&queues, &mut packet));
                    assert_eq!(packet.header.name, Name(read[from]));
                    read[from] += 1;
                } else {
                    assert!(!ends[to].read(&queues, &mut packet));
                }
            }
        }
    }
}

#[test]
fn a_block_is_reused_once_all_its_readers_are_done() {
    let mut pool = Pool::new(POOL_BYTES);
    let mut lend = |readers, done| {
        let fate = |reader, _| if reader == done { Fate::Returned } else { Fate::Unread };
        pool.lend(Name::ROOT, readers, MIB, fate).unwrap().granule() * GRANULE_BYTES
    };
    assert_eq!([lend(1..3, 0), lend(1..2, 1), lend(1..2, 2)], [0, MIB, 0]);
}

#[test]
fn a_channel_waits_for_its_own_reader_but_not_for_another_channel() {
    let mut pool = Pool::new(POOL_BYTES);
    let mut lend = |channel| {
        pool.lend(Name(channel), 1..2, GRANULES / 6 * GRANULE_BYTES, |_, _| Fate::Unread)
            .map(|_| ())
    };
    assert_eq!([1; 5].map(&mut lend)[3..], [Ok(()), Err(Refusal::Ahead)]);
    assert_eq!([2; 3].map(&mut lend)[1..], [Ok(()), Err(Refusal::Exhausted)]);
}

#[test]
fn pairs_can_keep_only_the_start_of_the_pool() {
    let mut pool = Pool::new(POOL_BYTES);
    let keepable = [(); 6]
        .map(|()| pool.lend(Name::ROOT, 1..2, MIB, |_, _| Fate::Kept).unwrap().is_keepable());
    assert_eq!(keepable, [true, true, true, false, false, false]);
}

#[test]
fn address_space_is_linear_in_the_ranks_and_within_the_room() {
    for ranks in 2..=1024 {
        let ample = Layout::of_processes(ranks, usize::MAX).unwrap().process_bytes();
        assert!(ample <= (260 * MIB).max(ranks * 17 * MIB / 2), "{ranks} ranks take {ample}");
        for room in [ranks * 5 * MIB, ranks * 7 * MIB + 1] {
            assert!(Layout::of_processes(ranks, room).unwrap().process_bytes() <= room);
        }
        assert!(Layout::of_processes(ranks, ranks * 4 * MIB).is_none());
    }
}

#[test]
fn pairs_fill_the_space_between_the_sections_and_the_spill_areas() {
    let layout = Layout::of_processes(9, usize::MAX).unwrap();
    let pairs = (0..9).flat_map(|high| (0..=high).map(move |low| layout.pair(high, low)));
    assert!(pairs.eq((layout.section(9)..layout.spill_area(0)).step_by(size_of::<Pair>())));
}

#[test]
fn a_block_beyond_the_mapping_goes_through_the_file() {
    let (layout, listener) =
        (Layout::of_processes(2, 10 * MIB).unwrap(), Listener::open().unwrap());
    let first = Region::create(layout, [listener.invitation()]).unwrap();
    let second = Region::accept(layout, listener, 1).unwrap();
    // SAFETY: each local rank is taken once.
    let (reader, owner) = unsafe { (Mailbox::new(first, 0), Mailbox::new(second, 1)) };
    let lend = |channel| owner.lend(Name(channel), 0..1, 3 * MIB).unwrap();
    let blocks = [1, 2, 3].map(lend);
    assert_eq!(blocks.map(|block| owner.is_mapped(block)), [true, false, false]);

    let payload = |index: usize| Vec::from_iter((0..3 * MIB).map(|at| (at % 251 + index) as u8));
    (1..3).for_each(|index| owner.spill(blocks[index], 0..1, &payload(index)).unwrap());
    for (index, &block) in blocks.iter().enumerate().skip(1) {
        let mut bytes = vec![0; 3 * MIB];
        reader.fetch(1, block, &mut bytes).unwrap();
        assert!(bytes == payload(index));
    }
    assert_eq!(lend(4), blocks[1]);
    assert!(!reader.has_died(1) && !owner.has_died(0));
}
