//! Two values side by side, as a unified diff of their YAML.

use std::{
    env,
    io::{IsTerminal, stdout},
};

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::model::yaml;

pub const RED: u8 = 31;
pub const GREEN: u8 = 32;

pub fn paint(colour: u8, text: &str) -> String {
    let wanted =
        env::var_os("NO_COLOR").is_none() && (stdout().is_terminal() || env::var_os("CLICOLOR_FORCE").is_some());
    if wanted { format!("\x1b[{colour}m{text}\x1b[0m") } else { text.to_owned() }
}

/// Null and the empty object stand for nothing.
pub fn lines(before: &Value, after: &Value) -> Vec<String> {
    let text = |value: &Value| {
        if value.as_object().is_some_and(|members| !members.is_empty()) { yaml::write(value) } else { String::new() }
    };
    let (before, after) = (text(before), text(after));
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(&before, &after);
    let mut lines = Vec::new();
    for (index, hunk) in diff.grouped_ops(4).iter().enumerate() {
        lines.extend((index > 0).then(|| "  ...".to_owned()));
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let sign = match change.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            lines.push(format!("{sign} {}", change.value().trim_end_matches('\n')));
        }
    }
    lines
}

/// Indents the lines of a report, and colours those of a diff.
pub fn coloured(lines: &[String]) -> String {
    let line = |line: &String| match line.get(..2) {
        Some("- ") => paint(RED, line),
        Some("+ ") => paint(GREEN, line),
        _ => line.clone(),
    };
    lines.iter().flat_map(|text| ["    ".to_owned(), line(text), "\n".to_owned()]).collect()
}
