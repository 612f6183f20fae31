use super::serve;
use crate::lab::*;

#[test]
fn pods_run_finish_fail_and_go_but_a_real_nodes_are_left_alone() {
    let lab = Lab::new("kubelet");
    let mut host = serve(&lab, &["pretend-kubelet"]);
    lab.apply_example("pretend-kubelet");
    let containers = json!([{"name": "main", "image": "image"}]);
    let real = lab.create(with(named("Pod", "real"), json!({"spec": {"nodeName": "real", "containers": containers}})));
    let deployment = lab.create(workload("Deployment", "web"));
    lab.await_that(&deployment, |live| live["status"]["availableReplicas"] == 1);
    let bound = lab.await_that(&named("Pod", "idle"), |live| condition(live, "Ready")["status"] == "True");
    assert_eq!(lab.get(&real)["status"]["phase"], "Pending");

    host.stop();
    let [good, bad] = [("good", "image"), ("bad", "broken")]
        .map(|(name, image)| lab.create(with(job(name, image), json!({"spec": {"backoffLimit": 0}}))));
    lab.delete(&bound);
    let _host = serve(&lab, &["pretend-kubelet"]);
    lab.await_that(&good, |live| condition(live, "Complete")["status"] == "True");
    lab.await_that(&bad, |live| condition(live, "Failed")["status"] == "True");
    lab.await_gone(&bound);
    let deletions = lab.audit().into_iter().filter(|entry| entry["verb"] == "delete");
    assert_eq!(deletions.map(|entry| entry["objectRef"]["name"].clone()).collect::<Vec<_>>(), ["idle"]);
}
