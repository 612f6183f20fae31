//! What `peapod new` takes from a cluster, and what it refuses.

use super::*;

#[test]
fn what_a_cluster_added_is_dropped_and_references_follow_the_subject() {
    let lab = Lab::new("imported");
    let mut deployment = workload("Deployment", "shop");
    deployment["spec"]["template"]["spec"]["containers"][0]["env"] = json!([
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "shop", "key": "key"}}},
        {"name": "OTHER", "valueFrom": {"configMapKeyRef": {"name": "shop", "key": "not-ours"}}},
        {"name": "URL", "value": "postgres://app:correct-horse@shop-db"},
    ]);
    let service = json!({"spec": {"type": "NodePort", "selector": {"tier": "db"}, "ports": [{"port": 5432}]}});
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": [{"kind": "ServiceAccount", "name": "shop", "namespace": lab.name}]});
    let tls =
        json!({"type": "kubernetes.io/tls", "stringData": {"tls.crt": "certificate", "tls.key": "battery-staple"}});
    let applied = [
        deployment,
        with(named("Service", "shop-db"), service),
        job("shop-migrate", "image"),
        secret("shop", "correct-horse"),
        with(named("Secret", "shop-tls"), tls),
        named("ServiceAccount", "shop"),
        with(named("RoleBinding", "shop"), binding),
    ];
    save(&lab, "applied.yaml", &applied);
    succeed(lab.kubectl(&["apply", "-f"]).arg(lab.file("applied.yaml")));
    eventually("the controllers have made Pods", || lab.list(&kind("Pod")).len() == 2);
    let live = succeed(&mut lab.kubectl(&[
        "get",
        "all,secrets,configmaps,serviceaccounts,rolebindings",
        "-o=yaml",
        "--show-managed-fields",
    ]));
    fs::write(lab.file("live.yaml"), live).unwrap();

    let project = Project::new(&lab, &mut lab.peapod(&["new", "--from=live.yaml"]));
    for unwanted in [
        "correct-horse",
        "Y29ycmVjdC1ob3JzZQ",
        "battery-staple",
        "YmF0dGVyeS1zdGFwbGU",
        "controller-uid",
        "last-applied",
    ] {
        assert!(!project.mentions(unwanted), "{unwanted}");
    }
    for note in [
        "shop-tls is left out",
        "may name the Service shop-db",
        "has a Secret's value",
        "shop-db selects Pods by labels that all",
    ] {
        assert_contains(&project.said, note);
    }

    // A second installation beside the first is accepted only if no address, port or selector was carried over.
    fs::write(project.folder.join("example.yaml"), project.read("example.yaml").replace("name: shop", "name: twin"))
        .unwrap();
    assert_eq!(project.children("example.yaml").len(), applied.len() - 1);
    let _host = project.run(&lab);
    let env = &lab.get(&named("Deployment", "twin"))["spec"]["template"]["spec"]["containers"][0]["env"];
    assert_eq!(env[0]["valueFrom"]["secretKeyRef"]["name"], "twin");
    assert_eq!(env[1]["valueFrom"]["configMapKeyRef"]["name"], "shop");
    assert_eq!(lab.get(&named("RoleBinding", "twin"))["subjects"][0]["name"], "twin");
}

#[test]
fn bad_input_is_explained_and_nothing_is_written_or_replaced() {
    let lab = Lab::new("unimported");
    let shop = json!({"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "a"}});
    for (flag, objects, cause) in [
        ("--example", vec![], "--example was given no object"),
        ("--example", vec![named("Pod", "a")], "in.yaml: line 2: v1 Pod cannot be a kind of your own"),
        ("--example", vec![shop.clone(), named("Greeting", "a")], "give examples of one kind"),
        ("--example", vec![with(shop.clone(), json!({"replicas": 1}))], "\"replicas\" stands beside spec"),
        ("--example", vec![with(shop.clone(), json!({"spec": {"a b": 1}}))], "\"a b\" cannot name a field"),
        ("--example", vec![with(shop.clone(), json!({"kind": "A\"); evil("}))], "is no valid apiVersion and kind"),
        ("--crd", vec![shop], "it is no CustomResourceDefinition"),
        ("--crd", vec![named("CustomResourceDefinition", "a")], "it needs spec.group"),
        ("--from", vec![named("Namespace", "a")], "no manifest can be a child: Namespace a is left out"),
        ("--from", vec![named("Pod", "a"); 1001], "past the limit of 1000 manifests"),
    ] {
        save(&lab, "in.yaml", &objects);
        assert_contains(&fail(&mut lab.peapod(&["new", "shop", flag, "in.yaml"]), 1), cause);
        assert!(!lab.file("shop").exists());
    }
    assert_contains(&fail(&mut lab.peapod(&["new", "1.5"]), 1), "begin with a letter");

    fs::create_dir(lab.file("shop")).unwrap();
    fs::write(lab.file("shop/README.md"), "mine").unwrap();
    assert_contains(&fail(&mut lab.peapod(&["new", "shop"]), 1), "it has a README.md already");
    assert_eq!(fs::read_dir(lab.file("shop")).unwrap().count(), 1);
}

#[test]
fn a_missing_language_is_named_in_one_line() {
    let lab = Lab::new("no-language");
    for (language, needed) in
        [("rust", "install Rust"), ("python", "install Python"), ("js", "install Node.js"), ("go", "install Go")]
    {
        succeed(lab.peapod(&["new", language, "--lang", language]).env("PATH", ""));
        let errors = fail(lab.peapod(&["build", language, "--log-level=warn"]).env("PATH", "/nonexistent"), 1);
        assert!(errors.contains(needed) && errors.lines().count() == 1, "{errors}");
    }
}

#[test]
fn the_made_example_renders_the_input_back_and_each_departure_has_a_note() {
    let lab = Lab::new("faithful");
    let annotated = |object, annotations: Value| with(object, json!({"metadata": {"annotations": annotations}}));
    let granted = ["app-settings", "demo-settings"];
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"], "resourceNames": granted}]);
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "demo-web"});
    let autoscaler =
        json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "demo-web"}});
    let unchanged = [
        config_map("app-settings", "1"),
        annotated(config_map("demo-settings", "1"), json!({"helm.sh/resource-policy": "keep"})),
        with(named("Role", "demo-reader"), json!({"rules": rules, "metadata": {"labels": {"app": "demo-reader"}}})),
        in_namespace(named("Role", "demo-auth"), "kube-system"),
        with(autoscaler, json!({"spec": {"scaleTargetRef": target, "maxReplicas": 3}})),
    ];
    let hook = annotated(job("demo-install", "image"), json!({"helm.sh/hook": "post-install"}));
    let departing = [
        workload("Deployment", "demo-web"),
        with(hook.clone(), json!({"spec": {"ttlSecondsAfterFinished": 0, "completions": 0}})),
        with(named("ConfigMap", "demo-held"), json!({"metadata": {"finalizers": ["a.test/b"]}})),
        named("ConfigMap", "demo-held"),
    ];
    save(&lab, "chart.yaml", &[&unchanged[..], &departing].concat());
    let project = Project::new(&lab, &mut lab.peapod(&["new", "--from=chart.yaml"]));

    let mut children = project.children("example.yaml");
    let kept = children[1]["metadata"]["annotations"].as_object_mut().unwrap().remove("peapod.dev/prune");
    let placed = unchanged.map(|object| with(json!({"metadata": {"namespace": "default"}}), object));
    assert_eq!((&children[..placed.len()], kept), (&placed[..], Some(json!("keep"))));
    for note in [
        "ConfigMap app-settings keeps its fixed name",
        "Deployment demo-web loses spec.replicas",
        "Job demo-install loses spec.ttlSecondsAfterFinished",
        "Job demo-install was a Helm hook",
        "ConfigMap demo-held is planned without metadata.finalizers",
        "ConfigMap demo-held is given twice",
    ] {
        assert_contains(&project.said, note);
    }
    fs::write(project.folder.join("twin.yaml"), project.read("example.yaml").replace("name: demo", "name: twin"))
        .unwrap();
    assert_eq!(project.children("twin.yaml")[2]["rules"][0]["resourceNames"], json!(["app-settings", "twin-settings"]));

    // With no Pod to wait for, the Job is complete at once. One with a time to live shows that such Jobs are collected.
    let _host = lab.run_with(peapod(), &[&project.folder], &[]);
    lab.apply_example_in(&project.folder);
    let first = lab.await_that(&hook, |live| condition(live, "Complete")["status"] == "True");
    lab.await_gone(&lab.create(with(departing[1].clone(), json!({"metadata": {"name": "witness"}}))));
    lab.requests();
    assert_eq!(uid(&lab.get(&hook)), uid(&first));
}
