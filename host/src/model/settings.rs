//! What the administrator tells a plugin.

use serde_json::Value;

use super::json::{Members, texts};

#[derive(Clone, Default, PartialEq)]
pub struct Settings {
    pub open: Members,
    /// Treated like the values of a Secret. They win over open ones of the same name.
    pub secret: Members,
}

impl Settings {
    /// All of them, as the plugin sees them.
    pub fn json(&self) -> String {
        Value::from_iter(self.open.clone().into_iter().chain(self.secret.clone())).to_string()
    }

    pub fn secret_texts(&self) -> impl Iterator<Item = &str> {
        self.secret.values().flat_map(texts)
    }
}
