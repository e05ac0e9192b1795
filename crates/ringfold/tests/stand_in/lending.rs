//! What ranks map of each other's memory, and which calls stay on the GPUs.

use device::stand_in::{Buffer, bytes_crossed, mappings_made};
use ringfold::{Edge, Operation};

use super::*;

const LEN: usize = 4 * LONG;

fn input(buffer: &Buffer) -> Input<'_, u8> {
    // SAFETY: each of these tests' buffers has that length.
    unsafe { Input::from_raw_parts(buffer.address(), LEN) }
}

fn output(buffer: &Buffer) -> Output<'_, u8> {
    // SAFETY: as above.
    unsafe { Output::from_raw_parts(buffer.address(), LEN) }
}

fn buffers(comm: &Communicator, rank: Rank) -> [Buffer; 2] {
    [1 << comm.rank(), 0].map(|byte| rank.machine.upload(&vec![byte; LEN], true))
}

/// Sums one buffer into the other on 3 ranks, and gives the mappings that took.
fn sum(comm: &mut Communicator, [from, to]: &[Buffer; 2]) -> usize {
    mappings_made();
    comm.all_reduce(input(from), output(to), Op::Sum).unwrap();
    assert!(to.download() == vec![7; LEN]);
    mappings_made()
}

fn are_mapped(comm: &mut Communicator, buffers: &[Buffer; 2]) -> [bool; 2] {
    comm.barrier().unwrap();
    let mapped = buffers.each_ref().map(Buffer::is_mapped);
    comm.barrier().unwrap();
    mapped
}

#[test]
fn only_arenas_are_mapped_by_default_and_only_once() {
    on_each(&own_gpus(3, Kind::Plain), Procs::Auto, |comm, rank| {
        let mappings = [(); 3].map(|()| sum(comm, &buffers(comm, rank)));
        assert_eq!(mappings, [4, 0, 0], "two samples and two arenas");
    });
}

#[test]
fn a_registered_buffer_is_mapped_until_it_is_deregistered() {
    on_each(&[(); 3].map(|()| process(ROOMY, Kind::Plain)), Procs::Auto, |comm, rank| {
        let buffers = buffers(comm, rank);
        let registrations = buffers.each_ref().map(|buffer| comm.register(input(buffer)).unwrap());
        assert_eq!(are_mapped(comm, &buffers), [true; 2]);
        assert_eq!(
            [sum(comm, &buffers), sum(comm, &buffers), bytes_crossed()],
            [2, 0, 0],
            "two samples"
        );
        registrations.into_iter().for_each(|registration| comm.deregister(registration).unwrap());
        assert_eq!(buffers.each_ref().map(Buffer::is_mapped), [false; 2]);
        sum(comm, &buffers);
    });
}

#[test]
fn one_rank_may_register_what_another_cannot() {
    on_each(&own_gpus(3, Kind::Plain), Procs::Auto, |comm, rank| {
        let shareable = comm.rank() != 1;
        let buffers =
            [1 << comm.rank(), 0].map(|byte| rank.machine.upload(&vec![byte; LEN], shareable));
        let registrations = buffers.each_ref().map(|buffer| comm.register(input(buffer)).unwrap());
        sum(comm, &buffers);
        assert_eq!(bytes_crossed(), 0);
        registrations.into_iter().for_each(|registration| comm.deregister(registration).unwrap());
    });
}

#[test]
fn a_call_may_reach_beyond_what_is_registered() {
    on_each(&own_gpus(3, Kind::Plain), Procs::Auto, |comm, rank| {
        // A chunk does not fit an arena.
        let buffers =
            [1 << comm.rank(), 0].map(|byte| rank.machine.upload(&vec![byte; 27 << 20], true));
        let registrations = buffers.each_ref().map(|buffer| comm.register(input(buffer)).unwrap());
        // SAFETY: both buffers hold three chunks.
        unsafe {
            comm.execute(&Args::new(AllToAll, 9 << 20), buffers.each_ref().map(Buffer::address))
        }
        .unwrap();
        assert!(buffers[1].download() == [1, 2, 4].map(|byte| vec![byte; 9 << 20]).concat());
        registrations.into_iter().for_each(|registration| comm.deregister(registration).unwrap());
    });
}

#[test]
fn a_rank_with_nothing_to_move_keeps_no_other_off_its_gpu() {
    on_each(&own_gpus(3, Kind::Plain), Procs::Auto, |comm, rank| {
        let ([from, to], me) = (buffers(comm, rank), comm.rank());
        for (round, counts) in [[5, 6, 7], [5, 6, 0]].into_iter().enumerate() {
            let chunks = [0, 1, 2].map(|other| 10 * other..10 * other + counts[other]);
            let chunks = if me == 1 { &chunks[..] } else { &[] };
            let args = Args { root: 1, chunks, ..Args::new(GatherUneven, counts[me]) };
            // SAFETY: the chunks lie within the buffers.
            unsafe {
                comm.execute(&args, [from.address(), to.address().wrapping_add(100 * round)])
            }
            .unwrap();
        }
        let gathered = to.download();
        assert_eq!(
            [0, 10, 20, 100, 110, 120].map(|at| gathered[at]),
            if me == 1 { [1, 2, 4, 1, 2, 0] } else { [0; 6] }
        );
        assert_eq!(bytes_crossed(), 0);
    });
}

#[test]
fn a_persistent_call_keeps_its_mappings_until_it_is_dropped() {
    on_each(&own_gpus(3, Kind::Plain), Procs::Auto, |comm, rank| {
        let buffers @ [from, to] = &buffers(comm, rank);
        let call = comm.prepare(Operation::all_reduce(input(from), output(to), Op::Sum)).unwrap();
        let mappings = [(); 2]
            .map(|()| call.run(comm, input(from), output(to)).map(|()| mappings_made()).unwrap());
        assert_eq!((mappings, are_mapped(comm, buffers)), ([6, 0], [true; 2]));
        assert!(to.download() == vec![7; LEN]);
        drop(call);
        assert_eq!(are_mapped(comm, buffers), [false; 2]);
    });
}

#[test]
fn a_setting_keeps_every_buffer_mapped() {
    stand_in::install();
    let comms = Communicator::threads(3, &Settings { register_all: true, ..Settings::default() });
    on_these(comms.unwrap(), &own_gpus(3, Kind::Plain), |comm, rank| {
        let buffers = buffers(comm, rank);
        assert_eq!([sum(comm, &buffers), sum(comm, &buffers)], [6, 0]);
        assert_eq!(are_mapped(comm, &buffers), [true; 2]);
        std::mem::forget(buffers);
    });
}

/// Makes each kind of call whose length not every rank knows, and a broadcast with holes that runs backwards.
fn uneven_calls(comm: &mut Communicator, rank: Rank) -> Vec<Vec<u8>> {
    let (me, size) = (comm.rank(), comm.size());
    let unit = LEN / 2 / size;
    let chunk = |place: usize, len: usize| 2 * unit * place..2 * unit * place + unit + len;
    let chunks = Vec::from_iter((0..size).map(|other| chunk(size - 1 - other, other)));
    let edges = Vec::from_iter((0..size).map(|peer| Edge { peer, chunk: chunk(peer, peer + me) }));
    let holes = Layout::run(12).repeated(LEN / 13, -13).shifted(LEN as isize - 13);
    let rooted = |collective| {
        let chunks = if me == 1 { &chunks[..] } else { &[] };
        Args { root: 1, chunks, ..Args::new(collective, unit + me) }
    };
    let calls = [
        Args { layouts: [Some(&holes); 2], ..Args::new(Broadcast, holes.size()) },
        rooted(GatherUneven),
        rooted(ScatterUneven),
        Args { edges: [&edges; 2], ..Args::new(AllToAllUneven, 0) },
    ];
    let own = Vec::from_iter((0..LEN).map(|at| (at % 251 + me) as u8));
    let mut outputs = Vec::from_iter(calls.iter().map(|args| {
        // SAFETY: each call stays within both buffers.
        let run =
            |from: *const u8, to| unsafe { comm.execute(args, [from.cast_mut(), to]).unwrap() };
        rank.call(Some(&own), &vec![0; LEN], run)
    }));

    let partition =
        Partition::blocked(format!("1.{size}").parse().unwrap(), &[5, 7 * size]).unwrap();
    let halo = Halo::new(partition, &[1, 2], &[true; 2]).unwrap().with_corners().unwrap();
    let exchange = Transfer::<u8>::halo_of_arrays(comm, &halo, 3).unwrap();
    // SAFETY: those are their lengths.
    outputs.push(rank.call(Some(&own[..105]), &[0; 231], |from, to| unsafe {
        exchange
            .run(comm, Input::from_raw_parts(from, 105), Output::from_raw_parts(to, 231))
            .unwrap()
    }));
    outputs
}

#[test]
fn uneven_calls_holes_and_halos_go_from_gpu_to_gpu() {
    let expected = on_each(&own_gpus(3, Kind::Host), Procs::Auto, uneven_calls);
    let without_kernels = process(Traits { kernels: false, ..ROOMY }, Kind::Plain);
    let mixed = Rank { kinds: [Kind::Host, Kind::Plain], ..process(ROOMY, Kind::Plain) };
    for (ranks, stays) in [
        (own_gpus(3, Kind::Plain), true),
        (vec![process(ROOMY, Kind::Pool); 3], true),
        ([(); 3].map(|()| process(ROOMY, Kind::Plain)).into(), false),
        (vec![without_kernels; 3], false),
        (vec![mixed, without_kernels, process(ROOMY, Kind::Host)], false),
    ] {
        let results =
            on_each(&ranks, Procs::Auto, |comm, rank| (uneven_calls(comm, rank), bytes_crossed()));
        let (outputs, crossed): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        assert!(outputs == expected);
        assert_eq!(crossed == [0; 3], stays);
    }
}
