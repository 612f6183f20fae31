//! Keeps the values of the Secrets that a call met out of the text that it leaves behind.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::Fault;

/// A shorter value would match ordinary words.
const SHORTEST: usize = 4;
const MASK: &str = "[redacted]";

/// Every spelling of the secret values seen so far.
#[derive(Default)]
pub struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Learns the `data` and `stringData` of a Secret, which may be malformed.
    pub fn learn(&mut self, data: Option<&Value>, string_data: Option<&Value>) {
        fn texts(members: Option<&Value>) -> impl Iterator<Item = &str> {
            members.and_then(Value::as_object).into_iter().flatten().filter_map(|(_, value)| value.as_str())
        }
        for encoded in texts(data) {
            self.0.extend((encoded.len() > SHORTEST).then(|| encoded.to_owned()));
            if let Ok(bytes) = STANDARD.decode(encoded) {
                self.learn_text(&String::from_utf8_lossy(&bytes));
            }
        }
        texts(string_data).for_each(|plain| self.learn_text(plain));
    }

    pub fn learn_text(&mut self, plain: &str) {
        if plain.trim().len() < SHORTEST {
            return;
        }
        // Error messages quote what they could not read, as JSON or as Rust does.
        let quoted = [Value::from(plain.trim()).to_string(), format!("{:?}", plain.trim())];
        self.0.extend(quoted.iter().map(|quoted| quoted[1..quoted.len() - 1].to_owned()));
        self.0.extend([plain.trim().to_owned(), STANDARD.encode(plain)]);
    }

    pub fn redact_fault(&self, fault: &Fault) -> Fault {
        fault.reason.because(self.redact(&fault.message))
    }

    /// Masks every occurrence, overlapping ones too. Call it before cutting or escaping the text.
    pub fn redact(&self, text: &str) -> String {
        let mut spans: Vec<(usize, usize)> = (self.0.iter())
            .flat_map(|secret| text.match_indices(secret.as_str()).map(|(start, found)| (start, start + found.len())))
            .collect();
        spans.sort_unstable();
        let (mut clean, mut copied) = (String::new(), 0);
        for (start, end) in spans {
            if start >= copied {
                clean.push_str(&text[copied..start]);
                clean.push_str(MASK);
            }
            copied = copied.max(end);
        }
        clean + &text[copied..]
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn plain_encoded_quoted_and_overlapping_values_are_masked() {
        let mut secrets = Secrets::default();
        secrets.learn(Some(&json!({"a": STANDARD.encode("hunter2\n")})), Some(&json!({"b": "er2\"x", "c": "no"})));
        assert_eq!(secrets.redact("no hunter2."), "no [redacted].");
        assert_eq!(secrets.redact(&STANDARD.encode("hunter2\n")), "[redacted]");
        assert_eq!(secrets.redact(r#"got "er2\"x""#), r#"got "[redacted]""#);
        assert_eq!(secrets.redact("é hunter2\"x é"), "é [redacted] é");
    }
}
