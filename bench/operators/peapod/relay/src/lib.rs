use peapod_sdk::prelude::*;

const NEXT: &str = "next0000.bench.test/v1";

#[derive(Deserialize, JsonSchema)]
struct Spec {
    message: String,
    hops: u32,
}

#[derive(Serialize, JsonSchema)]
struct Status {
    message: String,
}

fn reconcile(cx: &Context<Spec, Status>) -> Result {
    if let Some(hops) = cx.spec.hops.checked_sub(1) {
        let spec = json!({"message": cx.spec.message, "hops": hops});
        cx.ensure(json!({"apiVersion": NEXT, "kind": "Relay", "metadata": {"name": cx.name()}, "spec": spec}));
    }
    cx.set_status(Status { message: cx.spec.message.clone() });
    Ok(())
}

plugin!(
    name = "self0000",
    Controller::new(Crd::new("self0000.bench.test/v1", "Relay"), reconcile).owns(Kind::new(NEXT, "Relay"))
);
