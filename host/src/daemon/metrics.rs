//! What adds up between scrapes. All other metrics are read off the scheduler when they are asked for.

use std::{collections::HashMap, sync::Arc};

use prometheus::{
    Counter, Histogram, HistogramOpts, IntCounter, IntCounterVec, Opts, Registry, Result, core::Collector,
    exponential_buckets,
};

use super::{controllers::ControllerId, queue::Timing, results::LastResult};
use crate::{
    execute::{Action, Executed},
    model::{Blame, Lock, Outcome, Reason},
    sandbox::Usage,
};

#[derive(Default)]
pub struct Metrics {
    plugins: Lock<HashMap<Arc<str>, PluginMetrics>>,
    /// The reason of each Plugin's `Ready` condition.
    pub readiness: Lock<HashMap<String, String>>,
    /// The Lease's name, and whether this host has it.
    pub leadership: Lock<Option<(Arc<str>, bool)>>,
}

/// One reconcile.
pub struct Measured<'a> {
    pub timing: Timing,
    /// `None` if there was nothing to do.
    pub executed: Option<&'a Executed>,
    pub usage: Option<Usage>,
    pub wakes: bool,
    pub panicked: bool,
}

struct PluginMetrics {
    cpu: Counter,
    memory: Histogram,
    traps: IntCounterVec,
    writes: IntCounterVec,
    controllers: HashMap<String, ControllerMetrics>,
}

struct ControllerMetrics {
    results: IntCounterVec,
    errors: IntCounter,
    terminal_errors: IntCounter,
    panics: IntCounter,
    reconciling: Histogram,
    adds: IntCounter,
    retries: IntCounter,
    queued: Histogram,
    working: Histogram,
}

pub type Labels<'a> = [(&'a str, &'a str)];

pub fn options(name: &str, help: &str, labels: &Labels<'_>) -> Opts {
    labels.iter().fold(Opts::new(name, help), |options, (label, value)| options.const_label(*label, *value))
}

impl Metrics {
    pub fn record(&self, id: &ControllerId, reconcile: &Measured<'_>) {
        self.with(&id.plugin, &id.controller, |plugin| {
            plugin.record(reconcile);
            if let Some(controller) = plugin.controllers.get(&id.controller) {
                controller.record(reconcile);
            }
        });
    }

    pub fn is_leading(&self) -> bool {
        self.leadership.lock().as_ref().is_some_and(|(_, leads)| *leads)
    }

    /// Whatever was added has either started or is `due`.
    pub fn count_adds(&self, plugin: &str, controller: &str, due: usize) {
        self.with(plugin, controller, |plugin| {
            if let Some(ControllerMetrics { adds, queued, .. }) = plugin.controllers.get(controller) {
                adds.inc_by((queued.get_sample_count() + due as u64).saturating_sub(adds.get()));
            }
        });
    }

    /// Forgets the plugins that are no longer `wanted`.
    pub fn register(&self, registry: &Registry, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let mut plugins = self.plugins.lock();
        plugins.retain(|name, _| wanted(name));
        plugins.values().flat_map(PluginMetrics::collectors).try_for_each(|collector| registry.register(collector))
    }

    fn with(&self, name: &str, controller: &str, change: impl FnOnce(&PluginMetrics)) {
        let mut plugins = self.plugins.lock();
        if !plugins.contains_key(name) {
            plugins.extend(PluginMetrics::new(name).map(|metrics| (name.into(), metrics)));
        }
        let Some(plugin) = plugins.get_mut(name) else { return };
        if !plugin.controllers.contains_key(controller) {
            plugin
                .controllers
                .extend(ControllerMetrics::new(name, controller).map(|metrics| (controller.into(), metrics)));
        }
        change(plugin);
    }
}

impl PluginMetrics {
    fn new(plugin: &str) -> Result<Self> {
        let named = |name, help| options(name, help, &[("plugin", plugin)]);
        let memory =
            HistogramOpts::from(named("peapod_plugin_call_memory_bytes", "Linear memory at the end of a call."));
        Ok(Self {
            cpu: Counter::with_opts(named("peapod_plugin_cpu_seconds_total", "Processor time spent in calls."))?,
            memory: Histogram::with_opts(memory.buckets(exponential_buckets(1048576.0, 2.0, 10)?))?,
            traps: zeroed(
                named("peapod_plugin_traps_total", "Calls that crashed or met a limit."),
                "reason",
                &["Trapped", "LimitExceeded"],
            )?,
            writes: zeroed(
                named("peapod_plugin_writes_total", "Writes that changed an object."),
                "action",
                &["create", "update", "amend", "mark", "delete", "status"],
            )?,
            controllers: HashMap::new(),
        })
    }

    fn record(&self, reconcile: &Measured<'_>) {
        let Some(Executed { verdict, changes, .. }) = reconcile.executed else { return };
        for change in changes {
            let action = match change.action {
                Action::Created => "create",
                Action::Updated => "update",
                Action::Amended => "amend",
                Action::Marked => "mark",
                Action::Deleted => "delete",
                Action::Reported => "status",
            };
            self.writes.with_label_values(&[action]).inc();
        }
        let Some(usage) = reconcile.usage else { return };
        self.cpu.inc_by(usage.cpu.as_secs_f64());
        self.memory.observe(usage.memory as f64);
        if let Err(fault) = verdict
            && matches!(fault.reason, Reason::Trapped | Reason::LimitExceeded)
        {
            self.traps.with_label_values(&[fault.reason.to_string()]).inc();
        }
    }

    fn collectors(&self) -> Vec<Box<dyn Collector>> {
        let mut all = vec![boxed(&self.cpu), boxed(&self.memory), boxed(&self.traps), boxed(&self.writes)];
        for metrics in self.controllers.values() {
            all.push(boxed(&metrics.results));
            all.extend(
                [&metrics.errors, &metrics.terminal_errors, &metrics.panics, &metrics.adds, &metrics.retries]
                    .map(boxed),
            );
            all.extend([&metrics.reconciling, &metrics.queued, &metrics.working].map(boxed));
        }
        all
    }
}

impl ControllerMetrics {
    fn new(plugin: &str, controller: &str) -> Result<Self> {
        let controller = format!("{plugin}/{controller}");
        let labels = [("plugin", plugin), ("controller", &controller), ("name", &controller)];
        let runtime = |name: &str, help| options(&format!("controller_runtime_{name}"), help, &labels[..2]);
        let queue = |name: &str, help| options(&format!("workqueue_{name}"), help, &labels);
        let timer = |options: Opts| {
            Histogram::with_opts(HistogramOpts::from(options).buckets(exponential_buckets(0.001, 4.0, 9)?))
        };
        Ok(Self {
            results: zeroed(
                runtime("reconcile_total", "Reconciles, by result."),
                "result",
                &["success", "error", "requeue", "requeue_after"],
            )?,
            errors: IntCounter::with_opts(runtime("reconcile_errors_total", "Reconciles that failed."))?,
            terminal_errors: IntCounter::with_opts(runtime(
                "terminal_reconcile_errors_total",
                "Reconciles that stalled.",
            ))?,
            panics: IntCounter::with_opts(runtime(
                "reconcile_panics_total",
                "Reconciles in which the plugin or the host crashed.",
            ))?,
            reconciling: timer(runtime("reconcile_time_seconds", "Time of a reconcile, its writes included."))?,
            adds: IntCounter::with_opts(queue("adds_total", "Subjects that became due."))?,
            retries: IntCounter::with_opts(queue("retries_total", "Subjects that were put back after a failure."))?,
            queued: timer(queue("queue_duration_seconds", "Time from becoming due to being started."))?,
            working: timer(queue("work_duration_seconds", "Time from being started to being finished."))?,
        })
    }

    fn record(&self, reconcile: &Measured<'_>) {
        let Timing { began, waited } = reconcile.timing;
        self.queued.observe(waited.as_secs_f64());
        self.working.observe(began.elapsed().as_secs_f64());
        let Some(Executed { verdict, .. }) = reconcile.executed else { return };
        self.reconciling.observe(began.elapsed().as_secs_f64());
        let result = match LastResult::of(verdict) {
            Some(LastResult::Failing | LastResult::Forbidden) => "error",
            None => "requeue",
            Some(_) if reconcile.wakes => "requeue_after",
            Some(_) => "success",
        };
        self.results.with_label_values(&[result]).inc();
        let reason = verdict.as_ref().err().map(|fault| fault.reason);
        let stalled = matches!(verdict, Ok(Outcome::Stalled(_)));
        self.errors.inc_by((result == "error").into());
        self.retries.inc_by((result == "error" && !stalled).into());
        self.terminal_errors.inc_by((stalled || reason.is_some_and(|reason| reason.blame() == Blame::Author)).into());
        self.panics.inc_by((reconcile.panicked || reason == Some(Reason::Trapped)).into());
    }
}

/// A series that first appears at 1 would hide that increase from `rate`.
fn zeroed(options: Opts, label: &str, values: &[&str]) -> Result<IntCounterVec> {
    let counters = IntCounterVec::new(options, &[label])?;
    values.iter().for_each(|value| drop(counters.with_label_values(&[value])));
    Ok(counters)
}

fn boxed(collector: &(impl Collector + Clone + 'static)) -> Box<dyn Collector> {
    Box::new(collector.clone())
}
