//! The objects in a cluster that serving webhooks takes.

mod configurations;
mod replicas;

pub(crate) use self::{
    configurations::{check_registration, inject_authority, register, unregister},
    replicas::Replicas,
};
