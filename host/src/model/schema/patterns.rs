//! Regular expressions. The API server reads them with Go's library, which differs from `regex_lite` in places.

use std::collections::HashMap;

use regex_lite::{Captures, Regex};

use super::Fit;

/// An expression from the source, compiled once. It yields `None` only if it is misspelt.
macro_rules! fixed {
    ($pattern:expr) => {{
        static COMPILED: std::sync::LazyLock<Option<regex_lite::Regex>> =
            std::sync::LazyLock::new(|| regex_lite::Regex::new($pattern).ok());
        COMPILED.as_ref()
    }};
}

/// Whether a text matches an expression from the source.
macro_rules! finds {
    ($pattern:expr, $text:expr) => {
        $crate::model::schema::patterns::fixed!($pattern).is_some_and(|pattern| pattern.is_match($text))
    };
}
pub(super) use {finds, fixed};

/// Compiles each pattern once, however many values it applies to.
#[derive(Default)]
pub(super) struct Patterns<'a>(HashMap<&'a str, Option<Regex>>);

impl<'a> Patterns<'a> {
    pub fn fit(&mut self, pattern: &'a str, text: &str) -> Fit {
        // To Go, `\<`, `\b{end}` and `{1, 2}` hold plain characters.
        let reads_otherwise = || finds!(r"\\[<>]|\\b\{|\{[\d,]*\s", pattern);
        let compiled = self.0.entry(pattern).or_insert_with(|| Regex::new(pattern).ok().filter(|_| !reads_otherwise()));
        // Go folds the case of all letters, and its `\s` has no vertical tab.
        let is_borderline = (!(text.is_ascii() && pattern.is_ascii()) && finds!(r"\(\?[a-zA-Z]*i", pattern))
            || (text.contains('\u{b}') && finds!(r"\\[sS]", pattern));
        compiled.as_ref().filter(|_| !is_borderline).map_or(Fit::Perhaps, |compiled| compiled.is_match(text).into())
    }
}

/// Something in a pattern that Go surely refuses. It finds the habits of other languages, not every mistake.
pub fn flaw(pattern: &str) -> Option<&'static str> {
    let mut has_foreign_escape = false;
    let unescaped =
        fixed!(r"(?s)\\(?:Q.*?(?:\\E|$)|[0-7]{2}|x\{\w*\}|(.))")?.replace_all(pattern, |escape: &Captures| {
            has_foreign_escape |= escape.get(1).is_some_and(|sign| finds!("[1-9ceghklouGHKNRUXZ]", sign.as_str()));
            "_"
        });
    let bare = fixed!(r"\[\^?\]?(?:\[:\^?\w+:\]|[^\]])*\]")?.replace_all(&unescaped, "_");
    let depth =
        bare.chars().try_fold(0_usize, |depth, c| (depth + usize::from(c == '(')).checked_sub((c == ')').into()));
    [
        (has_foreign_escape, r"a backreference, or an escape such as \u or \Z"),
        (finds!(r"\(\?(<?[=!]|>)", &bare), "a lookahead, a lookbehind or an atomic group"),
        (depth != Some(0) || bare.contains('['), "an unmatched bracket"),
        (finds!(r"(^|[(|*+?])[*+]", &bare), "a * or + with nothing to repeat"),
        (finds!(r"\{([1-9]\d*,|0,)?([1-9]\d{3,})\}", &bare.replace("1000}", "}")), "a count above 1000"),
    ]
    .into_iter()
    .find_map(|(found, flaw)| found.then_some(flaw))
}
