//! Counts what one call takes, and ends it at a limit with a message that names the limit.

use serde::de::DeserializeOwned;

use super::limits::{EFFECTS, JSON_DEPTH, MEMORIES, PLAN_BYTES, PLAN_OBJECTS, PLAN_VALUES, TABLE_ELEMENTS, TABLES};
use crate::model::{Fault, Reason, json, text::size};

pub fn exceeded(limit: impl std::fmt::Display, advice: &str) -> Fault {
    Reason::LimitExceeded.because(format!("the plugin exceeded its {limit}: {advice}"))
}

/// What a guest has handed to the host.
#[derive(Default)]
pub struct PlanBudget {
    bytes: usize,
    values: usize,
    objects: usize,
    effects: usize,
}

impl PlanBudget {
    pub fn text(&mut self, parts: &[&str]) -> Result<(), Fault> {
        self.bytes += parts.iter().map(|part| part.len()).sum::<usize>();
        within(self.bytes, PLAN_BYTES, || format!("plan size limit of {}", size(PLAN_BYTES)))
    }

    pub fn object(&mut self) -> Result<(), Fault> {
        self.objects += 1;
        within(self.objects, PLAN_OBJECTS, || format!("plan size limit of {PLAN_OBJECTS} objects"))
    }

    pub fn effect(&mut self) -> Result<(), Fault> {
        self.effects += 1;
        within(self.effects, EFFECTS, || format!("limit of {EFFECTS} HTTP requests and journal entries in one call"))
    }

    /// Checks a document's size before anything builds it.
    pub fn admit(&mut self, text: &str) -> Result<(), Fault> {
        self.text(&[text])?;
        let extent = json::extent(text);
        if extent.depth > JSON_DEPTH {
            return Err(exceeded(format_args!("JSON depth limit of {JSON_DEPTH} levels"), "nest less deeply"));
        }
        self.values += extent.values;
        within(self.values, PLAN_VALUES, || format!("plan size limit of {PLAN_VALUES} JSON values"))
    }

    pub fn parse<T: DeserializeOwned>(&mut self, what: &str, text: &str) -> Result<T, Fault> {
        self.admit(text)?;
        json::parse(text).map_err(|error| Reason::InvalidPlan.because(format!("the plugin passed bad {what}: {error}")))
    }
}

fn within(used: usize, limit: usize, name: impl FnOnce() -> String) -> Result<(), Fault> {
    if used > limit { Err(exceeded(name(), "split the work between more subjects")) } else { Ok(()) }
}

/// A guest's memories and tables, each summed: wasmtime's own limit is for one at a time.
pub struct MemoryBudget {
    limit: usize,
    bytes: usize,
    elements: usize,
    instances: usize,
}

impl MemoryBudget {
    pub fn new(limit: usize, instances: usize) -> Self {
        Self { limit, bytes: 0, elements: 0, instances }
    }

    pub fn used(&self) -> usize {
        self.bytes.min(self.limit)
    }
}

impl wasmtime::ResourceLimiter for MemoryBudget {
    // An error rather than a refusal, after which a guest would abort without saying why.
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add(desired.saturating_sub(current));
        if self.bytes > self.limit {
            let limit = format_args!("memory limit of {}", size(self.limit));
            return Err(
                exceeded(limit, "read less at once, or raise --memory-limit (limits.memory in a Plugin)").into()
            );
        }
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.elements = self.elements.saturating_add(desired.saturating_sub(current));
        if self.elements > TABLE_ELEMENTS {
            return Err(exceeded(format_args!("limit of {TABLE_ELEMENTS} table elements"), "link less code").into());
        }
        Ok(true)
    }

    fn instances(&self) -> usize {
        self.instances
    }

    fn tables(&self) -> usize {
        TABLES
    }

    fn memories(&self) -> usize {
        MEMORIES
    }
}
