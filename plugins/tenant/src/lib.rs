//! Gives a team a namespace, a quota and its WebApps, which the `webapp` operator then runs.

use std::collections::BTreeMap;

use peapod_sdk::{Stop, prelude::*};

const WEB_APP: Kind = Kind::new("examples.peapod.dev/v1", "WebApp");

states! {
    enum Phase {
        Provisioning => [Active, Degraded],
        Active => [Provisioning, Degraded],
        Degraded => [Provisioning, Active],
    }
}

/// A team's share of the cluster, in the namespace of the same name.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Tenant {
    /// The limits of the namespace's ResourceQuota, such as `pods: "50"`.
    #[serde(default = "default_quota")]
    quota: BTreeMap<String, String>,
    /// The spec of each WebApp, by name.
    #[serde(default)]
    apps: BTreeMap<String, BTreeMap<String, Value>>,
    /// Whether deleting the Tenant deletes its namespace, and all that anyone has put there.
    #[serde(default)]
    delete_namespace: bool,
}

#[derive(Serialize, JsonSchema)]
struct Status {
    /// How many WebApps are ready, as in 2/3.
    apps: String,
}

type Team = Context<Tenant, Status>;

plugin!(
    Controller::new(
        Crd::new("examples.peapod.dev/v1", "Tenant").cluster_scoped().column("Apps", ".status.apps"),
        reconcile
    )
    .states::<Phase>()
    .owns(NAMESPACE)
    .owns(RESOURCE_QUOTA)
    .owns(WEB_APP)
);

fn default_quota() -> BTreeMap<String, String> {
    [("pods".into(), "50".into())].into()
}

fn reconcile(cx: &Team) -> Result {
    cx.enter(Phase::Provisioning);
    cx.steps(&[("NamespaceOwned", &namespace), ("QuotaPlanned", &quota), ("AppsPlanned", &apps)])
}

/// Waits until the namespace is this Tenant's child, so that nothing is put into someone else's.
fn namespace(cx: &Team) -> Result {
    let prune = if cx.spec.delete_namespace { Prune::Delete } else { Prune::Keep };
    cx.ensure_ready_with(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": cx.name()}}), prune)
}

fn quota(cx: &Team) -> Result {
    let metadata = json!({"name": "tenant", "namespace": cx.name()});
    cx.ensure(
        json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": cx.spec.quota}}),
    );
    Ok(())
}

/// Never waits, so that an app that is taken out of the spec goes even while another is failing.
fn apps(cx: &Team) -> Result {
    let ensure = |(name, spec)| {
        let metadata = json!({"name": name, "namespace": cx.name()});
        cx.ensure_ready(
            json!({"apiVersion": WEB_APP.api_version, "kind": WEB_APP.name, "metadata": metadata, "spec": spec}),
        )
    };
    let unready: Vec<Stop> = cx.spec.apps.iter().map(ensure).filter_map(Result::err).collect();
    cx.set_status(Status { apps: format!("{}/{}", cx.spec.apps.len() - unready.len(), cx.spec.apps.len()) });

    let worst = unready.into_iter().min_by_key(|stop| !matches!(stop, Stop::Stalled(_)));
    cx.enter(match worst {
        None => Phase::Active,
        Some(Stop::Stalled(_)) => Phase::Degraded,
        Some(_) => Phase::Provisioning,
    });
    cx.ready_if(worst.map_or(Ok(()), Err));
    Ok(())
}
