//! Takes one object through every version of its kind and back.

use serde_json::Value;

use super::convert::Converter;
use crate::{
    model::{
        Fault, schema,
        text::listed,
        webhooks::{Hub, preserved::Preserved},
    },
    sandbox::Plugin,
};

/// What would go wrong, in words that follow the object's name. Values at or within the `lossy` paths may be lost.
pub async fn round_trips(
    plugin: &Plugin,
    hub: &Hub,
    object: Value,
    must_be_valid: bool,
    lossy: &[String],
) -> Result<Option<String>, Fault> {
    let mut lost = Converter::start(plugin, hub).await.losses(object.clone()).await?;
    let is_within =
        |path: &str, outer: &str| path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    lost.retain(|path| !lossy.iter().any(|outer| is_within(path, outer.trim_start_matches('.'))));
    if !lost.is_empty() {
        return Ok(Some(format!("would lose {} on the way to {} and back", listed(&lost), hub.kind().version())));
    }
    let own = object["apiVersion"].as_str().unwrap_or_default();
    for version in Vec::from_iter(hub.api_versions().filter(|version| *version != own)) {
        let mut converter = Converter::start(plugin, hub).await;
        let there = converter.convert(object.clone(), version).await?;
        if let Some(Err(cause)) = hub.schema(version).filter(|_| must_be_valid).map(|schema| check(schema, &there)) {
            return Ok(Some(format!("would be invalid in {version}: {cause}")));
        }
        let changed = Preserved::losses(&object, &converter.convert(there, own).await?);
        if !changed.is_empty() {
            return Ok(Some(format!("would lose {} on a round trip through {version}", listed(&changed))));
        }
    }
    Ok(None)
}

fn check(schema: &Value, object: &Value) -> Result<(), String> {
    let mut object = object.clone();
    schema::fill_defaults(schema, &mut object);
    schema::check(schema, &object)
}
