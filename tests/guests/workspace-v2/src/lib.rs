//! `plugins/workspace` once v1 is retired: one version, the same webhook, and the same children.

#[path = "../../../../plugins/workspace/src/admission.rs"]
mod admission;
#[path = "../../../../plugins/workspace/src/children.rs"]
mod children;
#[path = "../../../../plugins/workspace/src/v2.rs"]
mod v2;

use peapod_sdk::prelude::*;

use self::v2::{WORKSPACE, Workspace};

plugin!(
    name = "workspace",
    Controller::new(Crd::of(WORKSPACE).column("Size", ".spec.storage.size"), reconcile)
        .owns(PERSISTENT_VOLUME_CLAIM)
        .owns(ROLE_BINDING),
    Webhook::new(WORKSPACE).mutate(admission::mutate).validate(admission::validate).reads(STORAGE_CLASS),
);

fn reconcile(cx: &Context<Workspace>) -> Result {
    cx.ensure(children::claim(cx.name(), &cx.spec.storage));
    cx.ensure(children::binding(cx.name(), &cx.spec.owners));
    Ok(())
}
