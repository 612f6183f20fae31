//! Counts what one call takes, and ends it at a limit with a message that names the limit.

use async_trait::async_trait;

use super::{
    footprint::Footprint,
    limits::{EFFECTS, JSON_DEPTH, MEMORIES, PLAN_BYTES, PLAN_OBJECTS, PLAN_VALUES, TABLE_ELEMENTS, TABLES},
};
use crate::model::{Fault, Reason, json, text::size};

pub fn exceeded(limit: impl std::fmt::Display, advice: &str) -> Fault {
    Reason::LimitExceeded.because(format!("the plugin exceeded its {limit}: {advice}"))
}

/// What a guest has handed to the host.
#[derive(Default)]
pub struct PlanBudget {
    bytes: usize,
    values: usize,
    /// At most this many of the values are JSON objects.
    maps: usize,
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
        self.maps += text.bytes().filter(|byte| *byte == b'{').count().min(extent.values);
        within(self.values, PLAN_VALUES, || format!("plan size limit of {PLAN_VALUES} JSON values"))
    }

    /// About what it all takes once it is parsed, with the copies that are made to check and to write it.
    pub fn weight(&self) -> usize {
        4 * self.bytes + 256 * self.values + 1280 * self.maps
    }
}

fn within(used: usize, limit: usize, name: impl FnOnce() -> String) -> Result<(), Fault> {
    if used > limit { Err(exceeded(name(), "split the work between more subjects")) } else { Ok(()) }
}

/// A guest's memories and tables, each summed: wasmtime's own limit is for one at a time.
pub struct MemoryBudget {
    pub footprint: Footprint,
    limit: usize,
    elements: usize,
    instances: usize,
}

impl MemoryBudget {
    pub fn new(footprint: Footprint, limit: usize, instances: usize) -> Self {
        Self { footprint, limit, elements: 0, instances }
    }
}

#[async_trait]
impl wasmtime::ResourceLimiterAsync for MemoryBudget {
    // An error rather than a refusal, after which a guest would abort without saying why.
    async fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let bytes = self.footprint.linear.saturating_add(desired.saturating_sub(current));
        self.footprint.linear = bytes.min(self.limit);
        if bytes > self.limit {
            let limit = format_args!("memory limit of {}", size(self.limit));
            return Err(
                exceeded(limit, "read less at once, or raise --memory-limit (limits.memory in a Plugin)").into()
            );
        }
        self.footprint.pay().await?;
        Ok(true)
    }

    async fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let more = desired.saturating_sub(current);
        self.elements = self.elements.saturating_add(more);
        if self.elements > TABLE_ELEMENTS {
            return Err(exceeded(format_args!("limit of {TABLE_ELEMENTS} table elements"), "link less code").into());
        }
        self.footprint.instance += more * size_of::<usize>();
        self.footprint.pay().await?;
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
