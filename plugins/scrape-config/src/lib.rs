//! Gathers Monitors from many namespaces into one Prometheus configuration.

mod api;
mod job;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use peapod_sdk::prelude::*;

use self::api::{Monitor, MonitorStatus, ScrapeConfig, Totals, Verdict};

type Config = Context<ScrapeConfig, Totals>;

const MONITOR: Kind = Kind::new("examples.peapod.dev/v1", "Monitor");
/// A ConfigMap holds 1 MiB. Monitors past this are left out, so that the rest still get through.
const ROOM_BYTES: usize = 800 << 10;
const MONITOR_BYTES: usize = 16 << 10;

plugin!(
    Controller::new(
        Crd::new("examples.peapod.dev/v1", "ScrapeConfig")
            .column("Accepted", ".status.accepted")
            .column("Rejected", ".status.rejected"),
        reconcile,
    )
    .owns(CONFIG_MAP)
    .reads(NAMESPACE)
    .amends(MONITOR.in_any_namespace().with_status()),
    Crd::<Monitor, MonitorStatus>::of(MONITOR)
        .column("Accepted", ".status.configs.*.accepted")
        .column("Message", ".status.configs.*.message"),
);

fn reconcile(cx: &Config) -> Result {
    let own_name = format!("{}/{}", cx.subject.namespace().unwrap_or_default(), cx.name());
    let (mut jobs, mut room, monitors) = (Vec::new(), ROOM_BYTES, monitors(cx)?);
    let mut verdicts = Vec::new();
    for monitor in &monitors {
        let job = job::job(monitor, cx.spec.interval_seconds).and_then(|job| reserve(job, &mut room));
        let message = job.as_ref().err().map(ToString::to_string);
        verdicts.push(Verdict {
            accepted: job.is_ok(),
            message,
            observed_generation: monitor["metadata"]["generation"].as_i64(),
        });
        jobs.extend(job.ok());
    }

    cx.set_status(Totals { accepted: jobs.len(), rejected: monitors.len() - jobs.len() });
    let config = merge(
        json!({"global": {"scrape_interval": format!("{}s", cx.spec.interval_seconds)}}),
        &json!(cx.spec.overrides),
    );
    let extra_jobs = config["scrape_configs"].as_array().cloned().unwrap_or_default();
    let config = merge(config, &json!({"scrape_configs": ([jobs, extra_jobs].concat())}));
    cx.ensure(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": cx.name()}, "data": {"prometheus.yml": yaml(&config)}}));
    for (monitor, verdict) in monitors.iter().zip(verdicts) {
        cx.amend(monitor.with_only(json!({"status": {"configs": {&own_name: verdict}}})));
    }
    Ok(())
}

/// Oldest first, so that a newcomer is the one that finds no room.
fn monitors(cx: &Config) -> Result<Vec<Object>> {
    let mut monitors = match &cx.spec.namespace_selector {
        None => cx.select(MONITOR, &cx.spec.monitor_selector)?,
        Some(selector) => {
            let namespaces = cx.select(NAMESPACE, selector)?;
            let names: BTreeSet<&str> = namespaces.iter().map(Object::name).collect();
            let mut everywhere = cx.select_in("*", MONITOR, &cx.spec.monitor_selector)?;
            everywhere.retain(|monitor| monitor.namespace().is_some_and(|namespace| names.contains(namespace)));
            everywhere
        }
    };
    monitors.sort_by_cached_key(|monitor| monitor["metadata"]["creationTimestamp"].to_string());
    Ok(monitors)
}

fn reserve(job: Value, room: &mut usize) -> Result<Value> {
    // As deep as it will stand, for its indentation.
    let bytes = yaml(&json!([[job]])).len();
    if bytes > MONITOR_BYTES {
        return stalled("it comes to more than the limit of 16 KiB: split it into several Monitors");
    }
    *room = room
        .checked_sub(bytes)
        .or_stall("the configuration is full: split the Monitors between several ScrapeConfigs")?;
    Ok(job)
}

/// JSON is YAML, and its quoting keeps users' text from becoming structure. Only a few characters
/// that YAML refuses or folds need escaping besides.
fn yaml(config: &Value) -> String {
    let mut yaml = String::new();
    for c in format!("{config:#}\n").chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                yaml += &format!("\\u{:04x}", u32::from(c))
            }
            plain => yaml.push(plain),
        }
    }
    yaml
}
