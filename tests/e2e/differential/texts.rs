//! Formats and patterns, each with texts on both sides of its boundary. A `|` parts the texts.

use super::dice::Dice;
use crate::lab::*;

pub const FORMATS: [(&str, &str); 18] = [
    ("byte", "YQ==|YWI=|YWJj|YR==|YQ|Y===|YQ==YQ==|a-_b|YWJj\n|"),
    (
        "cidr",
        "10.0.0.0/8|10.0.0.1/32|10.0.0.0/33|010.0.0.0/08|::/0|::1/128|::1/129|10.0.0.0|10.0.0.0/+8|::ffff:1.2.3.4/100",
    ),
    ("date", "2026-01-31|2024-02-29|2026-02-29|0000-01-01|2026-1-31|20260131|2026-01-31T00:00:00Z"),
    (
        "date-time",
        "2026-01-31T12:00:00Z|2026-01-31t12:00:00.5z|2026-01-31T12:00:00,5+99:00|2026-01-31T12:00:00Zt|2026-01-31T12:00:00\
         |2026-01-31T24:00:00Z|2026-01-31T23:59:60Z|2026-02-30T12:00:00Z|2026-01-31 12:00:00Z|2026-01-31T12:00Z",
    ),
    ("datetime", "2026-01-31T12:00:00-01:00|2026-01-31"),
    ("duration", "1h30m|0|-0|1|1.5s|1.s|1μs|3 days|2W|P1D|PT1H|1y|1 month|5 secs|h|1hrs|1Gi|"),
    ("email", "a@example.com|A B <a@b>|a@b|a|@b|a@|"),
    ("hexcolor", "#fff|A0b1C2|#ffff|#ggg"),
    (
        "hostname",
        "example.com|localhost|my-host|a-b|a-|A.b-c.DE|a.b|a.b1|a..com|-a.com|a_b.com|a+b.com|é.com|example.com.|1.2.3.4|",
    ),
    ("ipv4", "1.2.3.4|255.0.0.0|256.0.0.0|01.002.3.0004|1.2.3|::ffff:1.2.3.4|::1|1.2.3.4 "),
    (
        "ipv6",
        "::|::1|A:b::1|1:2:3:4:5:6:7:8|1:2:3:4:5:6:7::|1:2:3:4:5:6:7|::ffff:1.2.3.4|::ffff:01.2.3.4|::1%lo|1.2.3.4|::00001",
    ),
    ("mac", "00:1a:2B:3c:4d:5e|00-1a-2b-3c-4d-5e-6f-70|001a.2b3c.4d5e|00:1a:2b:3c:4d|00:1a-2b:3c:4d:5e|0:1:2:3:4:5"),
    ("password", "a|"),
    (
        "uri",
        "https://example.com/a b?c#d|/a|*|a:b|http://[::1]:80|http://u:p@a:/|a/b|example.com|http://a b|http://a:b|1a:b|/\n|",
    ),
    (
        "uuid",
        "123e4567-e89b-12d3-a456-426614174000|123E4567E89B12D3A456426614174000|123e4567-e89b-12d3-a456-42661417400",
    ),
    ("uuid3", "123e4567-e89b-32d3-0456-426614174000|123e4567-e89b-42d3-a456-426614174000"),
    (
        "uuid4",
        "123e4567-e89b-42d3-A456-426614174000|123e4567-e89b-42d3-c456-426614174000|123e4567-e89b-52d3-a456-426614174000",
    ),
    ("unheard-of", "a|"),
];

pub const PATTERNS: [(&str, &str); 7] = [
    ("^[a-z]+$", "a|ab|A|a\n|é|"),
    ("b", "abc|a"),
    (r"^\d{1,2}(\.\d)?$", "1|12.5|123|٣"),
    (r"^\w\s?.$", "a b|aé|é a|a\n"),
    ("^[[:alpha:]][^/(]*$", "a|a/|1"),
    (r"^(a|\(\?=|[*+])\\1?$", r"a\1|*\|b"),
    (r"\A(?P<n>a{0,1000}?)\z", "aa|b"),
];

/// Go accepts these, and other libraries refuse them or read them otherwise.
pub const GO_PATTERNS: [(&str, &str); 9] = [
    (r"^\pL+$", "é|1"),
    (r"^\Q(a\E$", "(a|a"),
    (r"^\<a\>$", "<a>|a"),
    ("(?i)^é$", "É|e"),
    (r"^\S$", "\u{b}| "),
    (r"^[\w-.]+$", "a-.|/"),
    ("^[a&&b[]$", "&|[|c"),
    ("^a{1, 2}b{,2}$", "a{1, 2}b{,2}|ab"),
    (r"^\101[]a]$", "A]|b"),
];

pub const BAD_PATTERNS: [&str; 11] =
    ["^(?!a)", "(?<=a)b", r"(a)\1", r"[\u0041]", r"a\Z", "(a", "a)", "[a", "*.a", "a++", "a{1,1001}"];

pub fn near(dice: &Dice, schema: &Value) -> String {
    let written = schema.to_string();
    let known = FORMATS.iter().chain(&PATTERNS).chain(&GO_PATTERNS);
    let fitting = known.filter(|(name, _)| {
        ["format", "pattern"].iter().any(|keyword| written.contains(&format!(r#""{keyword}":{}"#, json!(name))))
    });
    let mut texts = Vec::from_iter(fitting.flat_map(|(_, texts)| texts.split('|')));
    if texts.is_empty() {
        texts = vec!["", "a", "ab", "é😀", "abc", "abcd", "abcde"];
    }
    dice.among(&texts).to_string()
}
