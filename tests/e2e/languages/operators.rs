//! The shipped operator of each language, on a real control plane.

use super::*;

fn start(lab: &Lab, plugins: &[&str]) -> Host {
    let host = crate::operators::serve(lab, plugins);
    plugins.iter().filter(|name| **name != "pretend-kubelet").for_each(|name| lab.apply_example(name));
    host
}

fn names(objects: Vec<Value>) -> Vec<String> {
    objects.iter().map(|object| text(&object["metadata"]["name"]).to_owned()).collect()
}

#[test]
fn five_languages_run_in_one_host() {
    // Its own cluster, since uid-stamp serves every namespace.
    let lab = Lab::on(Cluster::start(), "five");
    let _host = start(&lab, &["greeting", "indexed-job", "blue-green", "cron", "uid-stamp", "pretend-kubelet"]);
    let label = json!({"metadata": {"labels": {"uid-stamp.peapod.dev/enabled": "true"}}});
    let namespace = lab.patch(&named("Namespace", &lab.name), label);
    for (kind, name) in
        [("Greeting", "hello"), ("IndexedJob", "frames"), ("BlueGreen", "storefront"), ("Cron", "report")]
    {
        lab.await_ready(&named(kind, name));
    }
    assert_eq!(lab.await_present(&named("ConfigMap", "namespace-uid"))["data"]["uid"], uid(&namespace));
}

#[test]
fn blue_green_switches_only_to_a_ready_colour() {
    let (lab, shop) = (Lab::new("blue-green"), named("BlueGreen", "storefront"));
    let _host = start(&lab, &["blue-green", "pretend-kubelet"]);
    let colour = || lab.get(&named("Service", "storefront"))["spec"]["selector"]["examples.peapod.dev/colour"].take();
    lab.await_ready(&shop);
    assert_eq!(colour(), "blue");

    lab.patch(&shop, json!({"spec": {"image": "shop-broken", "progressDeadlineSeconds": 1}}));
    lab.await_that(&shop, |shop| shop["status"]["phase"] == "Failed");
    assert_eq!(colour(), "blue");

    lab.patch(&shop, json!({"spec": {"image": "shop:v2", "progressDeadlineSeconds": 600}}));
    lab.await_gone(&named("Deployment", "storefront-blue"));
    assert_eq!(colour(), "green");
    assert_eq!(lab.await_ready(&shop)["status"]["image"], "shop:v2");
}

#[test]
fn indexed_job_runs_a_bounded_number_of_pods_and_rolls_up_their_results() {
    let (lab, job) = (Lab::new("indexed-job"), named("IndexedJob", "frames"));
    let _host = start(&lab, &["indexed-job"]);
    let running = || {
        let pods = lab.list(&kind("Pod")).into_iter().filter(|pod| pod["status"]["phase"] == "Pending");
        Some(pods.collect::<Vec<_>>()).filter(|pods| !pods.is_empty())
    };
    for phase in ["Failed", "Succeeded", "Succeeded", "Succeeded"] {
        let pods = eventually("a Pod runs", running);
        assert!(pods.len() <= 2, "{:?}", names(pods));
        lab.patch_status(&pods[0], json!({"phase": phase}));
    }
    let status = &lab.await_ready(&job)["status"];
    assert_eq!([&status["phase"], &status["succeededIndexes"]], ["Succeeded", "0-2"]);
    assert_eq!(lab.list(&kind("Pod")).len(), 3);
}

#[test]
fn cron_starts_real_jobs_and_keeps_their_history_short() {
    let (lab, cron) = (Lab::new("cron"), named("Cron", "report"));
    let _host = start(&lab, &["cron", "pretend-kubelet"]);
    lab.patch(&cron, json!({"spec": {"schedule": "@every 2s", "successfulJobsHistoryLimit": 1}}));
    let first = eventually("a Job starts", || lab.list(&kind("Job")).pop());
    lab.await_gone(&first);

    lab.patch(&cron, json!({"spec": {"suspend": true}}));
    lab.await_that(&cron, |cron| cron["status"]["active"].is_null() && cron["status"]["nextScheduleTime"].is_null());
    eventually(
        "one finished Job is left",
        || matches!(&lab.list(&kind("Job"))[..], [job] if job["status"]["succeeded"] == 1),
    );
}
