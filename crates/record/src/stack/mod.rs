//! The frames from which a program makes a call, found quickly and named alike in every run.

mod image;
mod lines;
mod unwind;
mod walk;

use std::fmt;
use std::rc::Rc;

pub use lines::Lines;
pub(crate) use walk::Callers;

use crate::Site;

/// The program's frames that a record keeps.
pub(crate) const DEPTH: usize = 8;

/// With ringfold's and MPI's, they are fewer, even unoptimised.
const MOST_FRAMES: usize = 64;

/// What stands between a frame and its caller, in reports and in patterns.
pub(crate) const FROM: &str = " from ";

/// The innermost few of the program's frames, innermost first. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stack(pub Vec<Rc<Site>>);

impl Stack {
    /// The first so many frames, each as `show` has it.
    pub fn spell(&self, frames: usize, show: impl Fn(&Site) -> String) -> String {
        Vec::from_iter(self.0.iter().take(frames).map(|site| show(site))).join(FROM)
    }

    /// How many frames it has in common with another, from the innermost on.
    pub fn common_frames(&self, other: &Self) -> usize {
        self.0.iter().zip(&other.0).take_while(|(a, b)| a == b).count()
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(DEPTH, Site::to_string))
    }
}
