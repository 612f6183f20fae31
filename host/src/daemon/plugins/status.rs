//! A Plugin's status, and the Event and log line that tell of a change in it.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{
    dry_run::Summary,
    host_informers::HostInformers,
    not_ready::{NotReady, Reason},
    revision::Revision,
};
use crate::{
    cluster::{Regarding, record},
    daemon::results::Counts,
    engine::Part,
    execute::{Request, Server, Write},
    model::{
        Event, Manifest, Object, Severity,
        json::Members,
        marks,
        text::{cut, one_line, rfc3339},
    },
    oci::Digest,
};

const MAX_MISSING: usize = 100;
const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Status(Members);

impl Status {
    pub fn of(plugin: &Object) -> Self {
        Self(plugin.status())
    }

    /// The last spec that passed every check, and its digest.
    pub fn applied(&self) -> Option<(Value, Digest)> {
        Some((self.0.get("appliedSpec")?.clone(), self.0.get("digest")?.as_str()?.to_owned().try_into().ok()?))
    }

    pub fn apply(&mut self, revision: &Revision) {
        self.0.insert("appliedSpec".into(), revision.applied_spec.clone());
        self.0.insert("digest".into(), revision.digest.to_string().into());
        self.0.insert("version".into(), revision.plugin.manifest.version.clone().into());
    }

    pub fn has_reason(&self, reason: Reason) -> bool {
        self.condition("Ready").is_some_and(|ready| ready["reason"] == format!("{reason:?}"))
    }

    pub fn preview(&self) -> Option<Summary> {
        serde_json::from_value(self.0.get("preview")?.clone()).ok()
    }

    pub fn set_preview(&mut self, summary: &Summary) {
        self.0.insert("preview".into(), json!(summary));
    }

    pub fn set_missing(&mut self, missing: &[String]) {
        self.0.remove("missingPermissions");
        self.0.extend(
            (!missing.is_empty())
                .then(|| ("missingPermissions".into(), missing.iter().take(MAX_MISSING).cloned().collect())),
        );
    }

    pub fn set_counts(&mut self, manifest: &Manifest, counts_by_controller: &HashMap<String, Counts>) {
        let controllers = manifest.controllers.iter().map(|controller| {
            let (kind, subjects) =
                (&controller.subjects.kind, counts_by_controller.get(&controller.name).copied().unwrap_or_default());
            json!({"name": controller.name, "apiVersion": *kind.api_version, "kind": *kind.name, "subjects": subjects})
        });
        self.0.insert("controllers".into(), controllers.collect());
        self.0.insert("subjects".into(), json!(Counts::sum(counts_by_controller.values())));
    }

    /// Returns the reason.
    pub fn conclude(&mut self, generation: Option<i64>, verdict: &Result<(), NotReady>, is_serving: bool) -> String {
        let version = self.0.get("version").and_then(Value::as_str).unwrap_or_default();
        let (reason, message) = match verdict {
            Ok(()) => ("Serving".into(), format!("Serving version {version}")),
            Err(NotReady { reason, message }) => {
                let meanwhile = if is_serving {
                    format!("; version {version} is in service")
                } else {
                    "; nothing is being served".into()
                };
                (format!("{reason:?}"), cut(message, MAX_MESSAGE_BYTES) + &meanwhile)
            }
        };
        let condition = |name: &str, holds: bool| {
            let status = if holds { "True" } else { "False" };
            let since = self
                .condition(name)
                .filter(|stored| stored["status"] == status)
                .map(|stored| stored["lastTransitionTime"].clone());
            json!({
                "type": name,
                "status": status,
                "reason": reason,
                "message": message,
                "observedGeneration": generation,
                "lastTransitionTime": since.unwrap_or_else(|| rfc3339(jiff::Timestamp::now()).into()),
            })
        };
        let abnormal =
            verdict.as_ref().err().and_then(|problem| problem.reason.abnormality()).map(|name| condition(name, true));
        let conditions = [condition("Ready", verdict.is_ok())].into_iter().chain(abnormal).collect();
        self.0.insert("conditions".into(), conditions);
        self.0.insert("observedGeneration".into(), generation.into());
        reason
    }

    /// Writes only what differs, and only while `plugin` has this spec and this shard.
    pub async fn store(&self, informers: &HostInformers, plugin: &Object) -> Result<(), NotReady> {
        let target = informers.target(&plugin.key.name);
        let newest = informers.anywhere(&plugin.key.name).filter(|newest| edition(newest) == edition(plugin));
        let newest = newest.ok_or_else(|| Reason::Unavailable.because("the Plugin has changed"))?;
        let before = Self::of(&newest);
        if before.0 == self.0 {
            return Ok(());
        }
        let written = informers
            .leader
            .write(&target, Request::ReplaceStatus(&newest, &self.0), Write::by("peapod").to(Part::Status))
            .await;
        informers.feeds.learn(
            target.kind(),
            &written.map_err(|failure| failure.fault(format_args!("update the status of {target}")))?,
            true,
        );
        if let Some(event) = self.event().filter(|event| before.event().as_ref() != Some(event)) {
            match event.severity {
                Severity::Normal => tracing::info!("{}", one_line(&event.note)),
                Severity::Warning => tracing::warn!("{}", one_line(&event.note)),
            }
            let regarding = Regarding { target: &target, uid: &plugin.uid, reporter: "host", actor: "host" };
            let _ = record(&informers.leader, &regarding, &event, false).await;
        }
        Ok(())
    }

    fn event(&self) -> Option<Event> {
        let ready = self.condition("Ready")?;
        let (reason, note) = (ready["reason"].as_str()?.to_owned(), ready["message"].as_str()?.to_owned());
        let severity =
            if ["Serving", "Suspended"].contains(&reason.as_str()) { Severity::Normal } else { Severity::Warning };
        Some(Event { severity, reason, note })
    }

    fn condition(&self, name: &str) -> Option<&Value> {
        self.0.get("conditions")?.as_array()?.iter().find(|condition| condition["type"] == name)
    }
}

fn edition(plugin: &Object) -> (&str, Option<i64>, Option<&str>) {
    (&plugin.uid, plugin.generation, plugin.labels.get(marks::SHARD))
}
