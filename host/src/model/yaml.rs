//! The only YAML reader and writer. It reads as kubectl does, YAML 1.1's `no` and `0644` included.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Options, Spanned};

use super::{
    json::{Members, in_order},
    text::size,
};

pub const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 100;
/// What aliases may add to a file.
const MAX_ALIASED_NODES: usize = 1_000_000;

pub struct Document {
    pub line: u64,
    pub value: Value,
}

/// Decodes UTF-8 or, after a byte-order mark, UTF-16.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is larger than the limit of {}: split it", size(MAX_BYTES)));
    }
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err("it is not Unicode text: save it as UTF-8".into()),
    }
}

/// The documents that are not empty. An error never quotes the file, which may hold a Secret.
pub fn documents(text: &str) -> Result<Vec<Document>, String> {
    json_stream(text).map_or_else(|| yaml_stream(text, DuplicateKeyPolicy::LastWins), Ok)
}

fn yaml_stream(text: &str, duplicate_keys: DuplicateKeyPolicy) -> Result<Vec<Document>, String> {
    let documents = with_deep_stack(|| {
        serde_saphyr::from_multiple_with_options::<Spanned<Node>>(text, options(duplicate_keys))
            .map_err(|error| explain(&error))
    })?;
    let documents =
        documents.into_iter().map(|document| Document { line: document.referenced.line(), value: document.value.0 });
    Ok(documents.filter(|document| !document.value.is_null()).collect())
}

/// The one object that a file of Peapod's own holds. A key that is given twice is an error, so that no half is ignored.
pub fn single(text: &str) -> Result<Members, String> {
    let mut documents = yaml_stream(text, DuplicateKeyPolicy::Error)?.into_iter();
    match (documents.next(), documents.next()) {
        (None, _) => Ok(Members::new()),
        (Some(Document { value: Value::Object(members), .. }), None) => Ok(members),
        (Some(Document { line, .. }), None) => Err(format!("line {line}: write keys with values")),
        (_, Some(Document { line, .. })) => {
            Err(format!("line {line}: a second document begins, and only one is expected"))
        }
    }
}

/// Kubernetes objects, with lists taken apart.
pub fn objects(text: &str) -> Result<Vec<Document>, String> {
    let (mut pending, mut objects) = (documents(text)?, Vec::new());
    pending.reverse();
    while let Some(Document { line, mut value }) = pending.pop() {
        let list_of = value["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).map(str::to_owned);
        if let Some(item_kind) = list_of.filter(|kind| value["items"].is_array() || kind.is_empty()) {
            let items = value["items"].take();
            for mut item in items.as_array().into_iter().flatten().rev().cloned() {
                if let Some(members) = item.as_object_mut().filter(|_| !item_kind.is_empty()) {
                    members.entry("kind").or_insert(item_kind.as_str().into());
                    members.entry("apiVersion").or_insert(value["apiVersion"].clone());
                }
                pending.push(Document { line, value: item });
            }
        } else if [&value["apiVersion"], &value["kind"], &value["metadata"]["name"]]
            .iter()
            .all(|field| field.is_string())
        {
            objects.push(Document { line, value });
        } else {
            return Err(format!("line {line}: an object needs apiVersion, kind and metadata.name, each as text"));
        }
    }
    Ok(objects)
}

/// The line at which a text stops fitting a type.
pub fn misfit_line<T: DeserializeOwned>(text: &str) -> Option<u64> {
    let misfit = || serde_saphyr::from_str_with_options::<T>(text, options(DuplicateKeyPolicy::Error)).err();
    with_deep_stack(|| Ok(misfit().and_then(|error| Some(error.location()?.line())))).ok()?
}

/// Unoptimised, the parser needs more stack for the deepest input than a thread has by default.
fn with_deep_stack<T: Send>(parse: impl FnOnce() -> Result<T, String> + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(16 << 20).spawn_scoped(scope, parse);
        parser.map_err(|error| error.to_string())?.join().map_err(|_| "the YAML parser has a bug; please report it")?
    })
}

/// Text that any reader might take for something else is quoted.
pub fn write(value: &Value) -> String {
    let emit = |quote_all| {
        let options = serde_saphyr::ser_options! { quote_all: quote_all, folded_wrap_chars: usize::MAX / 2 };
        serde_saphyr::to_string_with_options(value, options).ok()
    };
    let is_faithful = |text: &String| {
        let is_plain = !text.contains(|c: char| {
            (c.is_control() && c != '\n') || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
        });
        is_plain && documents(text).is_ok_and(|read| matches!(read.as_slice(), [only] if only.value == *value))
    };
    emit(false).filter(is_faithful).or_else(|| emit(true).filter(is_faithful)).unwrap_or_else(|| match value {
        // One member a line, so that the result can still be joined with others.
        Value::Object(members) if !members.is_empty() => members
            .iter()
            .map(|(name, value)| [flow(&name.as_str().into()), ": ".into(), flow(value), "\n".into()].concat())
            .collect(),
        other => flow(other) + "\n",
    })
}

/// With the keys of `head` first, and the rest in alphabetical order.
pub fn write_in_order<'a>(members: impl IntoIterator<Item = (&'a String, &'a Value)>, head: &[&str]) -> String {
    in_order(members, head).into_iter().map(|(key, value)| write(&serde_json::json!({key: value}))).collect()
}

fn flow(value: &Value) -> String {
    super::json::to_yaml_safe(value)
}

fn json_stream(text: &str) -> Option<Vec<Document>> {
    let mut stream = serde_json::Deserializer::from_str(Some(text).filter(|text| text.trim_start().starts_with('{'))?)
        .into_iter::<Node>();
    let (mut documents, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        let Some(node) = stream.next() else { return Some(documents) };
        documents.push(Document { line, value: node.ok()?.0 });
    }
}

fn options(duplicate_keys: DuplicateKeyPolicy) -> Options {
    serde_saphyr::options! {
        // The file's size bounds all of these.
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_documents: usize::MAX,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_aliases: usize::MAX,
            max_anchors: usize::MAX,
            max_merge_keys: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_NODES },
        duplicate_keys: duplicate_keys,
        legacy_octal_numbers: true,
        emit_comments: false,
        with_snippet: false,
    }
}

fn explain(error: &serde_saphyr::Error) -> String {
    let message = error.to_string();
    let cause = match message.to_lowercase() {
        limit if limit.contains("depth") || limit.contains("nesting") || limit.contains("recursion") => {
            format!("it is nested deeper than the limit of {MAX_DEPTH}")
        }
        limit if limit.contains("replay") || limit.contains("budget") => {
            format!("its aliases expand past the limit of {MAX_ALIASED_NODES} values or {}", size(MAX_BYTES))
        }
        twice if twice.contains("duplicate") => "a key is given twice: merge the two".into(),
        _ => message.split(" at line ").next().unwrap_or_default().to_owned(),
    };
    error.location().map_or(cause.clone(), |place| format!("line {}: {cause}", place.line()))
}

/// A value as kubectl turns YAML into JSON: keys are read like values and then spelt out, and `1.0` is `1`.
struct Node(Value);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor).map(Self)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(if value.fract() == 0.0 && value.abs() < 1e18 { (value as i64).into() } else { value.into() })
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element::<Node>().transpose()).map(|item| item.map(|node| node.0)).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut members = Members::new();
        while let Some((Node(key), Node(value))) = entries.next_entry()? {
            let name = match key {
                Value::String(name) => name,
                Value::Bool(_) | Value::Number(_) => key.to_string(),
                _ => {
                    return Err(serde::de::Error::custom(
                        "a key must be text; is this a template that was not rendered?",
                    ));
                }
            };
            members.insert(name, value);
        }
        Ok(members.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn whatever_is_written_reads_back_the_same() {
        let pieces = [
            "no", "y", "0644", "1e3", "~", "<<", " ", "\n", "\t", "\r", ": ", " #", "- ", "'", "\"", "\\", "{", "*",
            "---", "\u{85}", "\u{2028}", "é😀", "1:30",
        ];
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let [key, text] =
                [(); 2].map(|()| (0..rng.usize(..4)).map(|_| rng.choice(pieces).unwrap()).collect::<String>());
            let value = json!({"a": {key: [text, {}, [], 1.5, null]}, "b": text});
            assert_eq!(documents(&write(&value)).unwrap()[0].value, value);
        }
    }

    #[test]
    fn input_past_a_limit_is_refused_by_name() {
        let doubling: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{}, *a{}]\n", n - 1, n - 1)).collect();
        for (text, limit) in [
            ("[".repeat(100_000), "nested deeper"),
            ("- ".repeat(200) + "a", "nested deeper"),
            (format!("a0: &a0 x\n{doubling}"), "aliases expand"),
        ] {
            let error = documents(&text).err().unwrap();
            assert!(error.contains(limit), "{error}");
        }
        assert!(decode(&vec![b' '; MAX_BYTES + 1]).unwrap_err().contains("64 MiB"));
    }

    #[test]
    fn an_error_gives_the_line_and_does_not_quote_the_file() {
        let error = documents("a: 1\nb: hunter2\n c: [\n").err().unwrap();
        assert!(error.starts_with("line ") && !error.contains("hunter2"), "{error}");
        assert!(objects("---\n---\n\nkind: Pod\n").err().unwrap().starts_with("line 4: an object needs"));
    }
}
