use peapod_sdk::{prelude::*, testing::Given};

use crate::reconcile;

#[test]
fn monitors_that_would_overflow_the_config_map_are_left_out() {
    let monitor = |index: usize| {
        let spec = json!({"targets": ["a:1"], "labels": {"big": "x".repeat(if index == 0 { 20_000 } else { 15_000 })}});
        json!({"apiVersion": "examples.peapod.dev/v1", "kind": "Monitor", "metadata": {"name": format!("m{index:03}")}, "spec": spec})
    };
    let planned = (0..100).map(monitor).fold(Given::spec(json!({})), Given::object).run(reconcile);
    let message = |index: usize| planned.amended[index]["status"]["configs"]["default/test"]["message"].to_string();
    assert!(message(0).contains("16 KiB") && message(1) == "null" && message(99).contains("is full"));
    assert!((700_000..1 << 20).contains(&planned.children[0].to_string().len()));
}
