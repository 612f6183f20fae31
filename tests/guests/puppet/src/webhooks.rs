//! Converts by renaming fields of the spec, and admits as the object's annotations say.

use serde_json::{Value, json};

use crate::{Outcome, Puppet, built_in, exports::peapod::plugin::webhooks::Guest, observe, parse, run};

impl Guest for Puppet {
    /// The third built-in line has, for each `apiVersion`, the new name of each field. `spec.convert` holds steps.
    fn convert(object: String, api_version: String) -> Result<String, String> {
        let spec = parse(&object)["spec"].take();
        if let Some(Outcome::Stalled(message)) = run(&spec["convert"], &mut Vec::new()) {
            return Err(message);
        }
        let names = parse(built_in(2).unwrap_or_default())[api_version].take();
        let renamed =
            |(name, value): (&String, &Value)| (names[name].as_str().unwrap_or(name).to_owned(), value.clone());
        Ok(json!({"spec": Value::from_iter(spec.as_object().into_iter().flatten().map(renamed))}).to_string())
    }

    fn validate(_: String, request: String) -> String {
        admit("puppet/validate", &request)
    }

    fn mutate(_: String, request: String) -> String {
        admit("puppet/mutate", &request)
    }
}

/// `stalled` refuses, `waiting` warns, and `retry` gives the whole answer. The request is the first thing that is seen.
fn admit(annotation: &str, request: &str) -> String {
    let (object, request) = (parse(&observe::subject()), parse(request));
    let steps = parse(object["metadata"]["annotations"][annotation].as_str().unwrap_or_default());
    let mut seen =
        vec![json!([request["operation"], request["user"]["username"], request["oldObject"]["spec"], object["spec"]])];
    match run(&steps, &mut seen) {
        Some(Outcome::Stalled(message)) => json!({"errors": [{"field": "spec", "message": message}]}).to_string(),
        Some(Outcome::Waiting(message)) => json!({"warnings": [message]}).to_string(),
        Some(Outcome::Retry(answer)) => answer,
        _ => "{}".into(),
    }
}
