//! Turns one Monitor into one of Prometheus' jobs, refusing whatever would make it reject the whole file.

use peapod_sdk::prelude::*;

use crate::api::{Monitor, Service};

const DEFAULT_TIMEOUT_SECONDS: u16 = 10;

pub fn job(object: &Object, default_interval: u16) -> Result<Value> {
    let (monitor, namespace): (Monitor, _) = (object.spec()?, object.namespace().unwrap_or_default());
    let interval = monitor.interval_seconds.unwrap_or(default_interval);
    let timeout = monitor.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS.min(interval));
    if timeout > interval {
        return stalled(format!("timeoutSeconds is longer than the interval of {interval} seconds: shorten it"));
    }
    if !monitor.path.starts_with('/') {
        return stalled("path must start with /");
    }

    let mut job = json!({
        "job_name": format!("{namespace}/{}", object.name()),
        "scrape_interval": format!("{interval}s"),
        "scrape_timeout": format!("{timeout}s"),
        "scheme": if monitor.tls { "https" } else { "http" },
        "metrics_path": monitor.path,
    });
    let mut rules = Vec::new();
    if let Some(Service { name, port }) = &monitor.service {
        job["dns_sd_configs"] = json!([{"names": [format!("{name}.{namespace}.svc")], "type": "A", "port": port}]);
    } else {
        let targets = monitor.targets.unwrap_or_default();
        job["static_configs"] =
            json!([{"targets": targets.iter().map(|target| address(target)).collect::<Result<Vec<_>>>()?}]);
    }
    let labels =
        monitor.labels.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain([("namespace", namespace)]);
    for (name, value) in labels {
        // In a replacement, `$` refers to a match.
        rules.push(json!({"target_label": label_name(name)?, "replacement": value.replace('$', "$$")}));
    }
    job["relabel_configs"] = rules.into();
    Ok(job)
}

fn address(target: &str) -> Result<&str> {
    let is_host =
        |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
    match target.rsplit_once(':') {
        Some((host, port)) if is_host(host) && port.parse::<u16>().is_ok() => Ok(target),
        _ => stalled(format!("the target {} is not host:port", excerpt(target))),
    }
}

/// Names that begin with two underscores steer the scrape itself.
fn label_name(name: &str) -> Result<&str> {
    let is_word =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_word && !name.starts_with("__") && name.len() <= 200 {
        return Ok(name);
    }
    stalled(format!(
        "the label {} must be letters, digits and underscores, and not begin with a digit or __",
        excerpt(name)
    ))
}

fn excerpt(text: &str) -> Value {
    text.chars().take(80).collect::<String>().into()
}
