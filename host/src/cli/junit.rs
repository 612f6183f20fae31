//! Test results as JUnit XML.

use std::time::Duration;

pub struct Case {
    pub name: String,
    pub took: Duration,
    pub verdict: Verdict,
}

pub enum Verdict {
    Passed,
    Updated,
    Skipped(String),
    Failed(Vec<String>),
}

pub fn report(cases: &[Case]) -> String {
    let element = |Case { name, took, verdict }: &Case| {
        let inner = match verdict {
            Verdict::Passed | Verdict::Updated => String::new(),
            Verdict::Skipped(reason) => format!(r#"<skipped message="{}"/>"#, escape(reason)),
            Verdict::Failed(lines) => format!(
                r#"<failure message="{}">{}</failure>"#,
                escape(lines.first().map_or("", String::as_str)),
                escape(&lines.join("\n"))
            ),
        };
        format!(
            "    <testcase classname=\"peapod\" name=\"{}\" time=\"{:.3}\">{inner}</testcase>\n",
            escape(name),
            took.as_secs_f64()
        )
    };
    let failures = cases.iter().filter(|case| matches!(case.verdict, Verdict::Failed(_))).count();
    let (tests, elements) = (cases.len(), cases.iter().map(element).collect::<String>());
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"peapod\" tests=\"{tests}\" failures=\"{failures}\">\n{elements}  </testsuite>\n</testsuites>\n"
    )
}

/// XML cannot hold most control characters, not even escaped.
fn escape(text: &str) -> String {
    let allowed =
        text.replace(|c: char| (c.is_control() && c != '\n') || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
    allowed.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
