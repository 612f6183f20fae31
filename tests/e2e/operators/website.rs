//! The `website` plugin.

use crate::lab::*;

#[test]
fn a_website_follows_its_spec_its_content_and_its_deployment() {
    let lab = Lab::new("website");
    let mut host = lab.run(&[&built("plugins/website")], &[]);
    let (site, files, password) =
        (named("Website", "blog"), named("ConfigMap", "blog-site"), named("Secret", "blog-password"));
    lab.apply_example("website");
    lab.await_that(&site, |live| condition(live, "Ready")["message"] == "Deployment blog: 0 of 2 Pods are available");
    assert_eq!(lab.get(&files)["data"], json!({"index.html": "<h1>My blog</h1>"}));
    assert_eq!(lab.get(&named("Service", "blog"))["spec"]["ports"][0]["port"], 80);
    assert_eq!(lab.get(&named("Ingress", "blog"))["spec"]["rules"][0]["host"], "blog.example.com");
    let first_password = lab.get(&password)["data"].clone();
    assert_eq!(text(&first_password["password"]).len(), 32, "24 characters in base64");

    lab.patch(&site, json!({"spec": {"ingress": null}}));
    lab.await_gone(&named("Ingress", "blog"));

    let pods = eventually("the Pods exist", || Some(lab.list(&kind("Pod"))).filter(|pods| pods.len() == 2));
    let set_ready = |pod: &Value, ready| {
        lab.patch_status(pod, json!({"phase": "Running", "conditions": [{"type": "Ready", "status": ready}]}))
    };
    pods.iter().for_each(|pod| drop(set_ready(pod, "True")));
    let status = &lab.await_ready(&site)["status"];
    assert_eq!((&status["url"], &status["availableReplicas"]), (&json!("http://blog.website.svc"), &json!(2)));

    host.stop();
    let _host = lab.run(&[&built("plugins/website")], &[]);
    lab.patch(&site, json!({"spec": {"contentFrom": "pages"}}));
    assert_eq!(lab.await_reason(&site, "Waiting"), "ConfigMap pages does not exist yet");
    let pages = lab.create(config_map("pages", "one"));
    lab.await_that(&files, |live| live["data"] == json!({"key": "one"}));
    lab.patch(&pages, json!({"data": {"key": "two"}}));
    lab.await_that(&files, |live| live["data"] == json!({"key": "two"}));

    set_ready(&pods[0], "False");
    lab.await_reason(&site, "Waiting");
    assert_eq!(lab.get(&password)["data"], first_password);
}
