//! `--settings PLUGIN=FILE`.

use std::{
    collections::HashMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::model::text::size;

const MAX_BYTES: usize = 1 << 20;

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
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_BYTES, "it is larger than the limit of {}", size(MAX_BYTES));
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "it is not Unicode text: save it as UTF-8");
    let settings: Value = serde_json::from_str(&text).map_err(|error| anyhow!("it is not JSON: {error}"))?;
    ensure!(settings.is_object(), r#"it must hold one JSON object, such as {{"key": "value"}}"#);
    Ok(settings.to_string())
}
