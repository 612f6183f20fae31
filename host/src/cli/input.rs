//! Users' files: finding them, and reading them as text.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use crate::{fixture::SUFFIXES, model::yaml};

/// Folders of build output and dependencies.
const SKIPPED: [&str; 3] = ["node_modules", "target", "vendor"];

/// `-` is standard input.
pub fn read(path: &Path) -> Result<String> {
    let source: Box<dyn Read> = if path == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    yaml::decode(&bytes).map_err(|cause| anyhow!(cause))
}

/// The path itself or, for a folder, the files below it that are `wanted`, in order. Links to folders are not followed.
pub fn find(path: &Path, wanted: &impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .with_context(|| format!("cannot list {}", path.display()))?
    {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        match entry.file_type()?.is_dir() {
            _ if name.starts_with('.') => {}
            true if !SKIPPED.contains(&name.as_str()) => found.extend(find(&entry.path(), wanted)?),
            false if wanted(&name) => found.push(entry.path()),
            _ => {}
        }
    }
    found.sort();
    Ok(found)
}

/// The objects in files, folders and standard input, each with its place.
pub fn objects(paths: &[PathBuf]) -> Result<Vec<(String, Value)>> {
    let is_manifest = |name: &str| {
        [".yaml", ".yml", ".json"].iter().any(|suffix| name.ends_with(suffix))
            && !SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
    };
    let mut objects = Vec::new();
    for path in paths.iter().map(|path| find(path, &is_manifest)).collect::<Result<Vec<_>>>()?.concat() {
        let name = if path.as_os_str() == "-" { "standard input".into() } else { path.display().to_string() };
        let documents = read(&path).and_then(|text| yaml::objects(&text).map_err(|cause| anyhow!(cause)));
        let documents = documents.with_context(|| name.clone())?.into_iter();
        objects.extend(documents.map(|document| (format!("{name}: line {}", document.line), document.value)));
    }
    Ok(objects)
}
