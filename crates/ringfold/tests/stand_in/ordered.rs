//! Stream-ordered calls.

use device::stand_in::{Buffer, TestStream, behind};
use ringfold::{ErrorKind, InPlace, Operation};

use super::*;

/// Doubles on a rank's GPU.
struct Doubles(Buffer, usize);

impl Doubles {
    fn new(rank: Rank, values: &[f64]) -> Self {
        Self(rank.machine.upload(bytemuck::cast_slice(values), true), values.len())
    }

    fn input(&self) -> Input<'_, f64> {
        // SAFETY: that is its length.
        unsafe { Input::from_raw_parts(self.0.address().cast(), self.1) }
    }

    fn output(&self) -> Output<'_, f64> {
        // SAFETY: as above.
        unsafe { Output::from_raw_parts(self.0.address().cast(), self.1) }
    }

    fn values(&self) -> Vec<f64> {
        self.0.download().chunks(8).map(bytemuck::pod_read_unaligned).collect()
    }

    /// Queues a kernel that adds 1 to the first.
    fn increment(&self, stream: &TestStream) {
        let first = behind(self.0.address()) as usize;
        // SAFETY: each test waits for its streams before it frees anything.
        stream.launch(move || unsafe { *(first as *mut f64) += 1.0 });
    }
}

fn stream_for(comm: &mut Communicator, rank: Rank) -> TestStream {
    let stream = rank.machine.stream();
    comm.set_stream(stream.handle());
    stream
}

fn enqueue_sum(comm: &mut Communicator, data: &Doubles) -> ringfold::Result<()> {
    // SAFETY: as above.
    unsafe { comm.enqueue(Operation::all_reduce(InPlace, data.output(), Op::Sum)) }
}

/// Three ranks' communicators on a wire.
fn on_a_wire(suits_any_thread: bool) -> Vec<Communicator> {
    stand_in::install();
    let paths = Arc::default();
    let start = |rank| {
        let wire = Network {
            rank,
            paths: Arc::clone(&paths),
            from_device: Arc::default(),
            suits_any_thread,
        };
        Communicator::start_over(wire, rank, 3, &Settings::default()).unwrap()
    };
    Request::wait_all((0..3).map(start)).unwrap()
}

#[test]
fn calls_run_in_the_order_of_their_stream_and_in_each_replay() {
    let work = |comm: &mut Communicator, rank| {
        let (stream, data) = (stream_for(comm, rank), Doubles::new(rank, &[0.0; 5000]));
        let step = |comm: &mut Communicator| {
            data.increment(&stream);
            enqueue_sum(comm, &data).unwrap();
        };
        step(comm);
        step(comm);
        let graph = stream.capture(|| step(comm));
        comm.barrier().unwrap();
        assert_eq!(data.values()[0], 0.0);
        for expected in [39.0, 120.0] {
            stream.replay(&graph);
            stream.synchronize();
            assert_eq!(data.values()[0], expected);
        }
        comm.poll().unwrap();
    };
    on_each(&own_gpus(3, Kind::Plain), Procs::Auto, work);
    on_these(on_a_wire(true), &own_gpus(3, Kind::Plain), work);
}

#[test]
fn ranks_may_use_their_streams_differently() {
    on_each(&own_gpus(2, Kind::Plain), Procs::Auto, |comm, rank| {
        let (streams, data) = (
            [(); 2].map(|()| rank.machine.stream()),
            [1.0, 2.0].map(|it| Doubles::new(rank, &[it])),
        );
        for (call, data) in data.iter().enumerate() {
            comm.set_stream(streams[call * comm.rank()].handle());
            enqueue_sum(comm, data).unwrap();
        }
        thread::scope(|scope| {
            streams.iter().rev().for_each(|stream| _ = scope.spawn(|| stream.synchronize()))
        });
        assert_eq!(data.map(|data| data.values()[0]), [2.0, 4.0]);
    });
}

#[test]
fn halos_and_totals_have_the_bits_of_blocking_calls() {
    let partition = Partition::blocked("1.3".parse().unwrap(), &[2, 9]).unwrap();
    let halo = Halo::new(partition, &[1, 1], &[true, true]).unwrap();
    on_each(&own_gpus(3, Kind::Plain), Procs::Auto, |comm, rank| {
        let part =
            Vec::from_iter((0..6).map(|site| 10_f64.powi(7 * site - 3 * comm.rank() as i32) - 0.3));
        let (exchange, mut padded) = (Transfer::halo(comm, &halo).unwrap(), vec![0.0; 20]);
        let (from, to) = (Doubles::new(rank, &part), Doubles::new(rank, &padded));
        exchange.run(comm, &part, &mut padded).unwrap();
        let totals =
            [comm.sum(&padded), comm.dot(&part, &part), comm.norm2(&padded)].map(Result::unwrap);

        let (stream, results) =
            (stream_for(comm, rank), totals.map(|_| Doubles::new(rank, &[0.0])));
        // SAFETY: the buffers outlast the wait.
        unsafe {
            exchange.enqueue(comm, from.input(), to.output()).unwrap();
            comm.enqueue_sum(to.input(), results[0].output()).unwrap();
            comm.enqueue_dot(from.input(), from.input(), results[1].output()).unwrap();
            comm.enqueue_norm2(to.input(), results[2].output()).unwrap();
        }
        stream.synchronize();
        assert_eq!((to.values(), results.map(|result| result.values()[0])), (padded, totals));
    });
}

#[test]
fn a_failure_lets_the_stream_go_on_and_is_polled() {
    let kinds = on_each(&own_gpus(2, Kind::Plain), Procs::Auto, |comm, rank| {
        let (stream, data) =
            (stream_for(comm, rank), Doubles::new(rank, &vec![1.0; 1 + comm.rank()]));
        (0..2).for_each(|_| enqueue_sum(comm, &data).unwrap());
        stream.synchronize();
        assert!(enqueue_sum(comm, &data).is_err());
        comm.poll().unwrap_err().kind()
    });
    assert!(kinds.contains(&ErrorKind::Mismatch), "{kinds:?}");
}

#[test]
fn a_blocking_call_is_no_match_for_an_enqueued_one() {
    let errors = on_each(&own_gpus(2, Kind::Plain), Procs::Auto, |comm, rank| {
        let (stream, data) = (stream_for(comm, rank), Doubles::new(rank, &[1.0]));
        match comm.rank() {
            0 => enqueue_sum(comm, &data).map(|()| stream.synchronize()).and_then(|()| comm.poll()),
            _ => comm.all_reduce_in_place(&mut [1.0], Op::Sum),
        }
    });
    assert!(errors[0].is_err());
    assert!(errors[1].as_ref().unwrap_err().to_string().contains("a stream-ordered one"));
}

#[test]
fn a_peer_that_leaves_instead_is_noticed() {
    stand_in::install();
    let (mut comm, rank) = (
        Communicator::threads(2, &Settings::default()).unwrap().remove(0),
        process(ROOMY, Kind::Plain),
    );
    let (stream, data) = (stream_for(&mut comm, rank), Doubles::new(rank, &[1.0]));
    enqueue_sum(&mut comm, &data).unwrap();
    stream.synchronize();
    assert!(comm.poll().is_err());
}

#[test]
fn two_ranks_cannot_share_a_stream() {
    stand_in::install();
    let (mut comms, rank) =
        (Communicator::threads(2, &Settings::default()).unwrap(), process(ROOMY, Kind::Plain));
    let (stream, data) = (rank.machine.stream(), Doubles::new(rank, &[1.0]));
    comms.iter_mut().for_each(|comm| _ = comm.set_stream(stream.handle()));
    enqueue_sum(&mut comms[0], &data).unwrap();
    assert!(
        enqueue_sum(&mut comms[1], &data).unwrap_err().to_string().contains("a stream of its own")
    );
    stream.synchronize();
    assert!(comms[0].poll().is_err());
}

#[test]
fn a_graph_that_outlives_its_communicator_does_not_hang() {
    stand_in::install();
    let (mut comm, rank) = (
        Communicator::threads(2, &Settings::default()).unwrap().remove(0),
        process(ROOMY, Kind::Plain),
    );
    let (stream, data) = (stream_for(&mut comm, rank), Doubles::new(rank, &[1.0]));
    let graph = stream.capture(|| enqueue_sum(&mut comm, &data).unwrap());
    drop(comm);
    stream.replay(&graph);
    let later = Doubles::new(rank, &[1.0]);
    later.increment(&stream);
    stream.synchronize();
    assert_eq!(later.values(), [2.0]);
}

#[test]
fn what_a_stream_cannot_do_is_refused() {
    on_these(on_a_wire(false), &own_gpus(3, Kind::Plain), |comm, rank| {
        let (_stream, data) = (stream_for(comm, rank), Doubles::new(rank, &[1.0]));
        assert!(enqueue_sum(comm, &data).unwrap_err().to_string().contains("MPI_THREAD_MULTIPLE"));
        comm.barrier().unwrap();
    });
    on_each(&own_gpus(1, Kind::Plain), Procs::Auto, |comm, rank| {
        let _stream = stream_for(comm, rank);
        // SAFETY: it is refused.
        let refusal = unsafe { comm.enqueue(Operation::all_reduce(InPlace, &mut [1.0], Op::Sum)) };
        assert!(refusal.unwrap_err().to_string().contains("device or managed memory"));
        comm.barrier().unwrap();
    });
}
