//! One rank's means of reaching the others.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use ring_core::{Rank, Signature};

use crate::call_log::{CallLog, Writers};
use crate::control::Control;
use crate::wire::{EAGER_BYTES, LOCAL_EAGER_BYTES, Port, RDMA_EAGER_BYTES};
use crate::{Mailbox, Mutex, Name, Noticeboard, Wire};

/// One rank's connection to the other ranks of its job. Threads may share it.
pub struct Endpoint {
    /// As in its [`Neighbourhood`].
    pub uses_sockets: bool,
    pub(crate) rank: Rank,
    pub(crate) mailbox: Option<Mailbox>,
    /// Present if peers can ask about it, and there is no mailbox to hold it.
    own_log: Option<Box<CallLog>>,
    pub(crate) writers: Mutex<Writers>,
    /// The job's ranks that share the mailbox's region, ascending.
    pub(crate) neighbours: Vec<Rank>,
    /// Those on the same host, whether they do or not.
    residents: Vec<Rank>,
    pub(crate) wire: Option<Arc<dyn Wire>>,
    /// For each rank of the job, from its first message over the wire on.
    ports: Box<[OnceLock<Box<Port>>]>,
    /// How many of those have been opened.
    opened: AtomicUsize,
    /// The longest payload of a packet on the wire. All the job's ranks have the same.
    pub(crate) eager_bytes: usize,
    is_only_host: bool,
    pub(crate) control: Control,
    /// Whether the node may have more ranks than cores.
    pub(crate) crowded: bool,
}

/// More than a rank has partners in the short calls of a large job.
const REGULAR_PORTS: usize = 24;

/// What a rank knows of its node.
#[derive(Default)]
pub struct Neighbourhood {
    /// With the job's ranks that share its region, ascending.
    pub mailbox: Option<(Mailbox, Vec<Rank>)>,
    /// The job's ranks on the same host, ascending.
    pub residents: Vec<Rank>,
    /// Whether the whole job is on this host. All its ranks must agree.
    pub is_only_host: bool,
    /// Whether it has several, and only sockets between them. All its ranks must agree.
    pub uses_sockets: bool,
    /// Whether each rank has a core. If not, waits give the core away at once.
    pub has_enough_cores: bool,
}

impl Endpoint {
    /// The endpoint of a job's `rank`, if all its ranks are threads that share one region.
    pub fn among_threads(rank: Rank, node: Neighbourhood, board: Noticeboard) -> Arc<Self> {
        Self::new((rank, 0), node, None, Control::Threads(board))
    }

    /// The endpoint of one of a job's ranks, given with their number, if a wire reaches them all.
    pub fn on_wire(place: (Rank, usize), wire: Arc<dyn Wire>, node: Neighbourhood) -> Arc<Self> {
        let control = match wire.receives_from_any() {
            true => Control::Wire(Mutex::default()),
            false => Control::Absent,
        };
        Self::new(place, node, Some(wire), control)
    }

    /// An endpoint for setting up a proper one on the same wire. It listens for no notices, and takes
    /// no packet but those that its calls wait for.
    pub fn provisional(place: (Rank, usize), wire: Arc<dyn Wire>) -> Arc<Self> {
        Self::new(place, Neighbourhood::default(), Some(wire), Control::Provisional)
    }

    /// Whether all of a job's `ranks` share memory with this one.
    pub fn neighbours_all(&self, ranks: usize) -> bool {
        self.neighbours.len().max(1) == ranks
    }

    /// Takes in notices and answers them, and keeps the program's own traffic on the wire moving: a
    /// peer may be stuck in a send that only this rank's MPI can complete.
    pub fn poll(&self) {
        self.control.poll(self.wire(), self.log());
    }

    /// Notes a call on a communicator that has no [`Channel`](crate::Channel) here.
    pub fn log_call(&self, name: Name, call: &Signature) {
        self.log().page(0).write(name.0, call);
    }

    /// Whether the whole job is on this host.
    #[inline]
    pub fn is_only_host(&self) -> bool {
        self.is_only_host
    }

    /// Whether any thread may use its wire, if it has one.
    pub fn suits_any_thread(&self) -> bool {
        self.wire().is_none_or(Wire::suits_any_thread)
    }

    /// Whether a rank should do everything else at once when it has to wait.
    #[inline]
    pub fn is_crowded(&self) -> bool {
        self.crowded
    }

    #[inline]
    pub(crate) fn log(&self) -> &CallLog {
        /// For the many short-lived endpoints that no peer can ask.
        static UNREAD: CallLog = CallLog::new();
        match &self.mailbox {
            Some(mailbox) => mailbox.log(None),
            None => self.own_log.as_deref().unwrap_or(&UNREAD),
        }
    }

    #[inline]
    pub(crate) fn wire(&self) -> Option<&(dyn Wire + 'static)> {
        self.wire.as_deref()
    }

    pub(crate) fn port(&self, peer: Rank) -> &Port {
        self.ports[peer].get_or_init(|| {
            let is_resident = self.residents.binary_search(&peer).is_ok();
            let wire = self.wire.as_deref().expect("there are ports only on a wire");
            // A receive that no call needs would take a packet of the endpoint that comes next.
            let is_regular =
                !self.control.is_provisional() && self.opened.fetch_add(1, Relaxed) < REGULAR_PORTS;
            let lengths = (wire.eager_bytes(is_resident), self.eager_bytes);
            Box::new(Port::new(wire, peer, lengths, is_regular))
        })
    }

    fn new(
        (rank, ranks): (Rank, usize),
        Neighbourhood { mailbox, residents, is_only_host, uses_sockets, has_enough_cores }: Neighbourhood,
        wire: Option<Arc<dyn Wire>>,
        control: Control,
    ) -> Arc<Self> {
        let (mailbox, neighbours) = mailbox.unzip();
        let needs_log = mailbox.is_none() && matches!(control, Control::Wire(_));
        Arc::new(Self {
            rank,
            eager_bytes: match (is_only_host, uses_sockets) {
                (true, _) => LOCAL_EAGER_BYTES,
                (_, true) => EAGER_BYTES,
                _ => RDMA_EAGER_BYTES,
            },
            uses_sockets,
            is_only_host,
            own_log: needs_log.then(|| Box::new(CallLog::new())),
            writers: Mutex::default(),
            mailbox,
            neighbours: neighbours.unwrap_or_default(),
            residents,
            wire,
            ports: (0..ranks).map(|_| OnceLock::new()).collect(),
            opened: AtomicUsize::new(0),
            control,
            crowded: !has_enough_cores,
        })
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        let wire = self.wire.as_deref().filter(|wire| wire.is_open());
        self.control.close(wire);
        for port in self.ports.iter_mut().filter_map(OnceLock::get_mut) {
            wire.inspect(|&wire| port.inbox.get_mut().shut_down(wire));
        }
    }
}
