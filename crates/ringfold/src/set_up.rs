//! How the processes of a job find out about each other, over nothing but a wire.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use cartesian::Grid;
use device::Driver;
use ring_core::{Collective, Rank};
use transport::{Endpoint, Wire};

use crate::node::{self, Node};
use crate::request::Queue;
use crate::site::Site;
use crate::waiting::block_on;
use crate::{Call, Communicator, Error, Request, Result, Settings};

/// What each rank tells all others.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Member {
    /// The first rank of those with which it shares memory.
    node: u32,
    cores: u32,
    has_gpu: u32,
    has_other_settings: u32,
}

impl Communicator {
    /// A communicator on the caller's own transport, which carries all its messages. Collective.
    pub fn over(
        wire: impl Wire + 'static,
        rank: Rank,
        size: usize,
        settings: &Settings,
    ) -> Result<Self> {
        let (endpoint, creation) =
            Self::creation(wire, (rank, size), settings, device::cuda::driver())?;
        block_on(Some(&endpoint), creation)
    }

    /// Starts [`over`](Self::over).
    pub fn start_over(
        wire: impl Wire + 'static,
        rank: Rank,
        size: usize,
        settings: &Settings,
    ) -> Result<Request<Self>> {
        Self::start_over_with(wire, (rank, size), settings, device::cuda::driver())
    }

    pub(crate) fn start_over_with(
        wire: impl Wire + 'static,
        place: (Rank, usize),
        settings: &Settings,
        driver: Option<&'static dyn Driver>,
    ) -> Result<Request<Self>> {
        let (endpoint, creation) = Self::creation(wire, place, settings, driver)?;
        Ok(Arc::new(Queue::new(&endpoint)).start(creation))
    }

    /// The work of creating one, and the endpoint on which that waits.
    fn creation<W: Wire + 'static>(
        wire: W,
        (rank, size): (Rank, usize),
        settings: &Settings,
        driver: Option<&'static dyn Driver>,
    ) -> Result<(Arc<Endpoint>, impl Future<Output = Result<Self>> + use<W>)> {
        Grid::new(vec![size])?;
        if rank >= size {
            return Err(Error::Rank { rank, size });
        }
        let (wire, settings) = (Arc::new(wire), settings.clone());
        let everyone = errand(wire.clone(), rank, size, &settings)?;
        Ok((Arc::clone(&everyone.group.site.endpoint), async move {
            let site = set_up(wire, everyone, &settings, driver, false).await?;
            settings.fit(size)?;
            site.record((rank, size), 0..size)?;
            let grid = site.grid(size, None)?;
            Self::first(site, grid)
        }))
    }
}

/// Collective over `everyone`, an [`errand`] on the wire. They look for neighbours only if they
/// are `processes`.
pub(crate) async fn set_up(
    wire: Arc<dyn Wire>,
    mut everyone: Communicator,
    settings: &Settings,
    driver: Option<&'static dyn Driver>,
    processes: bool,
) -> Result<Arc<Site>> {
    let rank = everyone.rank();
    let ours = settings.shared();
    let first = text_of(0, &mut everyone, &ours).await?;
    let node = if processes {
        node::discover(&mut everyone, settings.transport).await?
    } else {
        Node::unknown()
    };
    let own = Member {
        node: node.mailbox.as_ref().map_or(rank, |(_, ranks)| ranks[0]) as u32,
        cores: node.own_cores as u32,
        has_gpu: driver.is_some().into(),
        has_other_settings: (ours != first).into(),
    };
    let members = everyone.gather_from_each(own).await?;
    if let Some(rank) = members.iter().position(|member| member.has_other_settings == 1) {
        // Whichever rank reports first may end the job, so each needs both sides.
        let other = text_of(rank, &mut everyone, &ours).await?;
        return Err(Error::SettingsDiffer { rank, detail: format!("{other} against {first}") });
    }
    // Each pair has read all that the other sent, so the new endpoint may use the same tags.
    let endpoint = Endpoint::on_wire(rank, wire, node.mailbox, node.crowded);
    Ok(Arc::new(Site {
        nodes: members.iter().map(|member| member.node).collect(),
        cores: members.iter().fold(own.cores, |fewest, member| fewest.min(member.cores)) as usize,
        has_gpus: members.iter().any(|member| member.has_gpu == 1),
        driver,
        sharing: node.sharing,
        ..Site::bare(endpoint, settings.clone())
    }))
}

/// A short-lived communicator, for ranks to settle something before they have a proper one.
/// Of the `settings` it takes only the timeout, since ranks may yet turn out to differ in the rest.
pub(crate) fn errand(
    wire: Arc<dyn Wire>,
    rank: Rank,
    size: usize,
    settings: &Settings,
) -> Result<Communicator> {
    let settings = Settings { timeout: settings.timeout, ..Settings::default() };
    let site = Site::bare(Endpoint::provisional(rank, wire), settings);
    Communicator::first(Arc::new(site), Grid::for_ranks(size))
}

/// The `text` that `root` gives.
async fn text_of(root: Rank, everyone: &mut Communicator, text: &str) -> Result<String> {
    let broadcast =
        |start: *mut u8, len| Call { root, ..Call::new(Collective::Broadcast, start, start, len) };
    let mut len = text.len();
    everyone.perform(&broadcast((&raw mut len).cast(), size_of::<usize>())).await?;
    let mut bytes = Vec::from(text);
    bytes.resize(len, 0);
    everyone.perform(&broadcast(bytes.as_mut_ptr(), len)).await?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
