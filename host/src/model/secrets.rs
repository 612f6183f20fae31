//! Keeps the values of the Secrets that a call met out of the text that it leaves behind.

use std::{collections::BTreeMap, ops::Bound};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::Fault;

/// A shorter value would match ordinary words.
const SHORTEST: usize = 4;
/// Only this much of a value is compared, which bounds the work for each byte of text.
const COMPARED: usize = 256;
/// Only this much of a value is spelt out. Escaping megabytes would take longer than the call.
const SPELT: usize = 4 * COMPARED;
/// Less of a binary value, which is the slowest to escape.
const SPELT_OF_BINARY: usize = 64;
/// No message is shown beyond this, so no more is searched.
const MESSAGE_BYTES: usize = 8 << 10;
/// As in `\u001b`.
const WIDEST_ESCAPE: usize = 6;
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
                self.add(encoded, 0);
            }
            match STANDARD.decode(encoded).map(String::from_utf8) {
                Ok(Ok(text)) => self.learn_text(&text),
                Ok(Err(binary)) => self.learn_binary(binary.as_bytes()),
                Err(_) => {}
            }
        }
        texts(string_data).for_each(|plain| self.learn_text(plain));
    }

    pub fn learn_text(&mut self, plain: &str) {
        let trimmed = plain.trim();
        if trimmed.len() < SHORTEST {
            return;
        }
        let (head, rest) = trimmed.split_at(trimmed.floor_char_boundary(SPELT));
        self.add(head, rest.len());
        self.add_quoted(head, rest.bytes().map(escaped_width).sum());

        // Whole groups of three bytes, so that the beginning has no padding.
        let (head, rest) = plain.as_bytes().split_at(plain.len().min(SPELT / 3 * 3));
        self.add(&STANDARD.encode(head), rest.len().div_ceil(3) * 4);
    }

    /// A program shows it with replacement characters. How long that gets is overestimated, so more is masked, never less.
    fn learn_binary(&mut self, bytes: &[u8]) {
        let Some(head) = bytes.trim_ascii().get(..SPELT_OF_BINARY).map(String::from_utf8_lossy) else {
            return self.learn_text(&String::from_utf8_lossy(bytes));
        };
        // The cut may have broken a character.
        let head = head.strip_suffix(char::REPLACEMENT_CHARACTER).unwrap_or(&head).trim();
        if head.len() >= SHORTEST {
            let longest_rest = bytes.len() * WIDEST_ESCAPE;
            self.add(head, longest_rest);
            self.add_quoted(head, longest_rest);
            self.add(&STANDARD.encode(&head.as_bytes()[..head.len() / 3 * 3]), longest_rest);
        }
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

    /// Error messages quote what they could not read, as JSON or as Rust does.
    fn add_quoted(&mut self, head: &str, rest: usize) {
        for quoted in [Value::from(head).to_string(), format!("{head:?}")] {
            self.add(&quoted[1..quoted.len() - 1], rest);
        }
    }

    /// A spelling that begins with `head`, and goes on for `rest` more bytes.
    fn add(&mut self, head: &str, rest: usize) {
        let length = self.0.entry(head.as_bytes()[..head.len().min(COMPARED)].into()).or_default();
        *length = (head.len() + rest).max(*length);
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

/// How many bytes one byte of text takes when it is quoted: exactly for ordinary ASCII, and at most for the rest.
fn escaped_width(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        b' '..=b'~' => 1,
        _ => WIDEST_ESCAPE,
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
    fn a_long_value_is_masked_whole_in_every_spelling_and_ordinary_text_exactly() {
        let mut rng = fastrand::Rng::with_seed(7);
        let ordinary: &[&[u8]] = &[b"a", b"Z", b"\n", b"\"", b"\\", b" "];
        let unusual: &[&[u8]] = &[b"a", b"\0", b"\x1b", b"\x7f", "\u{300}".as_bytes(), "\u{10ffff}".as_bytes()];
        let binary: &[&[u8]] = &[b"a", b"\0", b"\xff", b"\xe2", b"\x80", b"\n"];
        for alphabet in [ordinary, unusual, binary].repeat(30) {
            let bytes = Vec::from_iter((0..rng.usize(30..3000)).map(|_| *rng.choice(alphabet).unwrap())).concat();
            let mut secrets = Secrets::default();
            secrets.learn(Some(&json!({"key": STANDARD.encode(&bytes)})), None);
            let text = String::from_utf8_lossy(&bytes);
            let quoted = [Value::from(text.trim()).to_string(), format!("{:?}", text.trim())];
            let unquoted = quoted.map(|quoted| quoted[1..quoted.len() - 1].to_owned());
            for spelling in unquoted.into_iter().chain([text.trim().to_owned(), STANDARD.encode(&bytes)]) {
                assert_eq!(secrets.redact(&format!("<{spelling}")), "<[redacted]");
                if alphabet == ordinary {
                    assert_eq!(secrets.redact(&format!("<{spelling}>")), "<[redacted]>");
                }
            }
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
