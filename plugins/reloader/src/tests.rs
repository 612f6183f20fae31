use peapod_sdk::prelude::*;

#[test]
fn every_way_to_use_a_source_is_found() {
    let pod = json!({
        "initContainers": [{"envFrom": [{"configMapRef": {"name": "a"}}, {"secretRef": {"name": "b"}}]}],
        "containers": [{"env": [{"valueFrom": {"configMapKeyRef": {"name": "c"}}}, {"valueFrom": {"secretKeyRef": {"name": "d"}}}]}],
        "volumes": [{"configMap": {"name": "e"}}, {"secret": {"secretName": "f"}}, {"projected": {"sources": [{"secret": {"name": "g"}}]}}],
        "imagePullSecrets": [{"name": "not-a-source"}],
    });
    let mut found = crate::sources(&pod);
    found.sort_by_key(|(_, name)| *name);
    let expected = [
        (CONFIG_MAP, "a"),
        (SECRET, "b"),
        (CONFIG_MAP, "c"),
        (SECRET, "d"),
        (CONFIG_MAP, "e"),
        (SECRET, "f"),
        (SECRET, "g"),
    ];
    assert_eq!(found, expected);
}
