//! Edits that an apply alone cannot undo: of a list's key, and of a one-of.

use super::*;

fn change(path: &str, value: Value) -> Value {
    json!([{"op": "add", "path": path, "value": value}])
}

fn swap(parent: &str, old: &str, new: &str, value: Value) -> Value {
    json!([{"op": "remove", "path": format!("{parent}/{old}")}, {"op": "add", "path": format!("{parent}/{new}"), "value": value}])
}

fn edit(lab: &Lab, child: &Value, patch: &Value) {
    kubectl_with(lab, &["patch", "--type=json", "--patch", &patch.to_string()], child);
}

/// `harmless` comes first and must stay. The spec must then return to what it was before `harmful`.
fn assert_undone(lab: &Lab, child: &Value, harmless: &Value, harmful: &Value) {
    edit(lab, child, harmless);
    let wanted = lab.get(child)["spec"].take();
    edit(lab, child, harmful);
    // The server puts a restored item after those of others.
    let sorted = |spec: &Value| {
        let mut text = Vec::from_iter(spec.to_string().split([',', '[', ']', '{', '}']).map(str::to_owned));
        text.sort();
        text
    };
    lab.await_that(child, |live| sorted(&live["spec"]) == sorted(&wanted));
}

#[test]
fn an_edited_key_or_one_of_is_undone_and_harmless_additions_stay() {
    let lab = Lab::new("hand-edits");
    let (puppet, host) = lab.start(json!({"owns": (["Deployment", "Service"].map(kind))}));
    let door = service("door", json!({"ports": [{"name": "http", "port": 80}]}));
    let container = json!({
        "env": [{"name": "MODE", "value": "a"}],
        "ports": [{"containerPort": 80}],
        "volumeMounts": [{"name": "files", "mountPath": "/files"}],
        "readinessProbe": {"httpGet": {"port": 80}},
    });
    let volumes = json!([{"name": "files", "configMap": {"name": "files"}}]);
    let web = with(deployment("web", container), json!({"spec": {"template": {"spec": {"volumes": volumes}}}}));
    let subjects = [&door, &web].map(|child| making(&lab, &puppet, child, json!({})));

    let inside = |path: &str| format!("{CONTAINER}{path}");
    let port = |number: u16| change("/spec/ports/-", json!({"name": format!("p{number}"), "port": number}));
    let variable = |name: &str| change(&inside("/env/-"), json!({"name": name, "value": "theirs"}));
    let from_field = json!({"fieldRef": {"fieldPath": "metadata.name"}});
    let mut moved_and_more = change("/spec/ports/0/port", json!(8080));
    moved_and_more.as_array_mut().unwrap().push(change("/spec/ports/0/targetPort", json!(1))[0].clone());
    let cases = [
        (&door, port(9001), moved_and_more),
        (&door, port(9002), change("/spec/ports/1/protocol", json!("UDP"))),
        (&web, variable("ONE"), swap(&inside("/env/0"), "value", "valueFrom", from_field)),
        (&web, variable("TWO"), swap(&inside("/readinessProbe"), "httpGet", "exec", json!({"command": ["true"]}))),
        (&web, variable("THREE"), swap("/spec/template/spec/volumes/0", "configMap", "emptyDir", json!({}))),
        (&web, variable("FOUR"), change(&inside("/volumeMounts/0/mountPath"), json!("/elsewhere"))),
        (&web, variable("FIVE"), change(&inside("/ports/0/containerPort"), json!(8080))),
        (&web, variable("SIX"), change(&inside("/env/0/name"), json!("MOOD"))),
    ];
    for (child, harmless, harmful) in cases {
        let subject = &subjects[usize::from(*child == web)];
        assert_undone(&lab, child, &harmless, &harmful);
        lab.await_ready(subject);
    }
    // So many corrections in a row count as a fight.
    let warnings = host.messages("WARN");
    assert!(warnings.iter().all(|warning| warning.contains("slowed down")), "{warnings:?}");
    assert_eq!(lab.writes(|| drop(lab.patch(&subjects[0], json!({"metadata": {"labels": {"a": "b"}}})))), NOTHING);
}

#[test]
fn the_same_holds_for_a_custom_kind_and_for_an_edit_while_the_plan_changes() {
    let lab = Lab::new("custom-edits");
    let text = json!({"type": "string"});
    let item = json!({"type": "object", "required": ["id"], "properties": {"id": text, "role": text}});
    let one_leader = "self.filter(member, member.role == 'leader').size() <= 1";
    let members = json!({
        "type": "array", "maxItems": 9, "items": item, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"],
        "x-kubernetes-validations": [{"rule": one_leader}],
    });
    let custom = custom_kind(
        &lab,
        json!({
            "type": "object",
            "properties": {"s3": text, "disk": text, "note": text, "members": members},
            "oneOf": [{"required": ["s3"]}, {"required": ["disk"]}],
        }),
    );
    let puppet = Puppet::new(&lab, "p", json!({"owns": [custom.kind()]}));
    let mut host = lab.run(&[&custom.file, &puppet.file], &[]);
    let plan = |s3: &str| {
        let spec = json!({"s3": s3, "members": [{"id": "a", "role": "leader"}]});
        with(custom.kind(), json!({"metadata": {"name": "c"}, "spec": spec}))
    };
    let (child, to_disk) = (plan("one"), swap("/spec", "s3", "disk", json!("theirs")));
    let subject = making(&lab, &puppet, &child, json!({}));
    assert_undone(&lab, &child, &change("/spec/note", json!("theirs")), &to_disk);
    let follower = json!({"id": "z", "role": "follower"});
    let rekeyed = change("/spec/members/0/id", json!("b"));
    assert_undone(&lab, &child, &change("/spec/members/-", follower.clone()), &rekeyed);

    host.stop();
    edit(&lab, &child, &change("/spec/members", json!([{"id": "b", "role": "leader"}, follower])));
    edit(&lab, &child, &to_disk);
    lab.direct(&subject, json!([["ensure", plan("two")]]));
    assert_contains(&differ(lab.peapod(&["diff", "-n", &lab.name]).arg(&puppet.file)), "-   disk: theirs");
    let _host = lab.run(&[&custom.file, &puppet.file], &[]);
    lab.await_ready(&subject);
    let members = json!([follower, {"id": "a", "role": "leader"}]);
    assert_eq!(lab.get(&child)["spec"], json!({"s3": "two", "note": "theirs", "members": members}));
}

#[test]
fn a_default_that_no_one_holds_gives_way_and_an_invalid_plan_removes_nothing() {
    let lab = Lab::new("defaults");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Deployment")]}));
    let web = workload("Deployment", "web");
    let (subject, first) = (making(&lab, &puppet, &web, json!({})), uid(&lab.get(&web)));
    edit(&lab, &web, &change("/spec/minReadySeconds", json!(5)));
    let live =
        replan(&lab, &subject, &with(web.clone(), json!({"spec": {"strategy": {"type": "Recreate"}}})), json!({}));
    assert_eq!((&live["spec"]["strategy"], uid(&live)), (&json!({"type": "Recreate"}), first));

    lab.direct(&subject, json!([["ensure", with(web.clone(), json!({"spec": {"progressDeadlineSeconds": -1}}))]]));
    lab.await_reason(&subject, "Rejected");
    assert_eq!(replan(&lab, &subject, &web, json!({}))["spec"]["minReadySeconds"], 5);
}

#[test]
fn an_edit_that_only_a_webhook_minds_is_undone_but_never_at_the_cost_of_others_data() {
    let lab = Lab::new("minded-edits");
    let (puppet, _host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let _webhook = lab.deny_config_maps(|map| {
        let has_both =
            map["data"]["key"].is_string() && (map["immutable"] == false || map["data"]["rival"].is_string());
        has_both.then_some((400, "choose one"))
    });
    let child = config_map("c", "1");
    let subject = making(&lab, &puppet, &child, json!({}));
    for edit in [json!({"immutable": false}), json!({"binaryData": {"key": "MQ=="}})] {
        lab.patch(&child, with(edit, json!({"data": {"key": null, "theirs": "1"}})));
        let live = lab.await_that(&child, |live| live["data"] == json!({"key": "1", "theirs": "1"}));
        assert!(live["immutable"].is_null() && live["binaryData"].is_null(), "{live}");
    }

    lab.patch(&child, json!({"data": {"key": null, "rival": "1"}}));
    assert!(lab.await_reason(&subject, "Rejected").ends_with("choose one"));
    assert_eq!(lab.get(&child)["data"], json!({"rival": "1", "theirs": "1"}));
}

#[test]
fn a_renamed_container_does_not_stay_as_a_twin_although_the_server_has_respelt_it() {
    let lab = Lab::new("renamed");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Deployment")]}));
    let web = deployment("web", json!({"resources": {"limits": {"cpu": "1000m"}}, "workingDir": "", "args": []}));
    making(&lab, &puppet, &web, json!({}));
    let sidecar = change("/spec/template/spec/containers/0", json!({"name": "sidecar", "image": "other"}));
    assert_undone(&lab, &web, &sidecar, &change("/spec/template/spec/containers/1/name", json!("renamed")));
}
