//! Carries a decision out: children in call order, then status, then pruning.

use std::{collections::HashMap, sync::Arc, time::Instant};

use super::{
    Cache, Change,
    children::{self, ChildMemory},
    events::{self, EventMemory},
    status::{self, StatusMemory},
    writer::Writer,
};
use crate::{
    engine::Decision,
    model::{Event, Fault, Object, Outcome, Reason, Severity, status::Report},
};

/// What the host remembers about one subject to spare requests. Losing it changes no result.
#[derive(Default)]
pub struct Memory {
    uid: Box<str>,
    children: HashMap<String, ChildMemory>,
    status: StatusMemory,
    events: EventMemory,
    /// Status goes before pruning. Without this, `Ready` would flap while a deletion is refused.
    prune_fault: Option<Fault>,
}

pub struct Executed {
    /// The plugin's outcome, or why its plan did not take full effect.
    pub verdict: Result<Outcome, Fault>,
    pub changes: Vec<Change>,
    /// When a correction that was held back is due.
    pub resume_at: Option<Instant>,
}

pub async fn execute(cache: &Cache, decision: &Decision, memory: &mut Memory) -> Executed {
    if memory.uid != decision.subject.uid {
        *memory = Memory { uid: decision.subject.uid.clone(), ..Memory::default() };
    }
    let writer = Writer::new(cache, &decision.owner.manager);
    let mut run = Run { writer, decision, subject: decision.subject.clone(), report: decision.report.clone(), memory };
    if let Err(fault) = run.write().await {
        run.fail(&fault);
    }
    let Run { writer, report, .. } = run;

    if !report.verdict.as_ref().is_err_and(|fault| fault.reason == Reason::Superseded) {
        let events: Vec<Event> = decision.events.iter().cloned().chain(verdict_event(&report)).collect();
        let stale = report.conventional && writer.changes.is_empty();
        events::publish(&cache.client, decision, &events, stale, &mut memory.events).await;
    }
    let resume_at = memory.children.values().filter_map(ChildMemory::held_until).min();
    Executed { verdict: report.verdict, changes: writer.changes, resume_at }
}

struct Run<'a, 'm> {
    writer: Writer<'a>,
    decision: &'a Decision,
    /// The newest known version.
    subject: Arc<Object>,
    report: Report,
    memory: &'m mut Memory,
}

impl Run<'_, '_> {
    async fn write(&mut self) -> Result<(), Fault> {
        let refused = self.ensure_children().await?;
        if let Some(fault) = &refused {
            self.fail(fault);
            return self.write_status().await;
        }
        let unwanted = match &self.decision.work.prune {
            Ok(unwanted) => unwanted,
            Err(fault) => {
                self.fail(fault);
                return self.write_status().await;
            }
        };
        if let Some(fault) = self.memory.prune_fault.take().filter(|_| !unwanted.is_empty()) {
            self.fail(&fault);
        }
        self.write_status().await?;
        // A newer spec may want these children again.
        if unwanted.is_empty()
            || self.subject.generation != self.decision.subject.generation
            || self.subject.terminating
        {
            return Ok(());
        }

        let mut faults = Vec::new();
        for (target, child) in unwanted {
            let deleted = self.writer.delete(target, child).await;
            faults.extend(deleted.err().map(|failure| failure.fault(format_args!("delete {}", **target))));
        }
        self.memory.prune_fault = Fault::combine(&faults);
        self.report.verdict = self.decision.report.verdict.clone();
        if let Some(fault) = self.memory.prune_fault.clone() {
            self.fail(&fault);
        }
        self.write_status().await
    }

    /// One refusal does not stop the rest. An error means that the subject itself has gone.
    async fn ensure_children(&mut self) -> Result<Option<Fault>, Fault> {
        let mut earlier = std::mem::take(&mut self.memory.children);
        let mut faults = Vec::new();
        for child in &self.decision.work.children {
            let identity = child.target.identity();
            let mut memory = earlier.remove(&identity).unwrap_or_default();
            let ensured = children::ensure(&mut self.writer, self.decision, child, &mut memory).await;
            self.memory.children.insert(identity, memory);
            match ensured {
                Err(fault) if fault.reason == Reason::Superseded => return Err(fault),
                ensured => faults.extend(ensured.err()),
            }
        }
        Ok(Fault::combine(&faults))
    }

    /// If the server refuses the plugin's status, the conditions still get through to say so.
    async fn write_status(&mut self) -> Result<(), Fault> {
        let written = self.write_report().await;
        if let Err(fault) = &written
            && fault.reason == Reason::Rejected
        {
            self.fail(fault);
            self.report.status = None;
            self.write_report().await?;
        }
        written
    }

    async fn write_report(&mut self) -> Result<(), Fault> {
        status::write(&mut self.writer, self.decision, &mut self.subject, &self.report, &mut self.memory.status).await
    }

    fn fail(&mut self, fault: &Fault) {
        self.report.verdict = Err(self.decision.secrets.redact_fault(fault));
    }
}

/// Trouble always gets an Event. Waiting does only where no condition tells of it.
fn verdict_event(report: &Report) -> Option<Event> {
    let severity = match &report.verdict {
        Ok(Outcome::Done) => return None,
        Ok(Outcome::Waiting(_)) | Err(Fault { reason: Reason::Terminating, .. }) if report.conventional => return None,
        Ok(Outcome::Waiting(_)) => Severity::Normal,
        _ => Severity::Warning,
    };
    let (reason, note) = report.summary();
    Some(Event { severity, reason, note: note.to_owned() })
}
