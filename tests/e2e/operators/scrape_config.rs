use std::process::Command;

use super::serve_with;
use crate::lab::*;

#[test]
fn monitors_of_many_namespaces_become_one_valid_configuration_and_each_is_told() {
    let lab = Lab::new("scrape");
    let watched = json!({"metadata": {"labels": {"monitored": "true"}}});
    lab.patch(&named("Namespace", "scrape"), watched.clone());
    lab.create(with(named("Namespace", "scrape-far"), watched));
    lab.create(named("Namespace", "scrape-unwatched"));
    let mut host = serve_with(&lab, &["scrape-config"], &[]);
    lab.apply_example("scrape-config");
    let (config, output) = (named("ScrapeConfig", "prometheus"), named("ConfigMap", "prometheus"));
    let monitor = |namespace, name: &str, spec: Value| {
        lab.create(in_namespace(with(named("Monitor", name), json!({"spec": spec})), namespace))
    };
    let verdict = |live: &Value| live["status"]["configs"]["scrape/prometheus"].clone();
    let jobs = || {
        let file = text(&lab.get(&output)["data"]["prometheus.yml"]).to_owned();
        std::fs::write(lab.file("prometheus.yml"), &file).unwrap();
        succeed(Command::new("promtool").args(["check", "config"]).arg(lab.file("prometheus.yml")));
        file.parse::<Value>().unwrap()["scrape_configs"].as_array().unwrap().clone()
    };

    let odd = "x\"}]\n- job_name: evil # \u{85}\u{7f}\u{fffe} 😀 $1 (";
    let good =
        monitor("scrape-far", "odd", json!({"targets": ["a:1"], "path": format!("/{odd}"), "labels": {"note": odd}}));
    let ignored = monitor("scrape-unwatched", "ignored", json!({"targets": ["a:1"]}));
    let bad = [
        (json!({"targets": ["http://a/b"]}), "is not host:port"),
        (json!({"targets": ["a:1"], "timeoutSeconds": 31}), "longer than the interval"),
        (json!({"targets": ["a:1"], "labels": {"__address__": "b:1"}}), "must be letters"),
    ];
    for (index, (spec, cause)) in bad.into_iter().enumerate() {
        let live = lab.await_that(&monitor("scrape-far", &format!("bad-{index}"), spec), |live| {
            verdict(live)["accepted"] == false
        });
        assert_contains(text(&verdict(&live)["message"]), cause);
    }
    lab.await_that(&good, |live| verdict(live) == json!({"accepted": true, "observedGeneration": 1}));
    lab.await_that(&config, |live| live["status"]["accepted"] == 2 && live["status"]["rejected"] == 3);
    let all = jobs();
    let job = all.iter().find(|job| job["job_name"] == "scrape-far/odd").unwrap();
    assert_eq!((all.len(), text(&job["metrics_path"])), (2, format!("/{odd}").as_str()));
    assert_contains(&succeed(&mut lab.kubectl(&["get", "monitor", "shop"])), "true");

    let second = lab.await_ready(&lab.create(named("ScrapeConfig", "second")));
    let shop =
        lab.await_that(&named("Monitor", "shop"), |live| live["status"]["configs"].as_object().unwrap().len() == 2);
    host.stop();
    lab.patch(&in_namespace(named("Monitor", "bad-0"), "scrape-far"), json!({"spec": {"targets": ["[::1]:9100"]}}));
    lab.delete(&good);
    lab.delete(&second);
    let _host = serve_with(&lab, &["scrape-config"], &[]);
    lab.await_that(&config, |live| live["status"]["rejected"] == 2);
    assert!(jobs().iter().any(|job| job["job_name"] == "scrape-far/bad-0") && jobs().len() == 2);
    lab.await_gone(&second);
    assert_eq!(lab.get(&shop)["status"]["configs"], json!({"scrape/prometheus": verdict(&shop)}));

    lab.delete(&config);
    lab.await_gone(&config);
    assert!(verdict(&lab.get(&shop)).is_null() && lab.get(&ignored) == ignored);
}
