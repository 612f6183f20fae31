//! Whether an object has become what its spec asks for.

use serde::Serialize;
use serde_json::Value;

use crate::{Context, Object, Options, Result, built_in::BUILT_IN_GROUPS, hash, host::to_json, stalled, waiting};

/// On a child: the hash of the plan that it was made from.
const REVISION: &str = "sdk.peapod.dev/revision";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Readiness {
    /// For a Job, or a Pod that runs once, this means that it has succeeded.
    Ready,
    Pending(String),
    /// It will not become ready by itself.
    Failed(String),
}

use Readiness::{Failed, Pending, Ready};

impl Object {
    /// Knows Deployments, StatefulSets, DaemonSets, Jobs, Pods and claims, and for other kinds goes by
    /// the conditions `Ready`, `Stalled` and `Reconciling`. A status that lags behind the spec is not
    /// ready, and neither is a custom resource with no status yet. One whose status has none of those
    /// conditions counts as ready, so judge such a kind yourself.
    pub fn readiness(&self) -> Readiness {
        let api_version = self["apiVersion"].as_str().unwrap_or_default();
        let lags = |observed: &Value| {
            observed.as_i64().is_some_and(|observed| Some(observed) < self["metadata"]["generation"].as_i64())
        };
        if self.is_terminating() {
            return Pending("it is being deleted".into());
        }
        if lags(&self["status"]["observedGeneration"])
            || self.condition("Ready").is_some_and(|ready| lags(&ready["observedGeneration"]))
        {
            return unobserved();
        }
        match (api_version, self["kind"].as_str().unwrap_or_default()) {
            ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet")
                if self["status"]["observedGeneration"].is_null() =>
            {
                unobserved()
            }
            ("apps/v1", "Deployment") => self.deployment(),
            ("apps/v1", "StatefulSet") => self.stateful_set(),
            ("apps/v1", "DaemonSet") => rollout(
                self.count("desiredNumberScheduled"),
                self.count("updatedNumberScheduled"),
                self.count("numberAvailable"),
            ),
            ("batch/v1", "Job") => self.job(),
            ("v1", "Pod") => self.pod(),
            ("v1", "PersistentVolumeClaim") if self["status"]["phase"] != "Bound" => {
                Pending("it is not bound yet".into())
            }
            _ => self.by_conditions(api_version),
        }
    }

    fn deployment(&self) -> Readiness {
        if let Some(progress) =
            self.condition("Progressing").filter(|progress| progress["reason"] == "ProgressDeadlineExceeded")
        {
            return Failed(explanation(progress));
        }
        match rollout(self.replicas(), self.count("updatedReplicas"), self.count("availableReplicas")) {
            Ready if self.count("replicas") > self.replicas() => Pending("old Pods are still running".into()),
            readiness => readiness,
        }
    }

    fn stateful_set(&self) -> Readiness {
        let strategy = &self["spec"]["updateStrategy"];
        let held_back = if strategy["type"] == "OnDelete" {
            self.replicas()
        } else {
            strategy["rollingUpdate"]["partition"].as_u64().unwrap_or(0)
        };
        rollout(
            self.replicas(),
            self.count("updatedReplicas").saturating_add(held_back),
            self.count("availableReplicas"),
        )
    }

    fn job(&self) -> Readiness {
        match (self.holding("Complete"), self.holding("Failed")) {
            (Some(_), _) => Ready,
            (_, Some(failed)) => Failed(explanation(failed)),
            _ => Pending("it has not finished".into()),
        }
    }

    fn pod(&self) -> Readiness {
        let runs_once = self["spec"]["restartPolicy"].as_str().is_some_and(|policy| policy != "Always");
        match self["status"]["phase"].as_str() {
            Some("Succeeded") => Ready,
            Some("Failed") => Failed("it has failed".into()),
            _ if runs_once => Pending("it has not finished".into()),
            _ if self.holding("Ready").is_some() => Ready,
            _ => Pending("it is not ready".into()),
        }
    }

    fn by_conditions(&self, api_version: &str) -> Readiness {
        let unready = self.condition("Ready").filter(|ready| ready["status"] != "True");
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        let is_custom = group.contains('.') && !BUILT_IN_GROUPS.contains(&group);
        match (self.holding("Stalled"), unready.or(self.holding("Reconciling"))) {
            (Some(stalled), _) => Failed(explanation(stalled)),
            (_, Some(pending)) => Pending(explanation(pending)),
            _ if self["status"]["readyToUse"] == false => Pending("it is not ready to use".into()),
            _ if is_custom && self["status"].as_object().is_none_or(|status| status.is_empty()) => unobserved(),
            _ => Ready,
        }
    }

    fn holding(&self, name: &str) -> Option<&Value> {
        self.condition(name).filter(|condition| condition["status"] == "True")
    }

    fn replicas(&self) -> u64 {
        self["spec"]["replicas"].as_u64().unwrap_or(1)
    }

    fn count(&self, field: &str) -> u64 {
        self["status"][field].as_u64().unwrap_or(0)
    }
}

fn unobserved() -> Readiness {
    Pending("its controller has not caught up yet".into())
}

fn rollout(wanted: u64, updated: u64, available: u64) -> Readiness {
    match [(available, "available"), (updated, "up to date")].into_iter().find(|(count, _)| *count < wanted) {
        Some((count, state)) => Pending(format!("{count} of {wanted} Pods are {state}")),
        None => Ready,
    }
}

fn explanation(condition: &Value) -> String {
    ["message", "reason", "type"]
        .iter()
        .find_map(|field| condition[field].as_str().filter(|text| !text.is_empty()))
        .unwrap_or_default()
        .into()
}

/// Waiting for children.
impl<Spec, Status> Context<Spec, Status> {
    /// Plans a child, and returns `Ok` once it exists **as now planned** and is [ready](Object::readiness).
    /// Until then it waits, and if the child has failed it stalls.
    ///
    /// Reading a child and asking whether it is ready is not the same: just after an edit, that finds the old one.
    #[track_caller]
    pub fn ensure_ready(&self, child: impl Serialize) -> Result {
        self.ensure_ready_with(child, Options::new())
    }

    /// Like [`ensure_ready`](Self::ensure_ready), with options.
    #[track_caller]
    pub fn ensure_ready_with(&self, child: impl Serialize, options: impl Into<Options>) -> Result {
        let (mut child, options) = (serde_json::from_str::<Value>(&to_json(&child))?, options.into());
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, name) = (text(&child["kind"]), text(&child["metadata"]["name"]));
        // A create-once child never follows the plan, and a Secret must carry no hash of its values.
        let revision = (!options.is_create_once() && kind != "Secret").then(|| hash(&child));
        if let Some(revision) = &revision {
            child = crate::merge(child, &serde_json::json!({"metadata": {"annotations": {REVISION: revision}}}));
        }
        self.ensure_with(&child, options);

        let namespace = child["metadata"]["namespace"].as_str().or(self.subject.namespace());
        let is_it = |live: &Object| live.name() == name && live.namespace().is_none_or(|own| Some(own) == namespace);
        let readiness = match self.host.children(&text(&child["apiVersion"]), &kind).into_iter().find(is_it) {
            None => Pending("it is being created".into()),
            Some(live) if revision.is_some() && live.annotation(REVISION) != revision.as_deref() => {
                Pending("it is being updated".into())
            }
            Some(live) => live.readiness(),
        };
        match readiness {
            Ready => Ok(()),
            Pending(why) => waiting(format!("{kind} {name}: {why}")),
            Failed(why) => stalled(format!("{kind} {name} failed: {why}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{merge, testing::Given};

    fn object(kind: &str, more: Value) -> Value {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        merge(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", "generation": 2}}), &more)
    }

    #[test]
    fn each_kind_is_judged_by_its_own_signs() {
        let holds = |name: &str| json!({"status": {"conditions": [{"type": name, "status": "True"}]}});
        let rolled = |observed, total, updated| json!({"status": {"observedGeneration": observed, "replicas": total, "updatedReplicas": updated, "availableReplicas": 1}});
        let stuck = json!({"status": {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]}});
        let cases = [
            ("apps/v1 Deployment", rolled(2, 1, 1), "Ready"),
            ("apps/v1 Deployment", rolled(1, 1, 1), "Pending"),
            ("apps/v1 Deployment", rolled(2, 2, 1), "Pending"),
            ("apps/v1 Deployment", json!({"spec": {"replicas": 0}}), "Pending"),
            ("apps/v1 Deployment", merge(rolled(2, 2, 1), &stuck), "Failed"),
            ("apps/v1 Deployment", merge(rolled(1, 2, 1), &stuck), "Pending"),
            ("apps/v1 StatefulSet", rolled(2, 1, 0), "Pending"),
            (
                "apps/v1 StatefulSet",
                merge(rolled(2, 1, 0), &json!({"spec": {"updateStrategy": {"type": "OnDelete"}}})),
                "Ready",
            ),
            ("batch/v1 Job", json!({}), "Pending"),
            ("batch/v1 Job", holds("Complete"), "Ready"),
            ("batch/v1 Job", holds("Failed"), "Failed"),
            ("v1 Pod", holds("Ready"), "Ready"),
            ("v1 Pod", merge(holds("Ready"), &json!({"spec": {"restartPolicy": "Never"}})), "Pending"),
            ("v1 Pod", json!({"status": {"phase": "Failed"}}), "Failed"),
            ("v1 ConfigMap", json!({}), "Ready"),
            ("rbac.authorization.k8s.io/v1 Role", json!({}), "Ready"),
            ("snapshot.storage.k8s.io/v1 VolumeSnapshot", json!({}), "Pending"),
            ("snapshot.storage.k8s.io/v1 VolumeSnapshot", json!({"status": {"readyToUse": false}}), "Pending"),
            ("a.io/v1 Thing", json!({}), "Pending"),
            ("a.io/v1 Thing", holds("Ready"), "Ready"),
            ("a.io/v1 Thing", merge(holds("Ready"), &json!({"status": {"observedGeneration": 1}})), "Pending"),
            ("a.io/v1 Thing", holds("Stalled"), "Failed"),
        ];
        for (kind, more, expected) in cases {
            let readiness = Object::from(object(kind, more.clone())).readiness();
            assert!(format!("{readiness:?}").starts_with(expected), "{kind} {more}: {readiness:?}");
        }
    }

    #[test]
    fn a_child_that_is_ready_for_an_older_plan_is_not_ready() {
        let plan =
            |value: u8| move |cx: &Context| cx.ensure_ready(object("v1 ConfigMap", json!({"data": {"a": value}})));
        let first = Given::spec(json!({})).run(plan(1));
        assert_eq!(first.outcome, waiting("ConfigMap a: it is being created"));
        let given = Given::spec(json!({})).child(&first.children[0]);
        assert_eq!(
            [given.run(plan(1)).outcome, given.run(plan(2)).outcome],
            [Ok(()), waiting("ConfigMap a: it is being updated")]
        );
    }
}
