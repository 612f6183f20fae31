//! Kubernetes quantities, such as `500m` or `2Gi`, exactly enough to compare them.

use serde_json::Value;

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

pub(crate) fn of(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| parse(value.as_str()?))
}

pub(crate) fn parse(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = |suffixes: &[&str]| suffixes.iter().position(|suffix| *suffix == &text[number.len()..]);
    let binary = power(&BINARY).map(|index| 1024_f64.powi(index as i32 + 1));
    Some(number.parse::<f64>().ok()? * binary.or_else(|| Some(1000_f64.powi(power(&DECIMAL)? as i32 - 3)))?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_form_is_read() {
        let amounts = ["500m", "2", "1.5Ki", "1e3", "2M", "1Zi", "Gi", ""].map(super::parse);
        assert_eq!(amounts, [Some(0.5), Some(2.0), Some(1536.0), Some(1e3), Some(2e6), None, None, None]);
    }
}
