//! Decides what should happen to a subject. It never writes: a [`Decision`] is data.
//!
//! Every read and every planned write passes the gate, the only maker of a [`Permitted`].

mod amendment;
mod body;
mod child;
mod decide;
mod gate;
mod reads;
mod step;
mod work;
mod world;

pub use amendment::{Amendment, Part};
pub use body::fold_string_data;
pub use child::{Child, controller_reference};
pub use decide::{Case, Decision, decide};
pub use gate::Permitted;
pub use step::{Step, step};
pub use work::{Cleanup, Finalizer, Put, Work};
pub use world::{Outside, Query, Read, World};
