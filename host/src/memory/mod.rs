//! Keeps the process within its container's memory limit, whatever its plugins do.
//!
//! The limit is divided into [`Shares`]. Work that finds its share in use waits, and work that can never fit in it is
//! refused with the limit that it would need.

mod cgroup;
pub mod heap;
mod pool;
mod quota;
mod shares;

pub(crate) use self::{
    cgroup::limit as cgroup_limit,
    pool::{Account, Charge, Pool, charge},
    quota::{Grant, Quota},
    shares::Shares,
};
