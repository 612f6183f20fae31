//! What versions, webhooks and the settings of a CRD put into the manifest.

use peapod_sdk::{Part, Plugin, prelude::*};

const TEAM: Kind = Kind::new("example.com/v2", "Team");

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct New {
    new: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Old {
    old: bool,
}

fn any<From, To: Default>(_: From) -> Result<To> {
    Ok(To::default())
}

fn version(name: &'static str) -> Version<New, New> {
    Version::new::<Old>(name, any, any)
}

#[expect(clippy::unwrap_used, reason = "it is part of a test")]
fn manifest(part: impl Part) -> Value {
    Plugin::new("test", "1").with(part).manifest().unwrap()
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().into_iter().flatten().map(|(key, _)| key.as_str()).collect()
}

#[test]
fn a_plugin_that_uses_none_of_it_gains_no_key() {
    let manifest = manifest(Crd::<New>::of(TEAM));
    let spec = &manifest["crds"][0]["spec"];
    assert_eq!(keys(&manifest), ["controllers", "crds", "name", "version"]);
    assert_eq!(keys(&spec["names"]), ["kind", "plural", "shortNames"]);
    let version = &spec["versions"][0];
    assert_eq!(keys(version), ["additionalPrinterColumns", "name", "schema", "served", "storage", "subresources"]);
    assert_eq!(version["subresources"], json!({"status": {}}));
}

#[test]
fn each_version_has_its_own_schema_and_settings() {
    let v1 = version("v1").storage().deprecated("use v2").lossy("spec.old").column("Old", ".spec.old");
    let alpha = version("v1alpha1").status::<Old>(any, any).not_served().deprecated(None).lossy("status.old");
    let alpha = alpha.selectable_field(".spec.old").scale(".spec.a", ".status.a", None);
    let manifest = manifest(Crd::of(TEAM).column("New", ".spec.new").version(v1).version(alpha));
    let hub = json!({"apiVersion": "example.com/v2", "kind": "Team", "lossy": ["spec.old", "status.old"]});
    assert_eq!(manifest["hubs"], json!([hub]));

    let spec = &manifest["crds"][0]["spec"];
    let each = |path| Value::from_iter((0..3).map(|index| json!(spec["versions"][index].pointer(path))));
    assert_eq!(keys(spec), ["group", "names", "scope", "versions"]);
    assert_eq!(each("/name"), json!(["v2", "v1", "v1alpha1"]));
    assert_eq!(each("/storage"), json!([false, true, false]));
    assert_eq!(each("/served"), json!([true, true, false]));
    assert_eq!(each("/deprecated"), json!([null, true, true]));
    assert_eq!(each("/deprecationWarning"), json!([null, "use v2", null]));
    assert_eq!(each("/additionalPrinterColumns/0/name"), json!(["New", "Old", null]));
    assert_eq!(each("/selectableFields/0/jsonPath"), json!([null, null, ".spec.old"]));
    assert_eq!(each("/subresources/scale/specReplicasPath"), json!([null, null, ".spec.a"]));
    assert_eq!(each("/schema/openAPIV3Schema/properties/spec/required/0"), json!(["new", "old", "old"]));
    assert_eq!(each("/schema/openAPIV3Schema/properties/status/required/0"), json!(["new", "new", "old"]));
}

#[test]
fn the_hub_is_stored_by_default_and_a_patch_comes_last() {
    let crd = Crd::of(TEAM)
        .patch(|crd| crd["metadata"]["labels"]["first"] = crd["spec"]["names"]["categories"][0].clone())
        .category("all")
        .version(version("v1"))
        .selectable_field(".spec.new")
        .scale(".spec.a", ".status.a", Some(".status.selector"))
        .deprecated("it is going");
    let crd = &manifest(crd)["crds"][0];
    let hub = &crd["spec"]["versions"][0];
    assert_eq!(crd["metadata"]["labels"], json!({"first": "all"}));
    assert_eq!([&hub["storage"], &crd["spec"]["versions"][1]["storage"]], [true, false]);
    assert_eq!(hub["selectableFields"], json!([{"jsonPath": ".spec.new"}]));
    assert_eq!(hub["deprecationWarning"], "it is going");
    assert_eq!(
        hub["subresources"]["scale"],
        json!({"specReplicasPath": ".spec.a", "statusReplicasPath": ".status.a", "labelSelectorPath": ".status.selector"})
    );
}

#[test]
fn versions_leave_a_verbatim_crd_as_it_is() {
    let manifest = manifest(Crd::of(TEAM).verbatim(r#"{"mine": true}"#).version(version("v1").storage()));
    assert_eq!(manifest["crds"], json!([{"mine": true}]));
    assert_eq!(manifest["hubs"], json!([{"apiVersion": "example.com/v2", "kind": "Team"}]));
}

#[test]
fn a_webhook_leaves_its_defaults_to_the_host() {
    let plain = Webhook::new(POD).validate(|_: &Admission| Ok(()));
    assert_eq!(
        manifest(plain)["webhooks"],
        json!([{"name": "pod", "for": {"apiVersion": "v1", "kind": "Pod"}, "validate": true, "mutate": false}])
    );
    let full = Webhook::new(POD)
        .mutate(|_: &mut Admission| Ok(()))
        .named("sidecar")
        .when_labelled(&Selector::all().having("inject"))
        .operations(&[Operation::Create])
        .failure_policy(FailurePolicy::Fail)
        .reads(SECRET.in_any_namespace());
    let expected = json!({
        "name": "sidecar",
        "for": {"apiVersion": "v1", "kind": "Pod", "labels": "inject"},
        "validate": false,
        "mutate": true,
        "operations": ["CREATE"],
        "failurePolicy": "Fail",
        "reads": [{"apiVersion": "v1", "kind": "Secret", "anyNamespace": true}],
    });
    assert_eq!(manifest(full)["webhooks"], json!([expected]));
}
