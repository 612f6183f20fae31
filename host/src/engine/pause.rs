//! A subject that its user has paused gets no call, and nothing is written but the news of that.

use super::Case;
use crate::model::{
    Condition, Event, Plan, Severity, marks,
    status::{DELETION_PAUSED, PAUSED, RECONCILE_PAUSED},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    Paused,
    /// It has been deleted meanwhile, and a finalizer holds it.
    DeletionHeld,
    /// Its annotation has gone, and the pause's finalizer is still there.
    Resumed,
}

impl Pause {
    pub fn of(case: &Case) -> Option<Self> {
        let Case { owner, subject, .. } = case;
        let finalizer = owner.pause_finalizer();
        let has_finalizer = subject.json().contains(&finalizer) && subject.metadata().finalizers.contains(&finalizer);
        if !subject.is_paused() {
            return has_finalizer.then_some(Self::Resumed);
        }
        let has_status = subject.managers.iter().any(|manager| *manager.name == owner.manager);
        let is_subject = owner.holds(subject) || case.controller().subjects.matches(subject) || has_status;
        match subject.terminating {
            true if is_subject && (has_finalizer || owner.holds(subject)) => Some(Self::DeletionHeld),
            false if is_subject => Some(Self::Paused),
            _ => None,
        }
    }

    /// Only a kind of the plugin's own can be given a condition. Any kind gets the Event.
    pub(super) fn report(self, plan: &mut Plan, conventional: bool) {
        let (severity, reason, state) = match self {
            Self::Paused => (Severity::Normal, RECONCILE_PAUSED, "Nothing is reconciled"),
            Self::DeletionHeld => (Severity::Warning, DELETION_PAUSED, "A finalizer holds the deletion"),
            Self::Resumed => return,
        };
        let message = format!("{state} until the annotation {} is removed", marks::PAUSED);
        let condition =
            Condition { name: PAUSED.into(), holds: Some(true), reason: reason.into(), message: message.clone() };
        plan.conditions.extend(conventional.then_some(condition));
        plan.events.push(Event { severity, reason: reason.into(), note: message });
    }
}
