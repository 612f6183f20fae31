//! The options that give plugins their settings, and recordings their stand-ins.

use std::{collections::HashMap, path::Path};

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;

use super::input;
use crate::model::{Settings, json::Members, yaml};

#[derive(Args)]
pub struct SettingsArgs {
    /// A YAML or JSON file of settings for the plugin of this name
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_pair)]
    settings: Vec<(String, String)>,
    /// More settings, whose values are kept out of logs, diffs and fixtures
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_pair)]
    secret_settings: Vec<(String, String)>,
}

#[derive(Args)]
pub struct StandInArgs {
    /// What a recording holds in place of a Secret's key, or a secret setting, that the plugin parses
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    stand_in: Vec<(String, String)>,
}

impl SettingsArgs {
    /// By the plugin's name. A later file overrides an earlier one, key by key.
    pub fn read_all(&self) -> Result<HashMap<String, Settings>> {
        let mut all: HashMap<String, Settings> = HashMap::new();
        for (plugin, path) in &self.settings {
            all.entry(plugin.clone()).or_default().open.extend(read(path)?);
        }
        for (plugin, path) in &self.secret_settings {
            all.entry(plugin.clone()).or_default().secret.extend(read(path)?);
        }
        Ok(all)
    }

    pub fn read_for(&self, plugin: &str) -> Result<Settings> {
        let mut all = self.read_all()?;
        let settings = all.remove(plugin).unwrap_or_default();
        match all.keys().next() {
            Some(other) => bail!("there are settings for {other}, but the plugin is named {plugin}"),
            None => Ok(settings),
        }
    }
}

impl StandInArgs {
    pub fn chosen(&self) -> HashMap<String, String> {
        self.stand_in.iter().cloned().collect()
    }
}

fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("it needs two parts with = between")
}

fn read(path: &str) -> Result<Members> {
    let read = || yaml::single(&input::read(Path::new(path))?).map_err(|cause| anyhow!(cause));
    read().with_context(|| format!("cannot read the settings in {path}"))
}
