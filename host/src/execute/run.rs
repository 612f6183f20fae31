//! Carries a decision out: children and amendments in call order, then status, then all that takes away.

use std::{collections::HashMap, time::Instant};

use super::{
    Change, Server, amendments, children,
    drift::Applied,
    finalizers,
    in_flight::WritesInFlight,
    status::{self, StatusMemory},
    writer::{ATTEMPTS, Writer},
};
use crate::{
    engine::{Cleanup, Decision, Finalizer, Put},
    model::{
        Event, Fault, Outcome, Reason, Severity,
        status::{Occasion, Report},
    },
};

/// What the host remembers about one subject to spare requests, and of writes that may still land.
#[derive(Default)]
pub struct Memory {
    uid: Box<str>,
    /// By identity. A list, since a table for each subject would be mostly empty.
    applied: Vec<(Box<str>, Applied)>,
    status: StatusMemory,
    in_flight: WritesInFlight,
    /// Reconciles in a row.
    superseded: usize,
    /// Status goes before cleanup. Without this, `Ready` would flap while a deletion is refused.
    cleanup_fault: Option<Fault>,
}

pub struct Executed {
    /// The plugin's outcome, or why its plan did not take full effect.
    pub verdict: Result<Outcome, Fault>,
    pub changes: Vec<Change>,
    /// All that this reconcile has to say, whether or not the reconcile before said it too.
    pub events: Vec<Event>,
    /// When a correction or a clean-up that was held back is due.
    pub resume_at: Option<Instant>,
}

pub async fn execute(server: &dyn Server, decision: &Decision, memory: &mut Memory) -> Executed {
    if memory.uid != decision.subject.uid {
        *memory = Memory { uid: decision.subject.uid.clone(), ..Memory::default() };
    }
    memory.in_flight.forget_old();
    let mut run =
        Executor { writer: Writer::new(server, &decision.owner), decision, report: decision.report.clone(), memory };
    run.writer.is_overdue = run.memory.superseded >= ATTEMPTS;
    if let Err(fault) = run.write().await {
        run.fail(&fault);
    }
    run.memory.superseded = if run.is_superseded() { run.memory.superseded + 1 } else { 0 };
    let mut events: Vec<Event> = run.transition().into_iter().collect();
    if !run.is_superseded() {
        events.extend(decision.events.iter().cloned().chain(verdict_event(&run.report)));
    }
    let in_flight_until = run.memory.in_flight.open_until().filter(|_| decision.work.finalizer == Finalizer::Lift);
    let resume_at =
        run.memory.applied.iter().filter_map(|(_, applied)| applied.held_until()).chain(in_flight_until).min();
    Executed { verdict: run.report.verdict, changes: run.writer.changes, events, resume_at }
}

struct Executor<'a> {
    writer: Writer<'a>,
    decision: &'a Decision,
    report: Report,
    memory: &'a mut Memory,
}

impl Executor<'_> {
    async fn write(&mut self) -> Result<(), Fault> {
        let work = &self.decision.work;
        let cleanup = match self.put_all().await.and(work.cleanup.as_ref().map_err(Fault::clone)) {
            Ok(cleanup) => cleanup,
            Err(fault) => {
                self.fail(&fault);
                return self.write_status().await;
            }
        };
        let takes_away = !cleanup.is_empty() || work.finalizer == Finalizer::Lift;
        if let Some(fault) = self.memory.cleanup_fault.take().filter(|_| takes_away) {
            self.fail(&fault);
        }
        self.write_status().await?;
        if !takes_away {
            return Ok(());
        }
        if !cleanup.is_empty() {
            self.writer.confirm_occasion(self.decision).await?;
        }

        self.report.verdict = self.decision.report.verdict.clone();
        if let Err(fault) = self.clean_up(cleanup).await {
            self.fail(&fault);
            self.memory.cleanup_fault = Some(fault).filter(|_| !self.is_superseded());
        } else if self.report.occasion == Occasion::Deletion && work.finalizer == Finalizer::Lift {
            return Ok(());
        }
        self.write_status().await
    }

    /// One refusal does not stop the rest.
    async fn put_all(&mut self) -> Result<(), Fault> {
        let (decision, writer) = (self.decision, &mut self.writer);
        if decision.work.finalizer == Finalizer::Add {
            finalizers::add(writer, decision).await?;
        }
        let mut earlier: HashMap<_, _> = self.memory.applied.drain(..).collect();
        self.memory.applied = Vec::with_capacity(decision.work.puts.len());
        let mut faults = Vec::new();
        for put in &decision.work.puts {
            let identity = Box::from(put.identity().as_str());
            let mut memory = earlier.remove(&identity).unwrap_or_default();
            let written = match put {
                Put::Child(child) => children::ensure(writer, decision, child, &mut memory).await,
                Put::Amendment(amendment) => amendments::amend(writer, &decision.owner, amendment, &mut memory).await,
            };
            self.memory.applied.push((identity, memory));
            if written.as_ref().is_err_and(|fault| fault.reason == Reason::Unavailable)
                && put.outlives(&decision.subject)
            {
                self.memory.in_flight.add(put.target(), writer.deadline());
            }
            match written {
                Err(fault) if fault.reason == Reason::Superseded => return Err(fault),
                written => faults.extend(written.err()),
            }
        }
        Fault::combine(&faults).map_or(Ok(()), Err)
    }

    async fn clean_up(&mut self, cleanup: &[Cleanup]) -> Result<(), Fault> {
        let mut faults = Vec::new();
        for step in cleanup {
            faults.extend(match step {
                Cleanup::Withdraw(withdrawal) => amendments::withdraw(&mut self.writer, withdrawal).await.err(),
                Cleanup::Delete { target, live, grace_seconds } => {
                    let deleted = self.writer.delete(target, live, *grace_seconds).await;
                    deleted.err().map(|failure| failure.fault(format_args!("delete {}", **target)))
                }
            });
        }
        Fault::combine(&faults).map_or(Ok(()), Err)?;
        if self.decision.work.finalizer == Finalizer::Lift {
            self.memory.in_flight.settle(&mut self.writer).await?;
            finalizers::lift(&mut self.writer, self.decision).await?;
        }
        Ok(())
    }

    /// If the server refuses the plugin's status, the conditions still get through to say so.
    async fn write_status(&mut self) -> Result<(), Fault> {
        if self.is_superseded() {
            return Ok(());
        }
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
        status::write(&mut self.writer, self.decision, &self.report, &mut self.memory.status).await
    }

    /// Where status holds the state, the Event follows the write that changed it, so it comes once.
    fn transition(&self) -> Option<Event> {
        let (state, subject) = (self.report.phase.clone()?, &self.decision.subject);
        let note = if self.report.conventional {
            let [before, after] =
                [subject, &self.writer.newest(subject)].map(|subject| subject.status().remove("phase"));
            match before.as_ref().and_then(|phase| phase.as_str()) {
                _ if before == after || after.is_none_or(|after| after != state) => return None,
                Some(before) => format!("Went from {before} to {state}"),
                None => format!("Entered {state}"),
            }
        } else {
            format!("Entered {state}")
        };
        Some(Event { severity: Severity::Normal, reason: state, note })
    }

    fn fail(&mut self, fault: &Fault) {
        self.report.verdict = Err(self.decision.secrets.redact_fault(fault));
    }

    fn is_superseded(&self) -> bool {
        self.report.verdict.as_ref().is_err_and(|fault| fault.reason == Reason::Superseded)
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
