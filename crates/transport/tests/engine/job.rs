//! Ranks on any arrangement of nodes, and calls that can be advanced one at a time.

use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};

use ring_core::*;
use transport::{
    Channel, Endpoint, Link, LinkState, Mailbox, Members, Name, Neighbourhood, Region,
};

use crate::network::Network;

pub const COSTS: LinkCosts = LinkCosts {
    message_bytes: 2 << 10,
    eager_bytes: usize::MAX,
    segment_bytes: 64 << 10,
    in_flight_bytes: 1 << 20,
    widest_merge: 8,
    one_owner: false,
    is_mapped: false,
    lock_step: false,
};

pub fn tuning(costs: LinkCosts) -> Tuning {
    Tuning { neighbours: 1, near: costs, far: costs, window_bytes: 4 << 20, slice_bytes: 0 }
}

/// An endpoint for each rank, given the node that it is on.
pub fn endpoints(nodes: &[usize]) -> Vec<Arc<Endpoint>> {
    endpoints_of_a_job(nodes, false)
}

/// The same, in a job that may have only one host, though not all its ranks share memory. Otherwise, an odd
/// number of ranks have the longer packets of sockets.
pub fn endpoints_of_a_job(nodes: &[usize], is_only_host: bool) -> Vec<Arc<Endpoint>> {
    let network = Network::default();
    let ranks_on = |node| Vec::from_iter((0..nodes.len()).filter(|&rank| nodes[rank] == node));
    let regions = Vec::from_iter((0..nodes.len()).map(|node| ranks_on(node).len().max(1)));
    let regions = Vec::from_iter(regions.into_iter().map(|ranks| Region::private(ranks).unwrap()));
    let endpoint = |(rank, &node): (usize, &usize)| {
        let neighbours = ranks_on(node);
        let local = neighbours.binary_search(&rank).unwrap();
        // SAFETY: each local rank is taken once.
        let mailbox = unsafe { Mailbox::new(regions[node].clone(), local) };
        let mailbox = Some((mailbox, neighbours));
        let uses_sockets = !is_only_host && nodes.len() % 2 == 1;
        let node = Neighbourhood {
            mailbox,
            residents: vec![],
            is_only_host,
            uses_sockets,
            has_enough_cores: true,
        };
        Endpoint::on_wire((rank, nodes.len()), network.port(rank), node)
    };
    nodes.iter().enumerate().map(endpoint).collect()
}

/// A new communicator of all ranks.
pub fn channels(endpoints: &[Arc<Endpoint>]) -> Vec<Arc<Channel>> {
    static MADE: AtomicU64 = AtomicU64::new(0);
    let name = Name::ROOT.child(MADE.fetch_add(1, Ordering::Relaxed));
    let ranks = Vec::from_iter(0..endpoints.len());
    let channel = |endpoint| Arc::new(Channel::new(Members::new(endpoint, &ranks), name));
    endpoints.iter().cloned().map(channel).collect()
}

/// What all ranks pass alike.
#[derive(Clone)]
pub struct Arguments {
    pub extents: Vec<usize>,
    pub tuning: Tuning,
    pub placement: Placement,
    pub collective: Collective,
    pub rule: Rule,
    pub element: Type,
    pub count: usize,
    pub root: Rank,
    pub chunks: Vec<Range<usize>>,
}

/// One rank's call. Its other fields are filled in when it ends.
pub struct Call {
    running: Option<Pin<Box<dyn Future<Output = Result<Ended>>>>>,
    pub output: Vec<u8>,
    pub written: Written,
}

type Ended = (Vec<u8>, Written);

/// The bytes that copies and folds have stored.
#[derive(Clone, Copy, Debug, Default)]
pub struct Written {
    pub by_copies: usize,
    pub by_folds: usize,
}

impl Arguments {
    pub fn sum(extents: &[usize], count: usize) -> Self {
        Self {
            extents: extents.to_vec(),
            tuning: tuning(COSTS),
            placement: Placement::default(),
            collective: Collective::AllReduce,
            rule: Rule::Ordered,
            element: Type::U8,
            count,
            root: 0,
            chunks: Vec::new(),
        }
    }

    /// The call is in place if there is no `input`.
    pub fn start(
        &self,
        channel: &Arc<Channel>,
        rank: Rank,
        input: Option<Vec<u8>>,
        output: Vec<u8>,
    ) -> Call {
        let running = Box::pin(self.clone().run(Arc::clone(channel), rank, input, output));
        Call { running: Some(running), output: Vec::new(), written: Written::default() }
    }

    async fn run(
        self,
        channel: Arc<Channel>,
        rank: Rank,
        input: Option<Vec<u8>>,
        mut output: Vec<u8>,
    ) -> Result<Ended> {
        let Self { collective, rule, element, count, root, ref chunks, .. } = self;
        let (topology, element_bytes) =
            (&Topology::new(&self.extents, rank, self.tuning, &self.placement), element.bytes());
        let schedule = Schedule {
            topology,
            collective,
            rule,
            commutes: false,
            element_bytes,
            count,
            root,
            chunks,
            edges: [&[]; 2],
        };
        let reduction = Some(Reduction::builtin(element, Op::Sum)?.under(rule)?);
        let signature = Signature::new(0, &schedule, reduction).with_bytes(0);
        let (mut working, mut scratch, mut state) = <(Working, AlignedBytes, LinkState)>::default();
        let (mut plan, mut executor, mut written) = <(Plan, Executor, Written)>::default();
        let memory = &mut Counting(Host::new(reduction.as_ref(), None, &mut working), &mut written);
        let mut link = Link::new(&channel, &signature, &[], &mut state).lingering(rank % 3 < 2);
        let (mut sums, mut found) = (AlignedBytes::default(), Vec::new());
        let parts = if schedule.certifies() { &[false, true][..] } else { &[false] };
        for (window, concludes) in
            (0..schedule.windows()).flat_map(|it| parts.iter().map(move |&part| (it, part)))
        {
            let len = schedule.certified(window).len();
            let sums = sums.first(len).as_mut_ptr();
            if concludes {
                // SAFETY: the window has left so many bytes there.
                let are_few = unsafe { memory.find_undecided(sums, len, 5, &mut found)? };
                schedule.conclude(window, are_few.then_some(&found), &mut plan);
            } else {
                schedule.write(window, &mut plan);
            }
            let (output, scratch) =
                (output.as_mut_ptr(), scratch.first(plan.scratch_bytes()).as_mut_ptr());
            let input = input.as_ref().map_or(output.cast_const(), Vec::as_ptr);
            let mut buffers = Buffers::new(input, output, scratch);
            buffers.addresses[plan::Buffer::Aside as usize] = sums;
            executor.rewind();
            // SAFETY: the tests give buffers of the right lengths, and the call owns them.
            let advance = |_: &mut Context<'_>| match unsafe {
                executor.advance(&plan, &buffers, &mut link, memory)
            } {
                Ok(false) => Poll::Pending,
                outcome => Poll::Ready(outcome),
            };
            std::future::poll_fn(advance).await?;
        }
        Ok((output, written))
    }
}

impl Call {
    /// Does what it can, and returns whether the call has ended.
    pub fn advance(&mut self) -> Result<bool> {
        if let Some(running) = &mut self.running
            && let Poll::Ready(ended) =
                running.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            self.running = None;
            (self.output, self.written) = ended?;
        }
        Ok(self.running.is_none())
    }
}

/// Advances the calls in turn until all have ended.
pub fn finish(calls: &mut [Call]) {
    for _ in 0..100_000 {
        if calls.iter_mut().map(|call| call.advance().unwrap()).filter(|ended| !ended).count() == 0
        {
            return;
        }
    }
    panic!("deadlock");
}

struct Counting<'a>(Host<'a>, &'a mut Written);

impl Memory for Counting<'_> {
    unsafe fn copy(&mut self, from: *const u8, to: &[*mut u8], len: usize) -> Result<()> {
        self.1.by_copies += to.len() * len;
        // SAFETY: the caller's promise.
        unsafe { self.0.copy(from, to, len) }
    }

    unsafe fn copy_patch(
        &mut self,
        patch: &Patch,
        from: *const u8,
        to: *mut u8,
        part: Range<usize>,
    ) -> Result<()> {
        self.1.by_copies += part.len();
        // SAFETY: the caller's promise.
        unsafe { self.0.copy_patch(patch, from, to, part) }
    }

    unsafe fn fold(&mut self, operands: &[Operand], to: &[*mut u8], len: usize) -> Result<()> {
        self.1.by_folds += to.len() * len;
        // SAFETY: the caller's promise.
        unsafe { self.0.fold(operands, to, len) }
    }
}

impl Certify for Counting<'_> {
    unsafe fn certify(
        &mut self,
        forms: Forms,
        operands: &[Operand],
        to: *mut u8,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.certify(forms, operands, to, len) }
    }

    unsafe fn find_undecided(
        &mut self,
        sums: *const u8,
        len: usize,
        most: usize,
        found: &mut Vec<usize>,
    ) -> Result<bool> {
        // SAFETY: the caller's promise.
        unsafe { self.0.find_undecided(sums, len, most, found) }
    }
}
