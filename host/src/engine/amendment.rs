//! Fields that a plugin sets on an object that is not its child.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Permitted, body, gate::Verb, reads::Reader};
use crate::model::{
    AmendOptions, Fault, Object, Part, Reason, Target,
    json::{Members, drop_nulls},
};

pub struct Amendment {
    pub target: Permitted<Target>,
    pub part: Part,
    pub body: Value,
    pub force: bool,
    pub live: Arc<Object>,
}

impl Amendment {
    /// Nothing if the object does not exist. It counts as read, so its arrival wakes the subject.
    pub(super) async fn check(reader: &Reader, mut fields: Members, options: AmendOptions) -> Result<Vec<Self>, Fault> {
        drop_nulls(&mut fields);
        let gate = reader.gate();
        let target = gate.object(Verb::Amend, &body::reference(&fields)?).await?;
        let status = fields.remove("status");
        if status.is_some() {
            gate.status(&target)?;
        }
        body::tidy(&mut fields, &target)?;
        let is_subject = target.identity() == reader.case.owner.subject.identity();
        if is_subject && fields["metadata"].get("finalizers").is_some() {
            let advice = r#"nothing would lift it, so set "finalizer" in the manifest instead"#;
            return Err(
                Reason::InvalidPlan.because(format!("the plugin amends a finalizer onto its subject: {advice}"))
            );
        }
        let live = if is_subject { Some(reader.newest_subject()) } else { reader.header(&target).await? };
        let Some(live) = live else { return Ok(Vec::new()) };
        if reader.case.owner.owns(&live) && status.is_none() {
            return Err(Reason::InvalidPlan.because(format!("{} is a child: use ensure rather than amend", *target)));
        }

        let main = Some(Value::Object(fields)).filter(|main| *main != bare(&target));
        let status = status.map(|status| {
            let mut body = bare(&target);
            body["status"] = status;
            body
        });
        let amendment =
            |part, body| Self { target: target.clone(), part, body, force: options.force, live: live.clone() };
        Ok(main
            .map(|body| amendment(Part::Main, body))
            .into_iter()
            .chain(status.map(|body| amendment(Part::Status, body)))
            .collect())
    }

    /// Applying no fields gives up, and so deletes, all that were amended.
    pub(super) fn withdrawal(target: Permitted<Target>, part: Part, live: Arc<Object>) -> Self {
        Self { body: bare(&target), target, part, force: false, live }
    }

    pub fn identity(&self) -> String {
        format!("{} {:?}", self.target.identity(), self.part)
    }
}

fn bare(target: &Target) -> Value {
    let mut body = json!({"apiVersion": *target.kind().api_version, "kind": *target.kind().name, "metadata": {"name": *target.key.name}});
    if let Some(namespace) = &target.key.namespace {
        body["metadata"]["namespace"] = (**namespace).into();
    }
    body
}
