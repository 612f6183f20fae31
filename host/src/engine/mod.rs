//! Decides what should happen to a subject. It never writes: a [`Decision`] is data.
//!
//! Every read and every planned write passes the gate, the only maker of a [`Permitted`].

mod child;
mod decide;
mod gate;
mod reads;
mod step;
mod world;

pub use child::Child;
pub use decide::{Case, Decision, decide};
pub use gate::Permitted;
pub use step::{Step, step};
pub use world::{Outside, Query, Read, System, World};
