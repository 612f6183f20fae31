//! Converts an object between its kind's hub and another version. The host sees to all but the spec and the status.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Plugin, Result, host::to_json, kinds::split, object::parse};

/// An author's two functions, for the spec or for the status.
pub(crate) struct Conversion {
    to_hub: Function,
    from_hub: Function,
}

/// It answers with JSON.
type Function = Box<dyn Fn(&Value) -> Result<String, String>>;

/// From an object and the `apiVersion` that is wanted, to the answer as JSON.
pub(crate) type Convert = fn(&Plugin, &Value, &str) -> Result<String, String>;

impl Conversion {
    pub fn of_spec<Spoke, Hub>(to_hub: fn(Spoke) -> Result<Hub>, from_hub: fn(Hub) -> Result<Spoke>) -> Self
    where
        Spoke: Serialize + DeserializeOwned + 'static,
        Hub: Serialize + DeserializeOwned + 'static,
    {
        Self { to_hub: for_spec(to_hub), from_hub: for_spec(from_hub) }
    }

    pub fn of_status<Spoke, Hub>(to_hub: fn(Spoke) -> Result<Hub>, from_hub: fn(Hub) -> Result<Spoke>) -> Self
    where
        Spoke: Serialize + DeserializeOwned + 'static,
        Hub: Serialize + DeserializeOwned + 'static,
    {
        Self { to_hub: for_status(to_hub), from_hub: for_status(from_hub) }
    }
}

fn for_spec<From: DeserializeOwned + 'static, To: Serialize + 'static>(function: fn(From) -> Result<To>) -> Function {
    Box::new(move |spec| written(parse(spec, "spec").and_then(function)))
}

/// The server demands no field of a status, and an object must stay readable whatever its status lacks.
fn for_status<From: DeserializeOwned + 'static, To: Serialize + 'static>(function: fn(From) -> Result<To>) -> Function {
    Box::new(move |status| {
        let is_set = status.as_object().is_some_and(|members| !members.is_empty());
        match is_set.then(|| parse(status, "status")) {
            Some(Ok(status)) => written(function(status)),
            _ => Ok("{}".into()),
        }
    })
}

fn written(converted: Result<impl Serialize>) -> Result<String, String> {
    converted.map(|value| to_json(&value)).map_err(|stop| stop.to_string())
}

pub(crate) fn convert(plugin: &Plugin, object: &Value, api_version: &str) -> Result<String, String> {
    let [kind, source] = ["kind", "apiVersion"].map(|field| object[field].as_str().unwrap_or_default());
    let ((group, from), (_, to)) = (split(source), split(api_version));
    let mut of_kind =
        plugin.definitions.iter().filter(|crd| crd.kind.name == kind && crd.kind.group_and_version().0 == group);
    let found = of_kind.find_map(|crd| {
        let to_hub = crd.hub.name == to;
        let (hub, other) = if to_hub { (to, from) } else { (from, to) };
        Some((crd.spokes.iter().find(|spoke| crd.hub.name == hub && spoke.entry.name == other)?, to_hub))
    });
    let (spoke, to_hub) = found
        .ok_or_else(|| format!("no function converts {kind} from {source} to {api_version}: add one with `version`"))?;

    let mut answer = String::from("{");
    for (field, conversion) in [("spec", Some(&spoke.spec)), ("status", spoke.status.as_ref().map(|(_, own)| own))] {
        if let Some(conversion) = conversion.filter(|_| !object[field].is_null()) {
            let function = if to_hub { &conversion.to_hub } else { &conversion.from_hub };
            let opening = if answer.len() > 1 { ",\"" } else { "\"" };
            for text in [opening, field, "\":", &function(&object[field])?] {
                answer.push_str(text);
            }
        }
    }
    Ok(answer + "}")
}

#[cfg(test)]
mod tests {
    use crate::{Plugin, prelude::*};

    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Number {
        number: u8,
    }

    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Text {
        text: String,
    }

    fn to_hub(old: Text) -> Result<Number> {
        Ok(Number { number: old.text.parse()? })
    }

    fn from_hub(hub: Number) -> Result<Text> {
        Ok(Text { text: hub.number.to_string() })
    }

    /// `v1` has a status of its own, and `v2` has the hub's.
    fn convert(from: &str, to: &str, mut object: Value) -> Result<Value, String> {
        let crd = Crd::new("example.com/v3", "Count")
            .version(Version::new("v1", to_hub, from_hub).status(to_hub, from_hub))
            .version(Version::new("v2", to_hub, from_hub));
        let namesake = Crd::new("example.org/v3", "Count").version(Version::<Number>::new("v1", Ok, Ok));
        (object["apiVersion"], object["kind"]) = (json!(format!("example.com/{from}")), json!("Count"));
        let plugin = Plugin::new("test", "1").with(namesake).with(crd);
        super::convert(&plugin, &object, &format!("example.com/{to}")).map(|answer| answer.parse().unwrap())
    }

    #[test]
    fn only_the_parts_that_are_there_and_have_functions_are_answered() {
        let old = json!({"metadata": {"name": "a"}, "spec": {"text": "1", "unknown": 0}, "status": {"text": "2"}});
        let hub = json!({"spec": {"number": 1}, "status": {"number": 2}});
        assert_eq!(convert("v1", "v3", old), Ok(hub.clone()));
        assert_eq!(convert("v3", "v1", hub.clone()), Ok(json!({"spec": {"text": "1"}, "status": {"text": "2"}})));
        assert_eq!(convert("v3", "v2", hub), Ok(json!({"spec": {"text": "1"}})));
        assert_eq!(convert("v3", "v1", json!({"status": {"number": 2}})), Ok(json!({"status": {"text": "2"}})));
        assert_eq!(convert("v3", "v1", json!({"spec": null})), Ok(json!({})));
    }

    #[test]
    fn a_status_that_lacks_a_field_leaves_the_object_readable() {
        for status in [json!({}), json!({"unknown": 0})] {
            assert_eq!(convert("v1", "v3", json!({"status": status})), Ok(json!({"status": {}})));
        }
    }

    #[test]
    fn a_failure_says_why() {
        for (to, object, message) in [
            ("v3", json!({"spec": {"text": "x"}}), "invalid digit found in string"),
            ("v3", json!({"status": {"text": "x"}}), "invalid digit found in string"),
            ("v3", json!({"spec": {}}), "cannot use spec: missing field `text`"),
            (
                "v2",
                json!({}),
                "no function converts Count from example.com/v1 to example.com/v2: add one with `version`",
            ),
        ] {
            assert_eq!(convert("v1", to, object), Err(message.into()));
        }
    }
}
