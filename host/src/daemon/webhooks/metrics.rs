//! What one plugin's webhooks have answered, and how fast.

use std::time::Duration;

use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Registry, Result, exponential_buckets};

use crate::daemon::metrics::options;

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    Ok,
    Refused,
    Failed,
    Throttled,
}

pub struct Metrics {
    requests: IntCounterVec,
    duration: HistogramVec,
}

impl Answer {
    fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Refused => "refused",
            Self::Failed => "failed",
            Self::Throttled => "throttled",
        }
    }
}

impl Metrics {
    pub fn new(plugin: &str) -> Result<Self> {
        let named = |name, help| options(name, help, &[("plugin", plugin)]);
        let requests = named("peapod_webhook_requests_total", "Requests for conversion and admission, by result.");
        let duration = HistogramOpts::from(named("peapod_webhook_duration_seconds", "Time to answer a request."));
        Ok(Self {
            requests: IntCounterVec::new(requests, &["webhook", "result"])?,
            duration: HistogramVec::new(duration.buckets(exponential_buckets(0.00025, 4.0, 9)?), &["webhook"])?,
        })
    }

    /// A series that first appears at 1 would hide that increase from `rate`.
    pub fn expect(&self, webhook: &str) {
        for answer in [Answer::Ok, Answer::Refused, Answer::Failed, Answer::Throttled] {
            self.requests.with_label_values(&[webhook, answer.label()]);
        }
    }

    pub fn record(&self, webhook: &str, answer: Answer, took: Duration) {
        self.requests.with_label_values(&[webhook, answer.label()]).inc();
        self.duration.with_label_values(&[webhook]).observe(took.as_secs_f64());
    }

    pub fn register(&self, registry: &Registry) -> Result<()> {
        registry.register(Box::new(self.requests.clone()))?;
        registry.register(Box::new(self.duration.clone()))
    }
}
