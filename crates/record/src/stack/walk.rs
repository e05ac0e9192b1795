//! The program's frames on this thread's stack.

use std::cell::RefCell;
use std::hash::{BuildHasher, Hasher};
use std::rc::Rc;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use smallvec::SmallVec;

use super::DEPTH;
use super::image::Image;
use super::unwind::Unwinder;
use crate::Site;

/// The program's innermost frames. There are none if the stack cannot be unwound.
pub struct Callers {
    pub frames: SmallVec<[Rc<Frame>; DEPTH]>,
    /// That of their addresses.
    pub hash: u64,
}

/// A call on the stack.
pub struct Frame {
    pub address: u64,
    image: Option<&'static Image>,
    /// Absent in ringfold and MPI.
    pub site: Option<Site>,
}

/// What a thread knows.
#[derive(Default)]
struct Known {
    frames: HashMap<u64, Rc<Frame>>,
    unwinder: Unwinder<Rc<Callers>>,
}

impl Callers {
    /// Those of the call that this thread is in.
    pub fn current() -> Rc<Self> {
        thread_local!(static KNOWN: RefCell<Known> = RefCell::default());
        // A program may call from an exit handler, when its thread's own data has gone.
        KNOWN
            .try_with(|known| known.borrow_mut().callers())
            .unwrap_or_else(|_| Known::default().callers())
    }

    fn new(frames: SmallVec<[Rc<Frame>; DEPTH]>) -> Rc<Self> {
        let mut hasher = FixedState::default().build_hasher();
        frames.iter().for_each(|frame| hasher.write_u64(frame.address));
        Rc::new(Self { frames, hash: hasher.finish() })
    }
}

impl Known {
    fn callers(&mut self) -> Rc<Callers> {
        let visit = |found: &mut SmallVec<_>, address| {
            let frame = self.frames.entry(address).or_insert_with(|| Frame::at(address));
            found.extend(frame.site.is_some().then(|| Rc::clone(frame)));
            frame.image.filter(|_| found.len() < DEPTH)
        };
        self.unwinder.fold(visit, Callers::new)
    }
}

impl Frame {
    #[cold]
    fn at(address: u64) -> Rc<Self> {
        let image = Image::at(address);
        let site = image.map_or_else(|| Some(Site::unknown()), |image| image.site(address));
        Rc::new(Self { address, image, site })
    }
}
