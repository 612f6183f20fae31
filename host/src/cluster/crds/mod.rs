//! A plugin's CRDs: checked against the stored objects, installed, migrated and retired.

mod apply;
mod guard;
mod install;
mod migration;
mod objects;
mod retirement;

pub use self::install::{install_crds, install_missing_crds};
pub(crate) use self::{
    guard::{Guard, Harm},
    install::{Installer, has_lost_a_crd},
    migration::{Migration, Migrator},
};
