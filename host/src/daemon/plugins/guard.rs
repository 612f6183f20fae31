//! Holds a Plugin's version back if it would harm stored objects.

use super::{
    leader::Leader,
    not_ready::{NotReady, Reason},
    registration::read_crd,
    revision::Revision,
    status::Status,
};
use crate::{
    cluster::Guard,
    model::{Fault, crd, webhooks::Endpoint},
};

pub(super) async fn guard(
    leader: &Leader,
    status: &Status,
    revision: &Revision,
    is_new_code: bool,
) -> Result<(), NotReady> {
    let Revision { plugin, scope, applied, .. } = revision;
    let (manifest, approve) = (&plugin.manifest, format!("set spec.approvedDigest to {}", applied.digest));
    let held = |why: String| {
        Reason::UpgradeHeld.because(format!("version {} is held back {why}, or {approve}", manifest.version))
    };

    let is_shipped = |name: &String| manifest.crds.iter().any(|definition| crd::name(definition) == name);
    for name in status.converted_crds().iter().filter(|name| !is_shipped(name)) {
        if read_crd(&leader.client, name).await?.is_some_and(|live| Endpoint::of_crd(&live, &manifest.name).is_some()) {
            return Err(held(format!("since nothing would convert {name} any more: keep that kind, delete its CRD")));
        }
    }
    let client = &leader.client_of(revision);
    let harm = Guard { client, plugin, namespaces: &scope.namespaces, is_new_code }.harm().await;
    let unchecked = |fault: Fault| fault.reason.because(format!("{fault}; to go ahead unchecked, {approve}"));
    match harm.map_err(unchecked)?.summary() {
        Some(harm) => Err(held(format!("{harm}: add an API version that converts them, edit them"))),
        None => Ok(()),
    }
}
