//! Works out a subject's next status from its stored one and what a call reported.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Blame, Condition, Fault, Kind, Object, Outcome, journal,
    json::{Members, merge_patch},
    managers::StatusFields,
    text::cut,
};

const MAX_MESSAGE_BYTES: usize = 4096;
const RECONCILING: &str = "Reconciling";
const STALLED: &str = "Stalled";
pub(crate) const PAUSED: &str = "Paused";
/// The reasons of the host's `Paused`, which tell it from a plugin's condition of that name.
pub(crate) const RECONCILE_PAUSED: &str = "ReconcilePaused";
pub(crate) const DELETION_PAUSED: &str = "DeletionPaused";

/// What a call says about its subject.
#[derive(Clone, Debug)]
pub struct Report {
    /// The plugin's outcome, or the fault that kept its plan from taking full effect.
    pub verdict: Result<Outcome, Fault>,
    pub occasion: Occasion,
    pub status: Option<Members>,
    /// The state that the subject is in, if its controller has any.
    pub phase: Option<String>,
    pub conditions: Vec<Condition>,
    /// Whether the host keeps `observedGeneration`, `Ready`, `Reconciling` and `Stalled`.
    pub conventional: bool,
    /// The generation that the call saw.
    pub generation: Option<i64>,
}

/// Why a subject is reconciled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// It gets no call: its finalizer must be stored first, or it is being paused or resumed.
    Hold,
    Reconcile,
    Deletion,
    /// It no longer matches the controller's `for`.
    Release,
}

/// The parts of a subject's status that a controller wrote.
pub fn held(subject: &Object, manager: &str, conventional: bool) -> StatusFields {
    // The server records no updates of an object that has no managers, as one applied with no spec has not.
    if conventional && subject.managers.is_empty() {
        let status = subject.status();
        let conditions = status.get("conditions").and_then(Value::as_array).into_iter().flatten();
        let conditions = conditions.filter_map(|condition| condition["type"].as_str().map(str::to_owned)).collect();
        return StatusFields { conditions, keys: status.keys().cloned().collect() };
    }
    let mut held = StatusFields::default();
    for fields in
        subject.managers.iter().filter(|entry| &*entry.name == manager).filter_map(|entry| entry.status.as_deref())
    {
        held.keys.extend_from_slice(&fields.keys);
        held.conditions.extend_from_slice(&fields.conditions);
    }
    held
}

/// The subject as its plugin is given it: without the journals' copies, and with no status until one has been written.
pub(crate) fn as_given(subject: &Arc<Object>, kind: &Kind) -> Arc<Object> {
    if !subject.json().contains(journal::COPIES) && !subject.json().contains(r#""observedGeneration":-1"#) {
        return subject.clone();
    }
    let is_unwritten = subject.managers.iter().all(|manager| manager.status.is_none())
        && subject.status().get("observedGeneration").is_some_and(|observed| observed == -1);
    let hidden = if is_unwritten { Value::Null } else { json!({journal::COPIES: null}) };
    let edited = subject.edited(kind, |subject| {
        if subject["status"].is_object() {
            merge_patch(subject, &json!({"status": hidden}));
        }
    });
    edited.map_or_else(|_| subject.clone(), Arc::new)
}

impl Report {
    /// The status that `subject` should have. What managers other than `manager` wrote stays.
    pub fn next_status(&self, subject: &Object, manager: &str, now: &str) -> Members {
        let mut status = subject.status();
        let written = held(subject, manager, self.conventional);
        let (done, nothing) = (self.verdict == Ok(Outcome::Done), Members::new());
        let released = done && self.occasion == Occasion::Release;
        if let Some(planned) = if released { Some(&nothing) } else { self.status.as_ref() } {
            for key in written.keys.iter().filter(|key| *key != "conditions" && *key != journal::COPIES) {
                status.remove(key);
            }
            status.extend(planned.clone());
        }
        if let Some(phase) = self.phase.as_deref().filter(|_| self.conventional && !released) {
            status.insert("phase".into(), phase.into());
        }
        if let Some(generation) = self.generation.filter(|_| self.speaks_for_host()) {
            status.insert("observedGeneration".into(), generation.into());
        }

        let stored = status.get("conditions").and_then(Value::as_array).cloned().unwrap_or_default();
        let wanted = if released { Vec::new() } else { self.wanted_conditions() };
        let whole = released || (done && self.occasion == Occasion::Reconcile);
        let is_withdrawn = |name: &str| {
            let ours = || written.conditions.iter().any(|added| added == name);
            (self.speaks_for_host() && [RECONCILING, STALLED].contains(&name)) || (whole && ours())
        };
        let mut conditions = stored.clone();
        conditions.retain(|stored| {
            let name = stored["type"].as_str().unwrap_or_default();
            let is_pause =
                name == PAUSED && [RECONCILE_PAUSED, DELETION_PAUSED].iter().any(|it| stored["reason"] == *it);
            wanted.iter().any(|condition| condition.name == name)
                || !(is_withdrawn(name) || is_pause && self.conventional)
        });
        wanted.iter().for_each(|condition| self.set(&mut conditions, condition, now));
        if conditions != stored {
            status.insert("conditions".into(), conditions.into());
        }
        status
    }

    /// The reason and the message that sum the verdict up.
    pub fn summary(&self) -> (String, &str) {
        match &self.verdict {
            Ok(Outcome::Done) => ("Reconciled".into(), "Up to date"),
            Ok(Outcome::Waiting(message)) => ("Waiting".into(), message),
            Ok(Outcome::Retry(message)) => ("Retrying".into(), message),
            Ok(Outcome::Stalled(message)) => (STALLED.into(), message),
            Err(fault) => (fault.reason.to_string(), &fault.message),
        }
    }

    /// Only a finished reconcile makes a subject ready. On other occasions the host reports just trouble.
    fn speaks_for_host(&self) -> bool {
        self.conventional && (self.occasion == Occasion::Reconcile || self.verdict != Ok(Outcome::Done))
    }

    fn wanted_conditions(&self) -> Vec<Condition> {
        let mut wanted = self.conditions.clone();
        if !self.speaks_for_host() {
            return wanted;
        }
        let (reason, message) = self.summary();
        let condition = |name: &str, holds| Condition {
            name: name.into(),
            holds: Some(holds),
            reason: reason.clone(),
            message: message.into(),
        };
        let abnormal = match &self.verdict {
            Ok(Outcome::Done) => None,
            Ok(Outcome::Stalled(_)) => Some(STALLED),
            Err(fault) if fault.reason.blame() == Blame::Author => Some(STALLED),
            _ => Some(RECONCILING),
        };
        let host = [Some(condition("Ready", abnormal.is_none())), abnormal.map(|name| condition(name, true))];
        for condition in host.into_iter().flatten() {
            match wanted.iter_mut().find(|own| own.name == condition.name) {
                // The plugin spoke before its plan failed, so its word no longer stands.
                Some(own) if self.verdict.is_err() => *own = condition,
                Some(_) => {}
                None => wanted.push(condition),
            }
        }
        wanted
    }

    fn set(&self, conditions: &mut Vec<Value>, condition: &Condition, now: &str) {
        let holds = condition.holds.map_or("Unknown", |holds| if holds { "True" } else { "False" });
        let mut next = json!({
            "type": condition.name,
            "status": holds,
            "reason": condition.reason,
            "message": cut(&condition.message, MAX_MESSAGE_BYTES),
            "lastTransitionTime": now,
        });
        // The conditions of other kinds may have no such field.
        if let Some(generation) = self.generation.filter(|_| self.conventional) {
            next["observedGeneration"] = generation.into();
        }
        match conditions.iter_mut().find(|stored| stored["type"] == condition.name) {
            Some(stored) => {
                if stored["status"] == holds && stored["lastTransitionTime"].is_string() {
                    next["lastTransitionTime"] = stored["lastTransitionTime"].take();
                }
                *stored = next;
            }
            None => conditions.push(next),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Reason;

    fn report(verdict: Result<Outcome, Fault>) -> Report {
        Report {
            verdict,
            occasion: Occasion::Reconcile,
            phase: None,
            status: None,
            conditions: vec![],
            conventional: true,
            generation: Some(2),
        }
    }

    fn next(report: &Report, status: &Value, now: &str) -> Value {
        let fields = json!({"f:status": {"f:ours": {}, "f:conditions": {r#"k:{"type":"Ours"}"#: {"f:type": {}}}}});
        let managed = json!([{"manager": "peapod:1", "subresource": "status", "fieldsV1": fields}]);
        let subject = Object::sample(json!({"metadata": {"managedFields": managed}, "status": status}));
        report.next_status(&subject, "peapod:1", now).into()
    }

    fn conditions(status: &Value) -> Vec<String> {
        let all = status["conditions"].as_array().unwrap().iter();
        all.map(|c| format!("{}={}", c["type"].as_str().unwrap(), c["status"].as_str().unwrap())).collect()
    }

    #[test]
    fn each_verdict_leaves_its_own_conditions_whatever_came_before() {
        let cases = [
            (Ok(Outcome::Done), vec!["Ready=True"]),
            (Ok(Outcome::Waiting("w".into())), vec!["Ready=False", "Reconciling=True"]),
            (Ok(Outcome::Retry("r".into())), vec!["Ready=False", "Reconciling=True"]),
            (Ok(Outcome::Stalled("s".into())), vec!["Ready=False", "Stalled=True"]),
            (Err(Reason::Trapped.because("t")), vec!["Ready=False", "Stalled=True"]),
            (Err(Reason::Forbidden.because("f")), vec!["Ready=False", "Reconciling=True"]),
        ];
        for (before, _) in &cases {
            for (verdict, expected) in &cases {
                let status = next(&report(verdict.clone()), &next(&report(before.clone()), &json!({}), "t1"), "t2");
                assert_eq!(&conditions(&status), expected);
                assert_eq!(next(&report(verdict.clone()), &status, "t3"), status, "a second time changes nothing");
            }
        }
    }

    #[test]
    fn only_what_this_controller_wrote_is_withdrawn_and_conditions_only_after_done() {
        let both = json!([{"type": "Ours", "status": "True"}, {"type": "Theirs", "status": "True"}]);
        let stored = json!({"ours": 1, "theirs": 1, "conditions": both});
        let waiting = next(&report(Ok(Outcome::Waiting("w".into()))), &stored, "t");
        assert_eq!((&waiting["ours"], &conditions(&waiting)[0]), (&json!(1), &"Ours=True".to_owned()));

        let done = next(&Report { status: Some(Members::new()), ..report(Ok(Outcome::Done)) }, &stored, "t");
        assert_eq!((&done["ours"], &done["theirs"]), (&Value::Null, &json!(1)));
        assert_eq!(conditions(&done), ["Theirs=True", "Ready=True"]);
    }

    #[test]
    fn the_status_of_an_own_kind_with_no_managers_is_all_the_controllers() {
        let subject = Object::sample(json!({"status": {"old": 1, "conditions": [{"type": "Old", "status": "True"}]}}));
        let status: Value = Report { status: Some(Members::new()), ..report(Ok(Outcome::Done)) }
            .next_status(&subject, "peapod:1", "t")
            .into();
        assert_eq!((&status["old"], conditions(&status)), (&Value::Null, vec!["Ready=True".to_owned()]));
    }

    #[test]
    fn a_plugins_own_ready_stands_unless_its_plan_failed() {
        let ready =
            vec![Condition { name: "Ready".into(), holds: Some(true), reason: "Mine".into(), message: "".into() }];
        let status = |verdict| next(&Report { conditions: ready.clone(), ..report(verdict) }, &json!({}), "t");
        assert_eq!(conditions(&status(Ok(Outcome::Waiting("w".into()))))[0], "Ready=True");
        assert_eq!(conditions(&status(Err(Reason::Rejected.because("r"))))[0], "Ready=False");
    }

    #[test]
    fn another_kinds_status_gets_nothing_that_the_plugin_did_not_set() {
        let report = Report { conventional: false, ..report(Err(Reason::Trapped.because("t"))) };
        assert_eq!(next(&report, &json!({"replicas": 1}), "t"), json!({"replicas": 1}));
    }
}
