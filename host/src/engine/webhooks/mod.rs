//! Answers what the API server asks of a plugin. A cluster, a fixture and the guard on CRDs all come through here.

mod admit;
mod convert;
mod reads;
mod round_trips;
#[cfg(test)]
mod tests;

pub use self::{
    admit::{Admission, AdmissionRequest, Verdict},
    convert::convert,
    round_trips::round_trips,
};
