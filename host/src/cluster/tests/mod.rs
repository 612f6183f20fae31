//! Informers and the election against a scripted server, on a paused clock.

mod election;
mod informers;
