//! Calls a plugin for one subject and checks its plan whole.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use super::{
    Child, Outside, Permitted, Read, World,
    gate::Verb,
    reads::{Reader, Seen},
};
use crate::{
    model::{
        Condition, Controller, Event, Fault, Object, Outcome, Owner, Plan, Reason, Reference, Secrets, Target,
        json::drop_nulls,
        marks,
        status::Report,
        text::{cut, is_qualified_name, is_reason},
    },
    sandbox::{Line, Plugin, Ran},
};

/// One controller, one subject, and what they can see.
pub struct Case {
    pub plugin: Arc<Plugin>,
    /// An index into the manifest's controllers.
    pub controller: usize,
    pub owner: Owner,
    pub subject: Arc<Object>,
    pub world: Arc<dyn World>,
    pub outside: Arc<dyn Outside>,
}

/// What should happen. Its messages, Events and log hold no value of a Secret that the call met.
pub struct Decision {
    pub owner: Owner,
    pub target: Permitted<Target>,
    pub subject: Arc<Object>,
    pub report: Report,
    pub work: Work,
    pub events: Vec<Event>,
    pub wake_after: Option<Duration>,
    pub reads: HashSet<Read>,
    pub log: Vec<Line>,
    /// For messages that arise while the decision is carried out.
    pub secrets: Secrets,
}

/// The writes to objects other than the subject.
pub struct Work {
    /// In call order.
    pub children: Vec<Child>,
    /// The children that a whole plan left out. An error means that some kind could not be searched.
    pub prune: Result<Vec<Doomed>, Fault>,
}

/// An object to delete, as it was read.
pub type Doomed = (Permitted<Target>, Arc<Object>);

impl Default for Work {
    fn default() -> Self {
        Self { children: Vec::new(), prune: Ok(Vec::new()) }
    }
}

impl Case {
    pub fn controller(&self) -> &Controller {
        &self.plugin.manifest.controllers[self.controller]
    }
}

/// `None` means that nothing is to be done: nothing is created under a subject that is being deleted.
pub async fn decide(case: Case) -> Option<Decision> {
    if case.subject.terminating {
        return None;
    }
    let reader = Arc::new(Reader::new(case));
    let case = &reader.case;
    let Ran { outcome, mut plan, log } = case.plugin.reconcile(&case.controller().name, reader.clone()).await;
    for (child, _) in plan.children.iter().filter(|(child, _)| child.get("kind").is_some_and(|kind| kind == "Secret")) {
        reader.note_planned_secret(child);
    }

    let conventional = case.plugin.manifest.keeps_status(case.controller());
    let checked = async {
        let outcome = outcome?;
        check_report(&mut plan, &case.owner.subject, conventional)?;
        Ok((check_work(&reader, &mut plan, &outcome).await?, outcome))
    };
    let (verdict, work) = match checked.await {
        Ok((work, outcome)) => (Ok(outcome), work),
        Err(fault) => {
            plan = Plan::default();
            (Err(fault), Work::default())
        }
    };

    let Seen { reads, secrets } = reader.take_seen();
    let clean = |text: &str| secrets.redact(text);
    let conditions =
        plan.conditions.into_iter().map(|condition| Condition { message: clean(&condition.message), ..condition });
    Some(Decision {
        owner: case.owner.clone(),
        target: reader.gate().subject(),
        subject: case.subject.clone(),
        report: Report {
            verdict: verdict.map(|outcome| outcome.map_message(clean)).map_err(|fault| secrets.redact_fault(&fault)),
            status: plan.status,
            conditions: conditions.collect(),
            conventional,
            generation: case.subject.generation,
        },
        work,
        events: plan.events.into_iter().map(|event| Event { note: clean(&event.note), ..event }).collect(),
        wake_after: plan.wake_after,
        reads,
        log: log.into_iter().map(|line| Line { text: clean(&line.text), ..line }).collect(),
        secrets,
    })
}

fn check_report(plan: &mut Plan, subject: &Target, conventional: bool) -> Result<(), Fault> {
    let invalid = |message: String| Err(Reason::InvalidPlan.because(message));
    if (plan.status.is_some() || !plan.conditions.is_empty()) && !subject.resource.has_status {
        return invalid(format!("{} has no status subresource: report with an Event instead", subject.kind()));
    }
    if let Some(status) = &mut plan.status {
        drop_nulls(status);
        if status.contains_key("conditions") {
            return invalid("the plugin passed conditions to set-status: use set-condition for each".into());
        }
        if conventional && status.contains_key("observedGeneration") {
            return invalid("the plugin passed observedGeneration to set-status: leave it to the host".into());
        }
    }
    if let Some(condition) = plan.conditions.iter().find(|condition| !is_qualified_name(&condition.name)) {
        return invalid(format!("{:?} cannot name a condition: use one word in CamelCase", cut(&condition.name, 100)));
    }
    let reasons =
        plan.conditions.iter().map(|condition| &condition.reason).chain(plan.events.iter().map(|event| &event.reason));
    match reasons.into_iter().find(|reason| !is_reason(reason)) {
        Some(reason) => invalid(format!("{:?} cannot be a reason: use one word in CamelCase", cut(reason, 100))),
        None => Ok(()),
    }
}

async fn check_work(reader: &Reader, plan: &mut Plan, outcome: &Outcome) -> Result<Work, Fault> {
    let (case, gate) = (&reader.case, reader.gate());
    let mut children: Vec<Child> = Vec::new();
    let mut wanted = HashSet::new();
    let mut labelled = HashMap::new();
    for (body, options) in std::mem::take(&mut plan.children) {
        let mut child = Child::check(&gate, &case.owner, &case.subject, body, options).await?;
        if !wanted.insert(child.target.identity()) {
            return Err(Reason::InvalidPlan.because(format!("{} is planned twice: ensure it once", *child.target)));
        }
        let kind = child.target.kind();
        if !labelled.contains_key(kind) {
            labelled.insert(kind.clone(), reader.labelled(kind).await?);
        }
        child.live = labelled.get(kind).and_then(|objects| {
            let index = objects.binary_search_by(|object| object.key.cmp(&child.target.key)).ok()?;
            objects.get(index).cloned()
        });
        children.push(child);
    }
    for kept in &plan.kept {
        wanted.insert(gate.object(Verb::Own, kept).await?.identity());
    }
    let prune = if *outcome == Outcome::Done { unwanted(reader, wanted).await } else { Ok(Vec::new()) };
    Ok(Work { children, prune })
}

/// The proven children that are not in `spared` and did not ask to outlive the plan.
async fn unwanted(reader: &Reader, mut spared: HashSet<String>) -> Result<Vec<Doomed>, Fault> {
    let (case, gate) = (&reader.case, reader.gate());
    let mut unwanted = Vec::new();
    for kind in case.controller().owns.iter().map(|grant| &grant.kind) {
        if gate.served(Verb::Own, kind).await?.is_none() {
            continue;
        }
        for object in reader.labelled(kind).await? {
            if !case.owner.owns(&object) || object.terminating {
                continue;
            }
            let target = gate.object(Verb::Own, &Reference { kind: kind.clone(), key: object.key.clone() }).await?;
            if !spared.insert(target.identity()) {
                continue;
            }
            let metadata = object.metadata();
            let taken_over = metadata.controller().is_some_and(|controller| !case.owner.is_subject(controller));
            if !taken_over && !metadata.annotations.contains_key(marks::PRUNE) {
                unwanted.push((target, object));
            }
        }
    }
    Ok(unwanted)
}
