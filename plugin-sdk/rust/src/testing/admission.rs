//! Runs a webhook's functions.

use std::rc::Rc;

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Given, object};
use crate::{
    Admission, Level, Object, Operation, Result, User,
    admission::{Answer, Refusal, Review},
    host::Host,
};

/// What a webhook's function answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Admitted {
    /// Each as `FIELD: MESSAGE`, or the message alone. The write is allowed if there is none.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// The subject, as `mutate` left it.
    pub object: Object,
    pub log: Vec<(Level, String)>,
}

/// For webhooks, the subject is the object that is written. By default it is being created.
impl Given {
    /// The write is an update of an object that had this spec, and was otherwise the same.
    pub fn old_spec(self, spec: impl Serialize) -> Self {
        let mut old = self.subject.clone();
        old["spec"] = object(&spec).into();
        self.old_object(old)
    }

    /// The write is an update of this object.
    pub fn old_object(mut self, old: impl Serialize) -> Self {
        (self.review.operation, self.review.old_object) = (Operation::Update, Some(object(&old).into()));
        self
    }

    /// The write is the subject's deletion.
    pub fn deletion(mut self) -> Self {
        (self.review.operation, self.review.old_object) = (Operation::Delete, Some(Value::clone(&self.subject)));
        self
    }

    /// Who asks for the write.
    pub fn user(mut self, username: &str, groups: &[&str]) -> Self {
        let groups = groups.iter().map(|&group| group.into()).collect();
        self.review.user = User { username: username.into(), groups, ..User::default() };
        self
    }

    pub fn dry_run(mut self) -> Self {
        self.review.dry_run = true;
        self
    }

    /// Runs a function for [`Webhook::validate`](crate::Webhook::validate).
    pub fn validate<Spec: DeserializeOwned>(&self, function: impl FnOnce(&Admission<Spec>) -> Result) -> Admitted {
        self.admit(|host, review| Admission::validate(host, review, function))
    }

    /// Runs a function for [`Webhook::mutate`](crate::Webhook::mutate).
    pub fn mutate<Spec: Serialize + DeserializeOwned>(
        &self,
        function: impl FnOnce(&mut Admission<Spec>) -> Result,
    ) -> Admitted {
        self.admit(|host, review| Admission::mutate(host, review, function))
    }

    fn admit(&self, answer: impl FnOnce(Rc<dyn Host>, Review) -> Answer) -> Admitted {
        let host = self.recorder();
        let Answer { errors, warnings, object } = answer(host.clone(), self.review.clone());
        let line = |Refusal { field, message }| if field.is_empty() { message } else { format!("{field}: {message}") };
        Admitted {
            errors: errors.into_iter().map(line).collect(),
            warnings,
            object: object.unwrap_or_else(|| self.subject.clone()),
            log: host.planned.borrow().log.clone(),
        }
    }
}
