//! What a plugin asks of the API server: to be called for conversion and admission.

mod configuration;
mod endpoint;
mod hub;
pub mod preserved;
mod webhook;

pub use self::{
    configuration::Registration,
    endpoint::{Address, Endpoint, SHARED_NAME},
    hub::Hub,
    webhook::{Operation, Stage, Webhook},
};
