//! The formats of text that the API server knows. It ignores all others.

use std::net::{IpAddr, Ipv6Addr};

use super::{
    Fit,
    patterns::{finds, fixed},
};

#[derive(Clone, Copy)]
pub struct Format {
    pub words: &'static str,
    /// False only for text that the server surely refuses.
    admits: fn(&str) -> bool,
    /// Whether it is false for all such text, among ASCII.
    is_exact: bool,
}

impl Format {
    pub fn fit(self, text: &str) -> Fit {
        match (self.admits)(text) {
            true if !(self.is_exact && text.is_ascii()) => Fit::Perhaps,
            admitted => admitted.into(),
        }
    }
}

pub fn named(name: &str) -> Option<Format> {
    let exact = |words, admits| Format { words, admits, is_exact: true };
    let rough = |words, admits| Format { words, admits, is_exact: false };
    Some(match name.replace('-', "").as_str() {
        "byte" => exact("base64, and not empty", is_base64),
        "cidr" => exact("a network such as 10.0.0.0/8", is_network),
        "date" => exact("a date such as 2026-01-31", is_date),
        "datetime" => exact("a time such as 2026-01-31T12:00:00Z", is_time),
        "duration" => exact("a duration such as 1h30m", is_duration),
        "email" => rough("an email address", |text| finds!("(?s).@.", text)),
        "hexcolor" => exact("a colour such as #ff8800", |text| finds!("^#?([[:xdigit:]]{3}){1,2}$", text)),
        "hostname" => exact("a host name such as example.com", is_host_name),
        "ipv4" => exact("an IPv4 address", |text| text.contains('.') && padded_address(text).is_some()),
        "ipv6" => exact("an IPv6 address", |text| text.parse::<Ipv6Addr>().is_ok()),
        "mac" => exact("a MAC address", is_mac),
        "password" => exact("text", |_| true),
        "uri" => rough("a URI with a scheme, or an absolute path", is_uri),
        "uuid" => exact("a UUID", is_uuid),
        "uuid3" => exact("a UUID of version 3", |text| is_uuid(text) && has_digit(text, 12, "3")),
        "uuid4" => exact("a UUID of version 4", |text| is_standard_uuid(text, "4")),
        "uuid5" => exact("a UUID of version 5", |text| is_standard_uuid(text, "5")),
        "bsonobjectid" | "creditcard" | "isbn" | "isbn10" | "isbn13" | "rgbcolor" | "ssn" => rough("text", |_| true),
        // Older servers ignore these.
        "k8sshortname" | "k8slongname" => rough("text", |_| true),
        _ => return None,
    })
}

fn is_base64(text: &str) -> bool {
    text.len().is_multiple_of(4) && finds!("^[A-Za-z0-9+/]+={0,2}$", text)
}

fn is_date(text: &str) -> bool {
    finds!(r"^\d{4}-\d\d-\d\d$", text) && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_time(text: &str) -> bool {
    let mut parts = text.split(['T', 't']);
    parts.next().is_some_and(is_date)
        && parts.next().is_some_and(|time| finds!(r"^([01]\d|2[0-3])(:[0-5]\d){2}(.\d+)?([Zz]|[+-]\d\d:\d\d)$", time))
}

/// Either Go's form, or any text with a number and a unit somewhere in it.
fn is_duration(text: &str) -> bool {
    finds!(r"^[+-]?(0|((\d+\.?\d*|\.\d+)([nuµμm]?s|m|h))+)$", text)
        || finds!(r"(?i)\d\s*(([nuµm]?s|m|hr?|d|wk?)([^a-zµ]|$)|nano|micro|milli|sec|min|hour|day|week)", text)
}

/// Symbols count as letters, and a name with no dot may have a hyphen only in second place.
fn is_host_name(text: &str) -> bool {
    let plain = text
        .replace(|c: char| !c.is_ascii() && !c.is_numeric(), "a")
        .replace(['$', '+', '<', '=', '>', '^', '`', '|', '~'], "0");
    text.len() <= 255
        && text.split('.').all(|label| label.len() <= 63)
        && finds!(r"(?i)^([a-z\d]-?[a-z\d]*|([a-z\d]([a-z\d-]*[a-z\d])?\.)+[a-z]{2,})$", &plain)
}

/// An address whose numbers may have leading zeros.
fn padded_address(text: &str) -> Option<IpAddr> {
    fixed!(r"\b0+([[:xdigit:]])")?.replace_all(text, "$1").parse().ok()
}

fn is_network(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, prefix)| {
        let bits = padded_address(address).map(|address| if address.is_ipv4() { 32 } else { 128 });
        !prefix.starts_with('+') && prefix.parse::<u8>().is_ok_and(|prefix| Some(prefix) <= bits)
    })
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        text.split(separator).all(|group| group.len() == width && group.bytes().all(|digit| digit.is_ascii_hexdigit()))
            && [12, 16, 40].contains(&(text.split(separator).count() * width))
    })
}

fn is_uri(text: &str) -> bool {
    let authority = fixed!("^[^:/?]+://([^/?]*)").and_then(|start| start.captures(text)?.get(1));
    let host = authority.and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    finds!(r"^(\*$|/|[a-zA-Z][a-zA-Z\d+.-]*:)", text)
        && !text.contains(|c: char| c.is_ascii_control())
        && (host.starts_with('[') || finds!(r"^([^ :]*|[^ ]*:\d*)$", host))
}

fn is_uuid(text: &str) -> bool {
    finds!("^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$", text)
}

fn is_standard_uuid(text: &str, version: &str) -> bool {
    is_uuid(text) && has_digit(text, 12, version) && has_digit(text, 16, "89abAB")
}

/// Checks one of a UUID's 32 digits.
fn has_digit(uuid: &str, index: usize, allowed: &str) -> bool {
    uuid.chars().filter(|c| *c != '-').nth(index).is_some_and(|digit| allowed.contains(digit))
}
