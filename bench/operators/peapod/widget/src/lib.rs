use peapod_sdk::prelude::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Message {
    message: String,
}

fn reconcile(cx: &Context<Message, Message>) -> Result {
    let (metadata, data) = (json!({"name": cx.name()}), json!({"message": cx.spec.message}));
    cx.ensure(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
    cx.ensure(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}));
    cx.set_status(Message { message: cx.spec.message.clone() });
    Ok(())
}

plugin!(
    name = "self0000",
    Controller::new(Crd::new("self0000.bench.test/v1", "Widget"), reconcile).owns(CONFIG_MAP).owns(SECRET)
);
