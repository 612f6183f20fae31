//! A kind with two versions, and the webhooks.

use peapod_sdk::prelude::*;

const ROUTE: Kind = Kind::new("conformance.peapod.dev/v2", "Route");

#[derive(Serialize, Deserialize, JsonSchema)]
struct Route {
    #[schemars(length(min = 1))]
    hosts: Vec<String>,
    #[serde(default = "http_port")]
    #[schemars(range(min = 1))]
    port: u16,
    tls: Option<bool>,
    #[schemars(range(max = 100))]
    replicas: Option<u8>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Status {
    urls: Option<Vec<String>>,
    replicas: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct RouteV1 {
    host: String,
    #[serde(default = "http_port")]
    #[schemars(range(min = 1))]
    port: u16,
    legacy: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct StatusV1 {
    url: Option<String>,
}

fn http_port() -> u16 {
    80
}

fn to_hub(old: RouteV1) -> Result<Route> {
    if old.host == "broken.test" {
        return stalled("the host is broken");
    }
    Ok(Route { hosts: vec![old.host], port: old.port, tls: None, replicas: None })
}

fn from_hub(hub: Route) -> Result<RouteV1> {
    Ok(RouteV1 { host: hub.hosts.into_iter().next().unwrap_or_default(), port: hub.port, legacy: None })
}

fn status_to_hub(old: StatusV1) -> Result<Status> {
    Ok(Status { urls: old.url.map(|url| vec![url]), replicas: None })
}

fn status_from_hub(hub: Status) -> Result<StatusV1> {
    Ok(StatusV1 { url: hub.urls.and_then(|urls| urls.into_iter().next()) })
}

fn reconcile(cx: &Context<Route, Status>) -> Result {
    let scheme = if cx.spec.tls == Some(true) { "https" } else { "http" };
    let urls = cx.spec.hosts.iter().map(|host| format!("{scheme}://{host}")).collect();
    cx.set_status(Status { urls: Some(urls), replicas: None });
    Ok(())
}

pub fn controller() -> Controller {
    let v1 = Version::new("v1", to_hub, from_hub)
        .status(status_to_hub, status_from_hub)
        .deprecated("use v2")
        .lossy("spec.legacy");
    let crd = Crd::of(ROUTE)
        .version(v1)
        .category("conformance")
        .selectable_field(".spec.port")
        .scale(".spec.replicas", ".status.replicas", None)
        .patch(|crd| crd["metadata"]["labels"]["patched"] = json!("true"));
    Controller::new(crd, reconcile)
}

fn mutate(admission: &mut Admission<Route>) -> Result {
    if admission.operation == Operation::Create {
        admission.object.set_label("created-by", &admission.user.username);
    }
    if admission.spec.tls.is_none() && admission.spec.port == 443 {
        admission.spec.tls = Some(true);
    }
    Ok(())
}

fn validate(admission: &Admission<Route>) -> Result {
    for (index, host) in admission.spec.hosts.iter().enumerate() {
        if admission.get(CONFIG_MAP, &format!("reserved-{host}")).is_some() {
            admission.refuse(format!("spec.hosts[{index}]"), format!("{host} is reserved"));
        }
    }
    if let Some(old) = admission.old_spec.as_ref().filter(|old| old.port != admission.spec.port) {
        admission.refuse("spec.port", format!("it cannot change from {}", old.port));
    }
    if admission.spec.tls != Some(true) {
        admission.warn("traffic is not encrypted");
    }
    Ok(())
}

pub fn webhook() -> Webhook {
    Webhook::new(ROUTE).mutate(mutate).validate(validate).reads(CONFIG_MAP)
}

fn mark_seen(admission: &mut Admission) -> Result {
    admission.object["data"]["seen"] = json!("yes");
    Ok(())
}

fn refuse_deletion(admission: &Admission) -> Result {
    if admission.operation == Operation::Delete {
        admission.refuse("", format!("{} may not delete it", admission.user.username));
    }
    Ok(())
}

pub fn config_webhook() -> Webhook {
    Webhook::new(CONFIG_MAP)
        .named("config")
        .when_labelled(&Selector::all().with("checked", "true"))
        .operations(&[Operation::Create, Operation::Update, Operation::Delete])
        .failure_policy(FailurePolicy::Fail)
        .mutate(mark_seen)
        .validate(refuse_deletion)
}
