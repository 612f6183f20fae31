//! One turn of one subject: look it up, decide, execute, and say when it should run again.

use std::{
    collections::HashSet,
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use futures::FutureExt;
use tracing::{Instrument, debug, error, info, warn};

use super::{
    Daemon,
    metrics::Measured,
    outside::LiveOutside,
    queue::{Cause, Next},
    rate_limiter::RateLimiter,
    results::LastResult,
    scheduler::{ControllerId, Reconcile, Request, Serving},
};
use crate::{
    cluster::{EventMemory, LiveWorld, publish},
    engine::{Decision, Read, decide},
    execute::{Action, Change, Executed, Memory, execute},
    fixture::Recorder,
    model::{
        Event, Fault, Outcome, Reason, Severity,
        json::fingerprint,
        text::{cut, one_line},
    },
    sandbox::{Level, Line, Usage},
};

const MAX_LOGGED_BYTES: usize = 4096;

/// What the daemon keeps about a subject between its turns.
#[derive(Default)]
pub struct SubjectState {
    memory: Memory,
    events: EventMemory,
    limiter: RateLimiter,
    /// The last verdict that was logged, so that a retry does not repeat it.
    logged: Option<u64>,
    /// Tells of a subject that never settles, for as long as that lasts.
    restless: Option<Event>,
}

/// What a turn did.
struct Done {
    executed: Executed,
    reads: HashSet<Read>,
    wake_after: Option<Duration>,
    usage: Option<Usage>,
}

pub async fn work(daemon: Arc<Daemon>, turn: Reconcile) {
    let Reconcile { job, cause, mut notes, run, serving } = turn;
    let (plugin, controller) = (&*job.role.plugin, &job.role.controller);
    let span = tracing::error_span!("reconcile", plugin, controller, subject = one_line(&job.key.to_string()));
    async {
        // A bug in the host must not leave the subject taken for ever.
        let turn = AssertUnwindSafe(reconcile(&daemon, &job, serving, &mut notes)).catch_unwind().await;
        let mut measured = Measured { run, panicked: turn.is_err(), ..Measured::default() };
        let turn = turn.unwrap_or_else(|_| Err(Reason::Unavailable.because("the host has a bug; please report it")));
        let failed = |fault| Done {
            executed: Executed { verdict: Err(fault), changes: Vec::new(), events: Vec::new(), resume_at: None },
            reads: HashSet::new(),
            wake_after: None,
            usage: None,
        };
        let done = turn.unwrap_or_else(|fault| Some(failed(fault)));
        if let Some(Done { executed, wake_after, usage, .. }) = &done {
            measured = Measured { executed: Some(executed), wakes: wake_after.is_some(), usage: *usage, ..measured };
        }
        daemon.metrics.record(&job.role, &measured);
        match done {
            Some(done) => finish(&daemon, job.clone(), cause, notes, done),
            None => daemon.scheduler.finish(
                job.clone(),
                None,
                &HashSet::new(),
                &Next { echoes: HashSet::new(), on_echo: Instant::now(), timer: None, rest_until: None },
            ),
        }
    }
    .instrument(span)
    .await;
}

/// `None` means that there is nothing to do: the subject or the controller has gone, or the host is stopping.
async fn reconcile(
    daemon: &Arc<Daemon>,
    job: &Request,
    serving: Option<Arc<Serving>>,
    notes: &mut SubjectState,
) -> Result<Option<Done>, Fault> {
    let Some(serving) = serving else { return Ok(None) };
    let outside = Arc::new(LiveOutside::new(serving.clone()));
    // A call that has acted outside is seen through, or the next leader could repeat what is still under way.
    let abandoned = async {
        daemon.stopping().await;
        !outside.has_acted()
    };
    let decided = tokio::select! {
        decided = consult(daemon, job, &serving, outside.clone()) => decided?,
        true = abandoned => None,
    };
    let Some(mut decision) = decided else { return Ok(None) };
    decision.log.iter().for_each(log_guest);
    decision.events.extend(notes.restless.clone());
    let mut executed = execute(&*serving.feeds, &decision, &mut notes.memory).await;
    executed.changes.splice(..0, outside.take_changes());
    publish(serving.feeds.client(), &decision, &executed, &mut notes.events).await;
    Ok(Some(Done { executed, reads: decision.reads, wake_after: decision.wake_after, usage: decision.usage }))
}

async fn consult(
    daemon: &Daemon,
    job: &Request,
    serving: &Serving,
    outside: Arc<LiveOutside>,
) -> Result<Option<Decision>, Fault> {
    let mut controllers = serving.plugin.manifest.controllers.iter().enumerate();
    let Some((controller, declared)) =
        controllers.find(|(_, controller)| ControllerId::of(&job.role.plugin, controller) == *job.role)
    else {
        return Ok(None);
    };
    let Some(target) = serving.feeds.target(&declared.subjects.kind, &job.key).await? else { return Ok(None) };
    let (scheduler, reader) = (daemon.scheduler.clone(), job.clone());
    let world = Arc::new(LiveWorld {
        feeds: serving.feeds.clone(),
        on_read: move |read: &Read| scheduler.track(&reader, read),
    });
    let Some(mut case) = serving.feeds.case(&serving.plugin, controller, target, world, outside).await? else {
        return Ok(None);
    };
    let recording = daemon.flight_recorder.as_ref().map(|flight| (flight, Recorder::attach(&mut case)));
    let decision =
        daemon.sandbox.aside(decide(case)).await.map_err(|error| Reason::Unavailable.because(format!("{error:#}")))?;
    if let Some(((flight, recorder), decision)) = recording.zip(decision.as_ref()) {
        flight.consider(&daemon.sandbox, &serving.plugin, decision, &recorder);
    }
    Ok(decision)
}

fn finish(daemon: &Daemon, job: Request, cause: Cause, mut notes: SubjectState, done: Done) {
    let Done { executed: Executed { verdict, changes, resume_at, .. }, reads, wake_after, .. } = done;
    for change in &changes {
        let line = one_line(&change.to_string());
        if matches!(change.action, Action::Reported | Action::Marked) { debug!("{line}") } else { info!("{line}") }
    }
    log_verdict(&verdict, &mut notes.logged);

    let delays = notes.limiter.after(cause, &verdict, !changes.is_empty(), wake_after);
    let warn_of = |change: &Change| {
        let note = format!(
            "slowed down, because every call has {change} again: plan the same from the same input, with no time or random value"
        );
        warn!("{}", one_line(&note));
        Event { severity: Severity::Warning, reason: "NeverSettles".into(), note }
    };
    notes.restless =
        if notes.limiter.is_restless() { notes.restless.take().or_else(|| changes.first().map(warn_of)) } else { None };

    let now = Instant::now();
    let timer = delays.timer.map(|delay| now + delay).into_iter().chain(resume_at.filter(|_| verdict.is_err())).min();
    let next = Next {
        echoes: changes.iter().map(|change| change.stamp).collect(),
        on_echo: now + delays.echo,
        timer,
        rest_until: delays.rest.map(|rest| now + rest),
    };
    daemon.scheduler.finish(job, Some((notes, LastResult::of(&verdict))), &reads, &next);
}

fn log_verdict(verdict: &Result<Outcome, Fault>, logged: &mut Option<u64>) {
    let line = match verdict {
        Err(Fault { reason: Reason::Superseded, .. }) => return,
        Err(fault) => fault.message.clone(),
        Ok(Outcome::Done) => "done".to_owned(),
        Ok(Outcome::Waiting(message)) => format!("waiting: {message}"),
        Ok(Outcome::Retry(message)) => format!("retrying: {message}"),
        Ok(Outcome::Stalled(message)) => format!("stalled: {message}"),
    };
    let line = one_line(&cut(&line, MAX_LOGGED_BYTES));
    let repeated = logged.replace(fingerprint(&line)) == Some(fingerprint(&line));
    if repeated || matches!(verdict, Ok(Outcome::Done | Outcome::Waiting(_))) {
        debug!("{line}")
    } else {
        warn!("{line}")
    }
}

fn log_guest(line: &Line) {
    let text = one_line(&line.text);
    match line.level {
        Level::Debug => debug!(target: "plugin", "{text}"),
        Level::Info => info!(target: "plugin", "{text}"),
        Level::Warn => warn!(target: "plugin", "{text}"),
        Level::Error => error!(target: "plugin", "{text}"),
    }
}
