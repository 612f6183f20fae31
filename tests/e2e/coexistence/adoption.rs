//! An adopted child behaves as if the host had made it.

use std::collections::BTreeSet;

use super::*;

fn variables(names: &[&str]) -> Value {
    json!({"env": Vec::from_iter(names.iter().map(|name| json!({"name": name, "value": "1"})))})
}

fn variable_names(deployment: &Value) -> Vec<&str> {
    let variables = deployment.pointer(CONTAINER).unwrap()["env"].as_array().into_iter().flatten();
    variables.map(|variable| text(&variable["name"])).collect()
}

fn adopt() -> Value {
    json!({"adopt": true})
}

#[test]
fn whatever_made_an_object_its_adoption_changes_no_pod_and_a_dropped_field_goes() {
    let lab = Lab::new("adopted");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Deployment"), kind("Service")]}));
    let tools: [&[&str]; 5] = [
        &["apply"],
        &["apply", "--server-side"],
        &["create"],
        &["apply", "--server-side", "--field-manager=kustomize-controller"],
        &["create", "--field-manager=an-earlier-operator"],
    ];
    for (index, tool) in tools.into_iter().enumerate() {
        let web = deployment(&format!("web-{index}"), variables(&["KEPT", "DROPPED"]));
        kubectl_with(&lab, tool, &web);
        let before = lab.get(&web);
        let subject = making(&lab, &puppet, &web, adopt());
        assert_eq!(lab.get(&web)["spec"], before["spec"], "{tool:?}");
        let after = replan(&lab, &subject, &deployment(&format!("web-{index}"), variables(&["KEPT"])), adopt());
        assert_eq!((variable_names(&after), uid(&after)), (vec!["KEPT"], uid(&before)), "{tool:?}");

        let on = |port: u16| service(&format!("door-{index}"), json!({"ports": [{"name": "http", "port": port}]}));
        kubectl_with(&lab, tool, &on(80));
        let address = lab.get(&on(80))["spec"]["clusterIP"].take();
        let moved = replan(&lab, &making(&lab, &puppet, &on(80), adopt()), &on(8080), adopt());
        assert_eq!(
            moved["spec"]["ports"],
            json!([{"name": "http", "port": 8080, "protocol": "TCP", "targetPort": 8080}])
        );
        assert_eq!(moved["spec"]["clusterIP"], address);
    }
}

#[test]
fn controllers_and_people_keep_what_they_added_before_and_after_an_adoption() {
    let lab = Lab::new("adopted-shared");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Deployment")]}));
    let web = deployment("web", variables(&["A", "BY_HAND"]));
    kubectl_with(&lab, &["apply"], &web);
    succeed(&mut lab.kubectl(&["scale", "deployment/web", "--replicas=3"]));
    succeed(&mut lab.kubectl(&["rollout", "restart", "deployment/web"]));
    succeed(&mut lab.kubectl(&["set", "env", "deployment/web", "BY_HAND=2"]));
    succeed(&mut lab.kubectl(&["set", "env", "deployment/web", "INJECTED=1", "--field-manager=injector"]));
    let before = lab.get(&web);

    let plan = |env: Value| with(deployment("web", env), json!({"spec": {"replicas": null}}));
    let subject = lab.create(puppet.subject("s", json!([])));
    let same = json!({"env": [{"name": "A", "value": "1"}, {"name": "BY_HAND", "value": "2"}]});
    assert_eq!(replan(&lab, &subject, &plan(same), adopt())["spec"], before["spec"]);

    let label = with(named("Deployment", "web"), json!({"metadata": {"labels": {"team": "shop"}}}));
    kubectl_with(&lab, &["apply", "--server-side"], &label);
    let after = replan(&lab, &subject, &plan(variables(&["A"])), adopt());
    assert_eq!(variable_names(&after), ["A", "INJECTED"]);
    assert_eq!((&after["spec"]["replicas"], &after["metadata"]["labels"]["team"]), (&json!(3), &json!("shop")));
    assert_eq!(after["spec"]["template"]["metadata"], before["spec"]["template"]["metadata"]);
}

#[test]
fn what_the_plan_leaves_out_goes_as_diff_has_shown_unless_that_is_costly_or_impossible() {
    let lab = Lab::new("adopted-less");
    let puppet = Puppet::new(&lab, "p", json!({"owns": (["Deployment", "Secret", "StatefulSet"].map(kind))}));
    let database = with(workload("StatefulSet", "db"), json!({"spec": {"podManagementPolicy": "Parallel"}}));
    let keys = with(secret("keys", "1"), json!({"stringData": {"irreplaceable": "2"}}));
    let web = with(deployment("web", variables(&["A", "FORGOTTEN"])), json!({"spec": {"replicas": 3}}));
    [&web, &keys, &database].into_iter().for_each(|object| kubectl_with(&lab, &["apply"], object));
    std::fs::write(lab.file("crds.json"), succeed(peapod().args(["inspect", "--crds"]).arg(&puppet.file))).unwrap();
    succeed(lab.kubectl(&["apply", "--server-side", "-f"]).arg(lab.file("crds.json")));

    let mut unscaled = deployment("web", variables(&["A"]));
    unscaled["spec"].as_object_mut().unwrap().remove("replicas");
    let plans = [unscaled, secret("keys", "1"), workload("StatefulSet", "db")];
    let subject = lab.create(puppet.subject("s", plans.iter().map(|plan| json!(["ensure", plan, adopt()])).collect()));
    let managers = lab.get(&web)["metadata"]["managedFields"][0].take();
    let report = differ(lab.peapod(&["diff", "-n", &lab.name]).arg(&puppet.file));
    let removed = BTreeSet::from_iter(report.lines().filter_map(|line| line.strip_prefix("    - ")).map(str::trim));
    assert_eq!(removed, ["- name: FORGOTTEN", r#"value: "1""#, "observedGeneration: -1"].into(), "{report}");
    assert_eq!(report.matches("+     peapod.dev/managed-by: ").count(), plans.len(), "{report}");
    assert!(lab.get(&web)["metadata"]["managedFields"].as_array().unwrap().contains(&managers));

    let _host = lab.run(&[&puppet.file], &[]);
    lab.await_ready(&subject);
    assert_eq!((variable_names(&lab.get(&web)), &lab.get(&web)["spec"]["replicas"]), (vec!["A"], &json!(3)));
    assert_eq!(lab.get(&keys)["data"], json!({"key": "MQ==", "irreplaceable": "Mg=="}));
    assert_eq!(lab.get(&database)["spec"]["podManagementPolicy"], "Parallel");
}

/// An earlier release left the tool's manager in place, as a tool that runs once more does.
#[test]
fn a_dropped_field_goes_from_a_child_that_is_still_shared_or_was_restored() {
    let lab = Lab::new("adopted-again");
    let (puppet, mut host) = lab.start(json!({"owns": [kind("ConfigMap")]}));
    let both = |name: &str| with(config_map(name, "1"), json!({"data": {"dropped": "1"}}));
    let subjects = [("shared", adopt()), ("restored", json!({}))]
        .map(|(name, options)| (making(&lab, &puppet, &both(name), options.clone()), name, options));
    host.stop();
    kubectl_with(&lab, &["apply", "--server-side", "--field-manager=helm"], &both("shared"));
    let mut backup = with(lab.get(&both("restored")), json!({"data": {"theirs": "1"}}));
    lab.delete(&backup);
    backup["metadata"]
        .as_object_mut()
        .unwrap()
        .retain(|field, _| ["name", "labels", "annotations"].contains(&&**field));
    lab.create(backup);

    let _host = lab.run(&[&puppet.file], &[]);
    lab.await_that(&both("restored"), |live| live["metadata"]["ownerReferences"].is_array());
    let data =
        subjects.map(|(subject, name, options)| replan(&lab, &subject, &config_map(name, "1"), options)["data"].take());
    assert_eq!(data, [json!({"key": "1"}), json!({"key": "1", "theirs": "1"})]);
}

#[test]
fn an_adoption_that_is_refused_takes_nothing_and_a_controller_is_never_taken_for_the_maker() {
    let lab = Lab::new("adopted-later");
    let (puppet, _host) = lab.start(json!({"owns": [kind("Deployment"), kind("Service")]}));
    kubectl_with(&lab, &["apply"], &deployment("web", variables(&["A", "FORGOTTEN"])));
    let (web, other) = (deployment("web", variables(&["A"])), json!({"app": "other"}));
    let selector = json!({"selector": {"matchLabels": other}, "template": {"metadata": {"labels": other}}});
    let subject =
        lab.create(puppet.subject("s", json!([["ensure", with(web.clone(), json!({"spec": selector})), adopt()]])));
    lab.await_reason(&subject, "Rejected");
    assert!(!lab.get(&web).to_string().contains("peapod"));
    assert_eq!(variable_names(&replan(&lab, &subject, &web, adopt())), ["A"]);

    let door = service("door", json!({"ports": [{"port": 80}]}));
    kubectl_with(&lab, &["create", "--field-manager=kubectl-edit"], &door);
    kubectl_with(&lab, &["annotate", "--field-manager=balancer", "pool=a"], &door);
    assert_eq!(replan(&lab, &subject, &door, adopt())["metadata"]["annotations"]["pool"], "a");
}
