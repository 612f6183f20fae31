//! The Rust SDK's CRDs and errors, as a real API server sees them.

use crate::lab::*;

fn shape(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "shapes.test/v1", "kind": "Shape", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn every_shape_of_type_makes_a_schema_that_admits_good_values_and_refuses_bad_ones() {
    let lab = Lab::new("shapes");
    let _host = lab.run(&[&built("tests/guests/shapes")], &[]);
    let good = [
        json!({"plain": "Red", "external": {"disk": {"size": 1}}, "internal": {"type": "Http", "port": 80, "path": "/"}, "url": "u"}),
        json!({"plain": "Green", "external": {"url": "u"}, "internal": {"type": "Off"}, "disk": {"size": 2}}),
        json!({"adjacent": {"type": "Count", "value": 1}, "untagged": {"name": "n"}, "mixed": "Auto", "port": 80, "quantity": "1Gi"}),
        json!({"adjacent": {"type": "Names", "value": ["a"]}, "untagged": {"number": 1}, "mixed": {"Fixed": 1}, "port": "http"}),
        json!({"set": ["a", "b"], "numbered": {"1": "a"}, "pair": ["a", true], "anything": {"a": [1]}, "selector": {"matchLabels": {"a": "b"}}}),
    ];
    for (index, spec) in good.into_iter().enumerate() {
        let live = lab.await_ready(&lab.create(shape(&format!("good-{index}"), spec.clone())));
        let defaulted = with(spec, json!({"low": 0, "high": 10}));
        assert_eq!((&live["spec"], &live["status"]["echo"]), (&defaulted, &defaulted));
    }
    assert_eq!(lab.get(&named("ConfigMap", "good-0"))["data"]["typed"], "yes");

    let bad = [
        (json!({"low": 11}), "low must not exceed high"),
        (json!({"low": 256, "high": 300}), "less than or equal to 255"),
        (json!({"plain": "Blue"}), "Unsupported value"),
        (json!({"external": {"url": "u", "disk": {"size": 1}}}), "one and only one schema"),
        (json!({"internal": {"type": "Http", "port": 80}}), "one and only one schema"),
        (json!({"set": ["a", "a"]}), "Duplicate value"),
    ];
    for (spec, cause) in bad {
        assert_contains(&lab.try_create(&shape("bad", spec)).unwrap_err().1, cause);
    }
    let table = succeed(&mut lab.kubectl(&["get", "shapes", "good-0"]));
    assert_eq!(
        table.split_whitespace().take(8).collect::<Vec<_>>(),
        ["NAME", "HIGH", "READY", "STATUS", "AGE", "good-0", "10", "True"]
    );
    let crd = lab.get(&named("CustomResourceDefinition", "shapes.shapes.test"));
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    assert_eq!(spec["properties"]["low"]["description"], "The lower bound.");
}

#[test]
fn a_panic_shows_its_line_and_an_error_or_a_misfit_stalls_only_its_subject() {
    let lab = Lab::new("sdk-errors");
    let _host = lab.run(&[&built("tests/guests/shapes")], &[]);
    let source = std::fs::read_to_string(project("tests/guests/shapes/src/lib.rs")).unwrap();
    let line = source.lines().position(|line| line.contains("asked to")).unwrap() + 1;
    let cases = [
        (
            json!({"action": "panic"}),
            "Trapped",
            format!("shapes/src/lib.rs:{line}: assertion `left != right` failed: asked to"),
        ),
        (json!({"action": "x"}), "Stalled", "invalid digit found in string".into()),
        (json!({"mixed": "Manual"}), "Stalled", "cannot use spec: mixed: unknown variant `Manual`".into()),
        (json!({}), "Reconciled", String::new()),
    ];
    for (index, (spec, reason, message)) in cases.into_iter().enumerate() {
        assert_contains(&lab.await_reason(&lab.create(shape(&format!("s{index}"), spec)), reason), &message);
    }
}
