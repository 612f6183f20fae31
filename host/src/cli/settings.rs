//! `--settings PLUGIN=FILE`.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use super::text_file;

pub fn parse_flag(text: &str) -> Result<(String, PathBuf), String> {
    let (plugin, file) =
        text.split_once('=').ok_or("write the plugin's name and a file, as in website=settings.json")?;
    Ok((plugin.into(), file.into()))
}

pub fn read_all(flags: &[(String, PathBuf)]) -> Result<HashMap<String, String>> {
    let mut all = HashMap::new();
    for (plugin, path) in flags {
        let settings = read(path).with_context(|| format!("cannot read the settings in {}", path.display()))?;
        ensure!(all.insert(plugin.clone(), settings).is_none(), "--settings names {plugin} twice: merge the files");
    }
    Ok(all)
}

fn read(path: &Path) -> Result<String> {
    let settings: Value =
        serde_json::from_str(&text_file::read(path)?).map_err(|error| anyhow!("it is not JSON: {error}"))?;
    ensure!(settings.is_object(), r#"it must hold one JSON object, such as {{"key": "value"}}"#);
    Ok(settings.to_string())
}
