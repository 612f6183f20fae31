//! What a version of a plugin would change.

use anyhow::Result;
use serde_json::Value;

use super::{Difference, Preview, Subject, dry_run::DryRun, hold};
use crate::{
    engine::decide,
    execute::{Memory, Request, Server, Write, execute},
    fixture::without_marks,
    model::{Fault, LAST_APPLIED, Outcome, Secrets, crd, marks},
};

/// No value of a Secret is left in it.
pub struct Previewed {
    pub verdict: Result<Outcome, Fault>,
    pub differences: Vec<Difference>,
}

impl Preview {
    pub async fn diff_crds(&self) -> Result<Vec<Difference>> {
        let (server, manager) = (DryRun::new(self.cache.client()), marks::crd_manager(&self.plugin.manifest.name));
        for definition in self.plugin.manifest.completed_crds() {
            let target = crd::target(&definition);
            let applied =
                server.write(&target, Request::Apply { body: &definition, force: true }, Write::by(&manager)).await;
            applied
                .map_err(|failure| failure.fault(format_args!("try {target}; pass --skip-crds to leave CRDs out")))?;
        }
        Ok(visible(server.into_differences(), Secrets::default()))
    }

    /// One turn with dry runs. `None` if the object is not the controller's business.
    pub async fn diff(&self, subject: &Subject) -> Result<Option<Previewed>> {
        let Some(case) = self.case(subject).await? else { return Ok(None) };
        let (target, before, case) = (case.owner.subject.clone(), case.subject.value(), hold(case)?);
        let Some(decision) = decide(case).await else { return Ok(None) };
        let server = DryRun::new(self.cache.client());
        let verdict = execute(&server, &decision, &mut Memory::default()).await.verdict;
        let held = Difference { target, before, after: decision.subject.value() };
        let differences = [held].into_iter().chain(server.into_differences()).collect();
        Ok(Some(Previewed { verdict, differences: visible(differences, decision.secrets) }))
    }
}

/// The differences that a person would care about, with secret values masked.
fn visible(mut differences: Vec<Difference>, mut secrets: Secrets) -> Vec<Difference> {
    for Difference { target, before, after } in &mut differences {
        for object in [&mut *before, &mut *after] {
            *object = without_noise(object.take());
        }
        if target.kind().is_secret() {
            [&*before, &*after].iter().for_each(|secret| secrets.learn(secret.get("data"), None));
            let old = before["data"].clone();
            hide(before, |_, _| "(hidden)");
            hide(
                after,
                |key, value| if old.get(key).is_none_or(|old| old == value) { "(hidden)" } else { "(hidden, changed)" },
            );
        }
    }
    differences.retain(|difference| difference.before != difference.after);
    for difference in &mut differences {
        [&mut difference.before, &mut difference.after].into_iter().for_each(|object| secrets.redact_json(object));
    }
    differences
}

fn hide(secret: &mut Value, mask: impl Fn(&str, &Value) -> &'static str) {
    secret
        .get_mut("data")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
        .for_each(|(key, value)| *value = mask(key, value).into());
}

fn without_noise(mut object: Value) -> Value {
    object
        .pointer_mut("/metadata/annotations")
        .and_then(Value::as_object_mut)
        .map(|annotations| annotations.remove(LAST_APPLIED));
    let conditions = object.pointer_mut("/status/conditions").and_then(Value::as_array_mut).into_iter().flatten();
    conditions.filter_map(Value::as_object_mut).for_each(|condition| drop(condition.remove("lastTransitionTime")));
    without_marks(object)
}
