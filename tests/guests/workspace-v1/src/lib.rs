//! `plugins/workspace` as it was before v2: one version, no webhook, and the same children.

#[path = "../../../../plugins/workspace/src/children.rs"]
mod children;
#[expect(dead_code, reason = "nothing converts back")]
#[path = "../../../../plugins/workspace/src/v1.rs"]
mod v1;
#[expect(dead_code, reason = "the kind is not served in v2")]
#[path = "../../../../plugins/workspace/src/v2.rs"]
mod v2;

use peapod_sdk::prelude::*;

plugin!(
    name = "workspace",
    Controller::new(Crd::new("examples.peapod.dev/v1", "Workspace").column("Size", ".spec.size"), reconcile)
        .owns(PERSISTENT_VOLUME_CLAIM)
        .owns(ROLE_BINDING)
);

fn reconcile(cx: &Context<v1::Workspace>) -> Result {
    let spec = v1::to_hub(cx.spec.clone())?;
    cx.ensure(children::claim(cx.name(), &spec.storage));
    cx.ensure(children::binding(cx.name(), &spec.owners));
    Ok(())
}
