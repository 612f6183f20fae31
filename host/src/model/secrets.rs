//! Keeps the values of the Secrets that a call met out of the text that it leaves behind.

use std::{collections::BTreeMap, ops::Bound};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::Fault;

/// A shorter value would match ordinary words.
const SHORTEST: usize = 4;
/// Only this much of a value is compared, which bounds the work for each byte of text.
const COMPARED: usize = 256;
/// No message is shown beyond this, so no more is searched.
const MESSAGE_BYTES: usize = 8 << 10;
const MASK: &str = "[redacted]";

/// Every spelling of the secret values seen so far: its beginning, and its whole length.
#[derive(Default)]
pub struct Secrets(BTreeMap<Box<[u8]>, usize>);

impl Secrets {
    /// Learns the `data` and `stringData` of a Secret, which may be malformed.
    pub fn learn(&mut self, data: Option<&Value>, string_data: Option<&Value>) {
        fn texts(members: Option<&Value>) -> impl Iterator<Item = &str> {
            members.and_then(Value::as_object).into_iter().flatten().filter_map(|(_, value)| value.as_str())
        }
        for encoded in texts(data) {
            if encoded.len() > SHORTEST {
                self.add(encoded);
            }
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
        quoted.iter().for_each(|quoted| self.add(&quoted[1..quoted.len() - 1]));
        self.add(plain.trim());
        self.add(&STANDARD.encode(plain));
    }

    pub fn redact_fault(&self, fault: &Fault) -> Fault {
        fault.reason.because(self.redact_message(&fault.message))
    }

    /// Like [`Self::redact`], but drops the end of a very long text.
    pub fn redact_message(&self, text: &str) -> String {
        self.redact_within(text, MESSAGE_BYTES)
    }

    /// Masks every occurrence, overlapping ones too. Call it before cutting or escaping the text.
    pub fn redact(&self, text: &str) -> String {
        self.redact_within(text, usize::MAX)
    }

    fn redact_within(&self, text: &str, bytes: usize) -> String {
        let (mut clean, mut masked_until) = (String::new(), 0);
        for (start, c) in text.char_indices().take_while(|(start, _)| *start < bytes) {
            let length = self.longest_at(&text.as_bytes()[start..]);
            if start >= masked_until {
                if length > 0 { clean.push_str(MASK) } else { clean.push(c) }
            }
            masked_until = masked_until.max(start + length);
        }
        clean
    }

    fn add(&mut self, spelling: &str) {
        let length = self.0.entry(spelling.as_bytes()[..spelling.len().min(COMPARED)].into()).or_default();
        *length = spelling.len().max(*length);
    }

    /// The length of the secret that `text` begins with, or 0. In sorted order, it shares a beginning with the text's predecessor.
    fn longest_at(&self, mut text: &[u8]) -> usize {
        while let Some((known, length)) = self.0.range::<[u8], _>((Bound::Unbounded, Bound::Included(text))).next_back()
        {
            if text.starts_with(known) {
                return *length;
            }
            text = &text[..known.iter().zip(text).take_while(|(a, b)| a == b).count()];
        }
        0
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_value_survives_and_other_text_does() {
        let mut rng = fastrand::Rng::with_seed(4);
        let mut word = |length| (0..length).map(|_| rng.choice(['a', 'b', 'é']).unwrap()).collect::<String>();
        for _ in 0..300 {
            let (values, text, mut secrets) = ([word(4), word(5), word(6), word(200)], word(40), Secrets::default());
            values.iter().for_each(|value| secrets.learn_text(value));
            let clean = secrets.redact(&text);
            assert!(values.iter().all(|value| !clean.contains(value)), "{values:?} {clean}");
            assert_eq!(clean == text, values.iter().all(|value| !text.contains(value)));
            assert_eq!(secrets.redact(&values[3]), MASK);
        }
    }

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
