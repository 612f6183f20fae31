//! The cases that every SDK must answer alike.

use peapod_sdk::{Object, Readiness};
use serde_json::Value;

#[test]
fn each_shared_case_gets_its_answer() {
    let text = std::fs::read_to_string("../../tests/conformance/readiness.json").unwrap();
    let cases: Vec<Value> = serde_json::from_str(&text).unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let (state, message) = match Object::from(case["object"].clone()).readiness() {
            Readiness::Ready => ("ready", String::new()),
            Readiness::Pending(why) => ("pending", why),
            Readiness::Failed(why) => ("failed", why),
        };
        assert_eq!([&case["state"], &case["message"]], [state, &message], "{}", case["name"]);
    }
}
