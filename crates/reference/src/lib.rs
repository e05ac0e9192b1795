//! Serial definitions of ringfold's results, independent of the engine.
//!
//! Every input is a pure function of a seed, a rank and an index, and every result is worked out
//! one element at a time. So a rank can judge any part of an answer without holding the inputs of
//! the others.
//!
//! ```
//! use reference::{Inputs, Problem, Reduction, Rule};
//!
//! let problem = Problem {
//!     reduction: Reduction::named("f64", "sum").unwrap(),
//!     rule: Rule::Relay,
//!     extents: &[2, 3],
//!     count: 100,
//!     inputs: Inputs::Hostile,
//!     seed: 7,
//! };
//! assert_eq!(problem.input(5).len(), 800);
//! assert_eq!(problem.result(10..20), problem.result(0..100)[80..160]);
//! ```

#![forbid(unsafe_code)]

mod exact;
mod inputs;
mod ops;
mod problem;
mod rule;
mod shape;

pub use exact::exact;
pub use inputs::Inputs;
pub use problem::{Problem, Reduction};
pub use rule::{Rule, ordered, relay};
pub use shape::{Collective, Edge, Shape, Source};
