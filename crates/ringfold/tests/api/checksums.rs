//! Every kind of call, on a network that silently changes one message.

use std::sync::{Arc, mpsc};

use fastrand::Rng;
use ringfold::raw::Name;
use ringfold::{
    Call, Collective, Communicator, Corruption, Edge, EngineError, Error, ErrorKind, Op, Rank,
    Reduction, Request, Result, Settings, Transfer, Transit, Type, Wire,
};
use transport::{ChecksumWire, HostName};

use crate::arrays::{Array, Dimension};
use crate::jobs::{failure, impatient};
use crate::network::{Act, Network};
use crate::requests::start_sum;

const RANKS: usize = 4;
const ROOT: Rank = 1;

/// A call, with the elements of each rank's chunk or of each side of an array.
#[derive(Clone, Copy, Debug)]
enum Case {
    Collective(Collective, usize),
    Transfer(Transit, usize),
}

/// Waits for one rank's output.
type Pending = Box<dyn FnOnce() -> Result<Vec<u32>>>;

/// A sender and a receiver.
type Route = [Rank; 2];
type Message = (Route, Vec<u8>);

impl Case {
    /// Their messages are packets, packets in pieces, and long ones that need credits.
    fn all() -> impl Iterator<Item = Self> {
        let lengths = |kind| [12, 1500, 20_000].map(|count| Self::Collective(kind, count));
        let extents = |transit| [12, 400].map(|extent| Self::Transfer(transit, extent));
        let transfers = Transit::ALL.into_iter().flat_map(extents);
        Collective::ALL.into_iter().flat_map(lengths).chain(transfers)
    }

    /// Each rank's outcome, on a network that lets a function `tamper` with the call's messages.
    fn run(
        self,
        (seed, settings): (u64, &Settings),
        tamper: impl FnMut(Route, &mut Vec<u8>) + Send + 'static,
    ) -> Vec<Result<Vec<u32>>> {
        let network = Network::new(seed);
        let mut ranks = network.ranks(RANKS, settings);
        network.tamper(tamper);
        let start = |comm| match self {
            Self::Collective(kind, count) => start_collective(comm, kind, count),
            Self::Transfer(transit, extent) => start_transfer(comm, transit, extent),
        };
        Vec::from_iter(ranks.iter_mut().map(start)).into_iter().map(|wait| wait()).collect()
    }

    /// Each rank's output and all the messages, if none is changed.
    fn observe(self, job: (u64, &Settings)) -> (Vec<Vec<u32>>, Vec<Message>) {
        let (log, messages) = mpsc::channel();
        let outcomes = self.run(job, move |route, bytes| log.send((route, bytes.clone())).unwrap());
        (outcomes.into_iter().map(Result::unwrap).collect(), messages.try_iter().collect())
    }

    /// Checks that a `change` to the message with this `number` is caught.
    fn catch(self, seed: u64, number: usize, change: impl Fn(&mut Vec<u8>) + Send + 'static) {
        let ((log, changed), mut numbers) = (mpsc::channel(), 0..);
        let outcomes = self.run((seed, &verified()), move |route, bytes| {
            if numbers.next() == Some(number) {
                change(bytes);
                log.send(route).unwrap();
            }
        });
        self.judge(outcomes, changed.try_recv().unwrap(), &self.observe((seed, &impatient())).0);
    }

    /// The receiver names the call and both ranks. Any other fails too, or has its `right` output.
    fn judge(self, outcomes: Vec<Result<Vec<u32>>>, [from, to]: Route, right: &[Vec<u32>]) {
        for (rank, outcome) in outcomes.into_iter().enumerate() {
            if rank == to {
                let Corruption { call, sender, receiver } = corruption(outcome);
                assert_eq!([sender.unwrap().rank, receiver.rank], [from, to], "{self:?}");
                let name = match self {
                    Self::Collective(kind, _) => format!("#0 {kind}("),
                    Self::Transfer(transit, _) => format!("#0 {transit}("),
                };
                assert!(call.unwrap().to_string().starts_with(&name), "{self:?}");
            } else {
                match outcome {
                    Ok(output) => assert!(output == right[rank], "{self:?}"),
                    Err(error) => assert_eq!(error.kind(), ErrorKind::Transport, "{error}"),
                }
            }
        }
    }
}

fn verified() -> Settings {
    Settings { checksum: true, ..impatient() }
}

#[track_caller]
fn corruption<T>(outcome: Result<T>) -> Corruption {
    match failure(outcome) {
        Error::Engine(EngineError::Corrupt(corruption)) => *corruption,
        other => panic!("{other}"),
    }
}

/// The bits of floats whose sums round.
fn floats(rank: Rank, count: usize) -> Vec<u32> {
    let mut rng = Rng::with_seed(rank as u64);
    (0..count).map(|_| (1.0 + rng.f32()).to_bits()).collect()
}

/// It is raw, since neighbours have no typed call.
fn start_collective(comm: &mut Communicator, collective: Collective, count: usize) -> Pending {
    let (input, mut output) = (floats(comm.rank(), RANKS * count), vec![0; RANKS * count]);
    let count = if collective.reduces() { count } else { count * size_of::<f32>() };
    let chunks = Vec::from_iter((0..RANKS).map(|rank| rank * count..(rank + 1) * count));
    let edges = Vec::from_iter((0..RANKS).map(|peer| Edge { peer, chunk: chunks[peer].clone() }));
    let count = if collective.has_edges() || collective == Collective::Barrier { 0 } else { count };
    let call = Call {
        reduction: Reduction::builtin(Type::F32, Op::Sum).ok().filter(|_| collective.reduces()),
        root: ROOT,
        chunks: if collective.is_uneven() { &chunks } else { &[] },
        edges: [if collective.has_edges() { &edges } else { &[] }; 2],
        ..Call::new(collective, input.as_ptr().cast(), output.as_mut_ptr().cast(), count)
    };
    // SAFETY: both buffers have room for all chunks, and are kept until the call has ended.
    let request = unsafe { comm.start_raw(&call) }.unwrap();
    Box::new(move || request.wait().map(|()| (input, output).1))
}

fn start_transfer(comm: &mut Communicator, transit: Transit, extent: usize) -> Pending {
    let dimension = Dimension { extent, ranks: 2, block: 0, width: extent / 4, periodic: true };
    let array =
        Array { dimensions: vec![dimension; 2], transposed: false, corners: true, root: ROOT };
    let (partition, rank) = (array.partition(), comm.rank());
    let (part, whole) = (array.part(rank).len(), partition.count() * usize::from(rank == ROOT));
    let (transfer, input, output) = match transit {
        Transit::Scatter => (Transfer::scatter(comm, &partition, ROOT), whole, part),
        Transit::Gather => (Transfer::gather(comm, &partition, ROOT), part, whole),
        Transit::Halo => {
            (Transfer::halo(comm, &array.halo()), part, array.padded(rank, true).len())
        }
    };
    let buffers = (floats(rank, input), vec![0; output]);
    let request = transfer.unwrap().start(comm, buffers, |(from, to)| ((&*from).into(), to.into()));
    let request = request.unwrap();
    Box::new(move || request.wait().map(|(_, output)| output))
}

fn flip(bytes: &mut [u8], bit: usize) {
    bytes[bit / 8 % bytes.len()] ^= 1 << (bit % 8);
}

#[test]
fn no_result_changes() {
    for (case, seed) in Case::all().flat_map(|case| [(case, 0), (case, 1)]) {
        let [plain, checked] = [impatient(), verified()].map(|it| case.observe((seed, &it)).0);
        assert!(plain == checked, "{case:?}, seed {seed}");
    }
}

#[test]
fn a_flip_that_would_spoil_the_result_is_caught() {
    let rng = &mut Rng::with_seed(0);
    for case in Case::all().filter(|case| !matches!(case, Case::Collective(Collective::Barrier, _)))
    {
        // Packets are not cut, so that both jobs send the same messages.
        let seed = 2 * rng.u64(..1000);
        let (right, mut messages) = case.observe((seed, &impatient()));
        rng.shuffle(&mut messages);
        let (route, message) = messages.into_iter().max_by_key(|(_, bytes)| bytes.len()).unwrap();
        let bit = rng.usize(..8);
        let [plain, checked] = [impatient(), verified()].map(|settings| {
            let mut victim = Some(message.clone());
            case.run((seed, &settings), move |on, bytes| {
                if victim.take_if(|victim| on == route && bytes.ends_with(victim)).is_some() {
                    *bytes.last_mut().unwrap() ^= 1 << bit;
                }
            })
        });
        assert!(Vec::from_iter(plain.into_iter().map(Result::unwrap)) != right, "{case:?}");
        case.judge(checked, route, &right);
    }
}

#[test]
fn a_flip_in_any_message_is_caught() {
    let rng = &mut Rng::with_seed(1);
    for (case, seed) in Case::all().zip(0..).flat_map(|(it, n)| [(it, 2 * n), (it, 2 * n + 1)]) {
        let messages = case.observe((seed, &verified())).1.len();
        for number in rng.choose_multiple(0..messages, 4) {
            let bit = rng.usize(..);
            case.catch(seed, number, move |bytes| flip(bytes, bit));
        }
    }
}

/// The first message has a length, a checksum, a header and a payload.
#[test]
fn every_bit_of_a_message_counts_and_so_does_its_length() {
    let case = Case::Collective(Collective::Broadcast, 1);
    let len = case.observe((0, &verified())).1[0].1.len();
    (0..8 * len).for_each(|bit| case.catch(0, 0, move |bytes| flip(bytes, bit)));
    (0..len).for_each(|kept| case.catch(0, 0, move |bytes| bytes.truncate(kept)));
}

/// The message is for the one, and the other comes across it.
#[test]
fn no_communicator_waits_for_a_message_that_another_has_refused() {
    for seed in 0..20 {
        let network = Network::new(seed);
        let mut ranks = network.ranks(2, &verified());
        let name = Name::ROOT.child("twin");
        let mut twins = Vec::from_iter(ranks.iter().map(|comm| comm.duplicate(name)));
        let mut is_first = true;
        network.tamper(move |route, bytes| {
            if route == [0, 1] && std::mem::take(&mut is_first) {
                flip(bytes, 0);
            }
        });
        let (sent, other) = (start_sum(&mut twins[0], 1), start_sum(&mut ranks[1], 1));
        corruption(other.wait());
        assert_eq!(failure(start_sum(&mut twins[1], 1).wait()).kind(), ErrorKind::Transport);
        assert!(sent.wait().map_or_else(|it| it.kind() == ErrorKind::Transport, |sum| sum == [2]));
    }
}

#[test]
fn a_transfer_that_fails_beneath_the_checksum_is_given_up() {
    let (rng, mut failures) = (&mut Rng::with_seed(2), 0);
    for seed in 0..100 {
        let network = Network::new(seed);
        let mut ranks = network.ranks(2, &verified());
        network.fail(Act::Test, Some(network.count(Act::Test) + rng.usize(..100)));
        let len = rng.choice([1, 1500, 50_000]).unwrap();
        let sums = Request::wait_all(ranks.iter_mut().map(|comm| start_sum(comm, len)));
        network.fail(Act::Test, None);
        failures += usize::from(sums.is_err());
        assert!(sums.into_iter().flatten().flatten().all(|sum| sum == 2), "seed {seed}");
        drop(ranks);
        assert_eq!(network.failed(), 0, "seed {seed}");
    }
    assert!(failures > 0);
}

#[test]
fn the_error_names_both_hosts_if_the_sender_is_known() {
    for (from, sender) in [(Some(0), "rank 0 on alpha"), (None, "an unknown rank")] {
        let network = Network::new(0);
        network.tamper(|_, bytes| flip(bytes, 130));
        let hosts = Vec::from(["alpha", "beta"].map(|name| HostName::new(name.as_bytes())));
        let mut buffer = [0];
        // SAFETY: each wire gets only its own ticket, and the buffers outlast the transfers.
        let (wires, send, mut receive) = unsafe {
            let wire =
                |rank| ChecksumWire::around(Arc::new(network.port(rank)), rank, hosts.clone());
            let wires = [0, 1].map(wire);
            let send = wires[0].send(1, 0, b"x".as_ptr(), 1).unwrap();
            let receive = wires[1].receive(from, 0, buffer.as_mut_ptr(), 1).unwrap();
            (wires, send, receive)
        };
        let end =
            std::iter::repeat_with(|| wires[1].test(&mut receive)).find(|it| *it != Ok(false));
        wires[0].forget_send(send);
        wires[1].cancel_receive(receive);
        let expected = format!(
            "wrong checksum: a message from {sender} to rank 1 on beta was corrupted; \
             check those hosts and the network between them"
        );
        assert_eq!((end.unwrap().unwrap_err().to_string(), buffer), (expected, [0]));
    }
}

#[test]
fn ranks_must_agree_on_the_setting() {
    let network = Network::new(0);
    let start = |rank| {
        let settings = Settings { checksum: rank == 1, ..impatient() };
        Communicator::start_over(network.port(rank), rank, 3, &settings).unwrap()
    };
    for error in [0, 1, 2].map(start).map(Request::wait).map(failure) {
        assert!(error.to_string().contains("other settings than rank 0 (checksum on, "), "{error}");
    }
}
