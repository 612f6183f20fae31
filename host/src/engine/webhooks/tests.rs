//! Conversion through a function in Rust, with a narrow version and a wide one.

use futures::FutureExt;
use serde_json::{Value, json};

use super::{
    admit::is_bookkeeping,
    convert::{Converter, Function},
};
use crate::model::{Fault, Manifest, Reason, json::merge_patch};

const V1: &str = "a.test/v1";
const V2: &str = "a.test/v2";

/// v1 has one owner, ports with no protocol, TLS with no mode, and a field that v2 has dropped.
struct Mapping;

impl Function for Mapping {
    async fn call(&mut self, object: &str, api_version: &str) -> Result<String, Fault> {
        let mut object: Value = object.parse().unwrap();
        assert!(object["status"]["conditions"].is_null() && !object["metadata"].to_string().contains("preserved"));
        let mut spec = object["spec"].take();
        // As a language with only floats would.
        spec["port"] = json!(spec["port"].as_f64());
        match api_version {
            V1 => spec["owner"] = spec["owners"][0].clone(),
            _ if spec["owner"] == "broken" => return Err(Reason::Rejected.because("it is broken")),
            _ => spec["owners"] = json!([spec["owner"]]),
        }
        Ok(json!({"spec": spec, "metadata": {"name": "forged"}}).to_string())
    }
}

fn manifest() -> Manifest {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer", "default": 80}));
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let list = |items: Value| json!({"type": "array", "items": items});
    let v1 = json!({
        "owner": text, "port": number, "legacy": text,
        "ports": list(object(json!({"name": text, "number": {"type": "integer"}}))),
        "tls": object(json!({"secret": text})),
    });
    let v2 = json!({
        "owners": list(text.clone()), "port": number,
        "class": {"type": "string", "enum": ["fast", "slow"]},
        "ports": list(object(json!({"name": text, "number": {"type": "integer"}, "protocol": text}))),
        "tls": object(json!({"secret": text, "mode": text})),
        "extra": {"type": "object", "additionalProperties": text},
    });
    let version =
        |name: &str, spec| json!({"name": name, "schema": {"openAPIV3Schema": object(json!({"spec": object(spec)}))}});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "things.a.test"},
        "spec": {"group": "a.test", "names": {"kind": "Thing", "plural": "things"}, "versions": [version("v1", v1), version("v2", v2)]},
    });
    let hub = json!({"apiVersion": V2, "kind": "Thing"});
    let manifest =
        json!({"name": "a", "version": "1", "crds": [crd], "hubs": [hub], "controllers": [{"name": "a", "for": hub}]});
    Manifest::parse(&manifest.to_string()).unwrap()
}

fn try_convert(object: &Value, api_version: &str) -> Result<Value, Fault> {
    Converter::over(&manifest().hubs[0], Mapping).convert(object.clone(), api_version).now_or_never().unwrap()
}

fn convert(object: &Value, api_version: &str) -> Value {
    try_convert(object, api_version).unwrap()
}

fn thing(api_version: &str, spec: Value) -> Value {
    let mut thing = json!({
        "apiVersion": api_version, "kind": "Thing", "metadata": {"name": "a", "labels": {"a": "b"}}, "spec": {"port": 80},
        "status": {"observedGeneration": 3, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    merge_patch(&mut thing["spec"], &spec);
    thing
}

/// The spec in v2 after a client has patched it in v1.
fn edited(spec: Value, patch: Value) -> Value {
    let mut seen = convert(&thing(V2, spec), V1);
    merge_patch(&mut seen["spec"], &patch);
    convert(&seen, V2)["spec"].take()
}

#[test]
fn an_old_clients_edit_changes_what_it_saw_and_nothing_else() {
    let (web, dns) = (json!({"name": "web", "number": 1}), json!({"name": "dns", "number": 2}));
    let with = |port: &Value, more: Value| {
        let mut port = port.clone();
        merge_patch(&mut port, &more);
        port
    };
    let (tcp, udp) = (with(&web, json!({"protocol": "TCP"})), with(&dns, json!({"protocol": "UDP"})));
    let whole =
        json!({"owners": ["a", "b"], "class": "fast", "ports": [tcp, udp], "tls": {"secret": "s", "mode": "strict"}});
    for (patch, change) in [
        (json!({"port": 81}), json!({"port": 81})),
        (json!({"owner": "c"}), json!({"owners": ["c", "b"]})),
        (json!({"owner": "b"}), json!({"owners": ["b"]})),
        (json!({"ports": [dns, web]}), json!({"ports": [udp, tcp]})),
        (json!({"ports": [dns]}), json!({"ports": [udp]})),
        (json!({"ports": [with(&dns, json!({"number": 3}))]}), json!({"ports": [with(&udp, json!({"number": 3}))]})),
        (json!({"ports": [{"name": "new"}, dns]}), json!({"ports": [{"name": "new"}, udp]})),
        (json!({"ports": null}), json!({"ports": null})),
        (json!({"tls": {"secret": "t"}}), json!({"tls": {"secret": "t"}})),
        (json!({"tls": null}), json!({"tls": null})),
    ] {
        let mut expected = thing(V2, whole.clone())["spec"].take();
        merge_patch(&mut expected, &change);
        assert_eq!(edited(whole.clone(), patch.clone()), expected, "{patch}");
    }
}

#[test]
fn any_object_comes_back_whole_and_an_edit_reads_as_it_was_written() {
    let mut dice = fastrand::Rng::with_seed(16);
    for _ in 0..300 {
        let word = |dice: &mut fastrand::Rng| dice.choice(["a", "b", "c", "d.e", ""]).unwrap();
        let port = |dice: &mut fastrand::Rng| json!({"name": word(dice), "number": dice.u8(..3)});
        let mut spec = json!({
            "owners": Vec::from_iter((0..dice.usize(1..4)).map(|_| word(&mut dice))),
            "ports": Vec::from_iter((0..dice.usize(..4)).map(|_| json!({"name": word(&mut dice), "protocol": word(&mut dice)}))),
            "tls": dice.bool().then(|| json!({"mode": word(&mut dice)})),
            "extra": Value::from_iter((0..dice.usize(..50)).map(|index| (format!("{}{index}", word(&mut dice)), "x"))),
        });
        spec["class"] = json!(dice.bool().then_some("fast"));
        let wide = thing(V2, spec);
        let mut narrow = convert(&wide, V1);
        assert_eq!(convert(&narrow, V2), wide);

        let ports = Vec::from_iter((0..dice.usize(..4)).map(|_| port(&mut dice)));
        merge_patch(&mut narrow["spec"], &json!({"owner": word(&mut dice), "legacy": word(&mut dice), "ports": ports}));
        let stored = convert(&narrow, V2);
        assert_eq!(convert(&stored, V1)["spec"], narrow["spec"]);
        assert_eq!(
            [&stored["spec"]["extra"], &stored["spec"]["class"]],
            [&wide["spec"]["extra"], &wide["spec"]["class"]]
        );
    }
}

#[test]
fn an_object_that_both_versions_can_hold_gains_no_annotation() {
    assert_eq!(convert(&thing(V1, json!({"owner": "a"})), V2), thing(V2, json!({"owners": ["a"]})));
}

#[test]
fn a_forged_or_mangled_annotation_restores_nothing_that_the_schema_refuses() {
    let seen = convert(&thing(V2, json!({"owners": ["a", "b"], "class": "fast"})), V1).to_string();
    for (forged, owners) in
        [(seen.replace("fast", "other"), json!(["a", "b"])), (seen.replace("original", "x"), json!(["a"]))]
    {
        assert_eq!(convert(&forged.parse().unwrap(), V2), thing(V2, json!({"owners": owners})));
    }
}

#[test]
fn a_part_of_an_object_gains_no_default() {
    let part = thing(V2, json!({"owners": ["a"], "port": null}));
    assert_eq!(convert(&part, V1)["spec"], json!({"owner": "a"}));
}

#[test]
fn what_cannot_be_kept_or_converted_is_an_error() {
    let large = thing(V2, json!({"owners": ["a"], "extra": {"a": "x".repeat(300 << 10)}}));
    for (object, version, expected) in [
        (large, V1, "does not fit in 256 KiB"),
        (thing(V1, json!({"owner": "broken"})), V2, "it is broken"),
        (thing("a.test/v0", json!({})), V2, "has no a.test/v0 Thing"),
        (thing(V2, json!({"owners": ["a"]})), "a.test/v3", "has no a.test/v3 Thing"),
        (json!([]), V2, "has no  Thing"),
    ] {
        let message = try_convert(&object, version).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_value_that_the_hub_does_not_get_is_a_loss() {
    let losses = |spec| Converter::over(&manifest().hubs[0], Mapping).losses(thing(V1, spec)).now_or_never().unwrap();
    assert_eq!(losses(json!({"owner": "a", "legacy": "x"})).unwrap(), ["spec.legacy"]);
    assert!(losses(json!({"owner": "a", "ports": []})).unwrap().is_empty());
}

#[test]
fn only_what_controllers_keep_for_themselves_is_bookkeeping() {
    let old = thing(V2, json!({}));
    for (patch, expected) in [
        (json!({"metadata": {"finalizers": ["a"], "ownerReferences": [{}], "managedFields": []}}), true),
        (json!({"metadata": {"annotations": {"peapod.dev/paused": "true", "a.plugins.peapod.dev/a": "{}"}}}), true),
        (json!({"metadata": {"annotations": {"peapod.dev/preserved-0": "{}"}}}), false),
        (json!({"metadata": {"labels": null}}), false),
        (json!({"spec": {"port": 1}}), false),
    ] {
        let mut new = old.clone();
        merge_patch(&mut new, &patch);
        assert_eq!(is_bookkeeping(&old, &new), expected, "{patch}");
    }
}
