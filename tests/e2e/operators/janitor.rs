use super::serve;
use crate::lab::*;

#[test]
fn objects_go_when_their_time_is_up_and_no_others() {
    let lab = Lab::new("janitor");
    let mut host = serve(&lab, &["janitor"]);
    let living = |object: Value, ttl: &str| {
        lab.create(with(object, json!({"metadata": {"annotations": {"janitor.peapod.dev/ttl": ttl}}})))
    };
    let survivors = [
        living(named("Secret", "long"), "7d"),
        living(named("Secret", "typo"), "soon"),
        lab.create(named("Secret", "plain")),
    ];
    lab.apply_example("janitor");
    assert_contains(&lab.await_event(&survivors[1], "Stalled"), "must be a duration such as 90m");
    lab.await_gone(&named("ConfigMap", "scratch"));
    lab.await_event(&named("ConfigMap", "scratch"), "Expired");

    host.stop();
    let expired_meanwhile = living(job("done", "image"), "0s");
    let _host = serve(&lab, &["janitor"]);
    lab.await_gone(&expired_meanwhile);
    lab.requests();
    survivors.iter().for_each(|survivor| assert_eq!(&lab.get(survivor), survivor));
}
