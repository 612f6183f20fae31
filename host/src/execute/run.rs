//! Carries a decision out: children and amendments in call order, then status, then all that takes away.

use std::{collections::HashMap, time::Instant};

use super::{
    amendments,
    checkpoint::{Checkpoint, WriteOptions},
    children,
    drift::Applied,
    finalizers,
    in_flight::WritesInFlight,
    status::{self, StatusMemory},
    writer::{ATTEMPTS, Change, Writer},
};
use crate::{
    client::Api,
    engine::{Cleanup, Decision, Finalizer, Pause, Put},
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
    /// How many reconciles in a row a change of the subject has ended early.
    superseded: usize,
    /// Status goes before cleanup. Without this, `Ready` would flap while a deletion is refused.
    cleanup_fault: Option<Fault>,
}

impl Memory {
    /// The fields of the last status that the installed CRD had no place for.
    pub(crate) fn unstored_status(&self) -> &[String] {
        &self.status.unstored
    }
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

pub(crate) async fn carry_out(
    api: &dyn Api,
    decision: &Decision,
    memory: &mut Memory,
    options: WriteOptions,
) -> Executed {
    if memory.uid != decision.subject.uid {
        *memory = Memory { uid: decision.subject.uid.clone(), ..Memory::default() };
    }
    memory.in_flight.forget_old();
    let mut writer = Writer::new(api, &decision.owner);
    // Or steady edits would keep the end of a long plan from ever being written.
    writer.ignores_edits = memory.superseded >= ATTEMPTS;
    let checkpoint = Checkpoint::new(api, decision, options, writer.ignores_edits);
    let mut executor = Executor { writer, checkpoint, decision, report: decision.report.clone(), memory };
    if let Err(fault) = executor.write().await {
        executor.fail(&fault);
    }
    executor.memory.superseded = if executor.is_superseded() { executor.memory.superseded + 1 } else { 0 };
    let mut events: Vec<Event> = executor.transition().into_iter().collect();
    if !executor.is_superseded() {
        events.extend(decision.events.iter().cloned().chain(verdict_event(&executor.report)));
    }
    let in_flight_until = executor.memory.in_flight.open_until().filter(|_| decision.work.finalizer == Finalizer::Lift);
    let resume_at =
        executor.memory.applied.iter().filter_map(|(_, applied)| applied.held_until()).chain(in_flight_until).min();
    Executed { verdict: executor.report.verdict, changes: executor.writer.changes, events, resume_at }
}

struct Executor<'a> {
    writer: Writer<'a>,
    checkpoint: Checkpoint<'a>,
    decision: &'a Decision,
    report: Report,
    memory: &'a mut Memory,
}

impl Executor<'_> {
    async fn write(&mut self) -> Result<(), Fault> {
        if let Some(pause) = self.decision.pause {
            return self.write_pause(pause).await;
        }
        let work = &self.decision.work;
        let cleanup = match self.put_all().await.and(work.cleanup.as_ref().map_err(Fault::clone)) {
            Ok(cleanup) => cleanup,
            Err(fault) if fault.reason == Reason::Superseded && self.checkpoint.finalize_needs_status() => {
                self.fail(&Reason::Terminating.because("the subject was deleted before its plan was written"));
                return self.write_status().await.and(Err(fault));
            }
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

    /// The finalizer is there for as long as the condition is.
    async fn write_pause(&mut self, pause: Pause) -> Result<(), Fault> {
        if pause == Pause::Paused {
            finalizers::hold_paused(&mut self.writer, self.decision).await?;
        }
        self.write_status().await?;
        if pause == Pause::Resumed {
            finalizers::lift_paused(&mut self.writer, self.decision).await?;
        }
        Ok(())
    }

    /// One refusal does not stop the rest.
    async fn put_all(&mut self) -> Result<(), Fault> {
        if self.decision.work.finalizer == Finalizer::Add {
            self.checkpoint.check_before_status()?;
            finalizers::add(&mut self.writer, self.decision, &self.decision.owner.holder).await?;
        }
        // Status goes before the finalizer, so a release that is cut short must still have the annotation.
        if self.decision.report.occasion != Occasion::Deletion {
            finalizers::restore_journal(&mut self.writer, self.decision).await?;
        }
        let mut earlier: HashMap<_, _> = self.memory.applied.drain(..).collect();
        self.memory.applied = Vec::with_capacity(self.decision.work.puts.len());
        let mut faults = Vec::new();
        for put in &self.decision.work.puts {
            let identity = Box::from(put.identity().as_str());
            let mut applied = earlier.remove(&identity).unwrap_or_default();
            let result = self.put(put, &mut applied).await;
            self.memory.applied.push((identity, applied));
            match result {
                Ok(refusal) => faults.extend(refusal),
                Err(stop) => {
                    // The next reconcile most likely plans the rest again.
                    self.memory.applied.extend(earlier);
                    return Err(stop);
                }
            }
        }
        Fault::combine(&faults).map_or(Ok(()), Err)
    }

    /// Returns the server's refusal, if any. An error ends the plan.
    async fn put(&mut self, put: &Put, applied: &mut Applied) -> Result<Option<Fault>, Fault> {
        let Self { writer, checkpoint, decision, memory, .. } = self;
        checkpoint.check_before_write(writer.newest(&decision.subject))?;
        let written = match put {
            Put::Child(child) => children::ensure(writer, decision, child, applied).await,
            Put::Amendment(amendment) => amendments::amend(writer, &decision.owner, amendment, applied).await,
        };
        if matches!(put, Put::Amendment(amendment) if amendment.live.uid == decision.subject.uid) {
            checkpoint.confirm(writer.newest(&decision.subject));
        }
        match written {
            Err(fault) if fault.reason == Reason::Superseded => Err(fault),
            Err(fault) if fault.reason == Reason::Unavailable && put.outlives(&decision.subject) => {
                memory.in_flight.add(put.target(), writer.api.timeout());
                Ok(Some(fault))
            }
            written => Ok(written.err()),
        }
    }

    async fn clean_up(&mut self, cleanup: &[Cleanup]) -> Result<(), Fault> {
        let mut faults = Vec::new();
        for step in cleanup {
            self.checkpoint.check_before_write(self.writer.newest(&self.decision.subject))?;
            faults.extend(match step {
                Cleanup::Withdraw(withdrawal) => amendments::withdraw(&mut self.writer, withdrawal).await.err(),
                Cleanup::Delete { target, live, grace_seconds } => {
                    let deleted = self.writer.delete(target, live, *grace_seconds).await;
                    if live.uid == self.decision.subject.uid {
                        self.checkpoint.removed_subject();
                    }
                    deleted.err().map(|error| error.fault(format_args!("delete {}", **target)))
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
        self.checkpoint.check_before_status()?;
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
        let state = self.report.phase.clone()?;
        let subject = &self.decision.subject;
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
