use peapod_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Greeting {
    /// Who to greet.
    name: String,
}

fn reconcile(cx: &Context<Greeting>) -> Result {
    let data = json!({"message": format!("Hello, {}!", cx.spec.name)});
    cx.ensure(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": cx.name()}, "data": data}));
    Ok(())
}

plugin!(Controller::new(Crd::new("examples.peapod.dev/v1", "Greeting"), reconcile).owns(CONFIG_MAP));
