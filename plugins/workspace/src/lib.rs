//! Gives some users a volume and a role in a namespace. Its kind has two versions and a webhook.

mod admission;
mod children;
mod v1;
mod v2;

use peapod_sdk::prelude::*;

use self::v2::{WORKSPACE, Workspace};

plugin!(
    Controller::new(crd(), reconcile).owns(PERSISTENT_VOLUME_CLAIM).owns(ROLE_BINDING),
    Webhook::new(WORKSPACE).mutate(admission::mutate).validate(admission::validate).reads(STORAGE_CLASS),
);

fn crd() -> Crd<Workspace> {
    let v1 = Version::new("v1", v1::to_hub, v1::from_hub)
        .deprecated("examples.peapod.dev/v1 Workspace is deprecated; use examples.peapod.dev/v2")
        .column("Size", ".spec.size");
    Crd::of(WORKSPACE).column("Size", ".spec.storage.size").version(v1)
}

/// It does not wait for the claim, which may stay unbound until a Pod uses it.
fn reconcile(cx: &Context<Workspace>) -> Result {
    cx.ensure(children::claim(cx.name(), &cx.spec.storage));
    cx.ensure(children::binding(cx.name(), &cx.spec.owners));
    Ok(())
}
