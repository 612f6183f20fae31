//! What a webhook's function can see and answer.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::SystemTime};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Kind, Level, Object, Result, Selector, edits, host::Host, object::parse};

/// One write that the API server asks a [`Webhook`](crate::Webhook) about.
///
/// `Admission` with no type suits any kind: use [`object`](Self::object) as JSON.
pub struct Admission<Spec = Value> {
    pub spec: Spec,
    /// The object as it would be stored, or for a deletion as it is. With a `generateName` it may have no name yet.
    pub object: Object,
    /// `None` for a creation, and for an old spec that does not fit the type, so that an update can repair it.
    pub old_spec: Option<Spec>,
    /// `None` for a creation.
    pub old_object: Option<Object>,
    pub operation: Operation,
    pub user: User,
    /// Whether the write will be thrown away, as under `kubectl --dry-run=server`.
    pub dry_run: bool,
    host: Rc<dyn Host>,
    answer: RefCell<Answer>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Operation {
    #[default]
    Create,
    Update,
    Delete,
}

/// Who asked for a write.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct User {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    /// What else the authenticator knows.
    pub extra: BTreeMap<String, Vec<String>>,
}

/// The request, but for its object.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Review {
    pub operation: Operation,
    pub old_object: Option<Value>,
    pub user: User,
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub(crate) struct Answer {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<Refusal>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<Object>,
}

#[derive(Serialize)]
pub(crate) struct Refusal {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub field: String,
    pub message: String,
}

/// Answering.
impl<Spec> Admission<Spec> {
    /// Refuses the write. The function goes on, so that the user learns of every error at once.
    /// `field` is a path such as `spec.hosts[0]`, or empty for the whole object.
    pub fn refuse(&self, field: impl Into<String>, message: impl Into<String>) {
        self.answer.borrow_mut().errors.push(Refusal { field: field.into(), message: message.into() });
    }

    /// Shows the user a warning, whether or not the write is refused.
    pub fn warn(&self, message: impl Into<String>) {
        self.answer.borrow_mut().warnings.push(message.into());
    }

    /// One line in the host's log.
    pub fn log(&self, level: Level, message: impl AsRef<str>) {
        self.host.log(level, message.as_ref());
    }
}

/// Reading, as in a [`Context`](crate::Context). Objects come from the host's cache, so they may be a moment old.
impl<Spec> Admission<Spec> {
    /// An object in the same namespace, or a cluster-scoped one.
    pub fn get(&self, kind: Kind, name: &str) -> Option<Object> {
        self.host.get(kind, None, name)
    }

    /// An object in a namespace. The kind must be declared with [`Kind::in_any_namespace`].
    pub fn get_in(&self, namespace: &str, kind: Kind, name: &str) -> Option<Object> {
        self.host.get(kind, Some(namespace), name)
    }

    /// The matching objects in the same namespace, or of a cluster-scoped kind, sorted by name.
    pub fn select(&self, kind: Kind, selector: &Selector) -> Result<Vec<Object>> {
        Ok(self.host.select(kind, None, selector, &selector.text()?))
    }

    /// The matching objects in a namespace, or with `"*"` in all.
    pub fn select_in(&self, namespace: &str, kind: Kind, selector: &Selector) -> Result<Vec<Object>> {
        Ok(self.host.select(kind, Some(namespace), selector, &selector.text()?))
    }

    /// Whether the cluster serves a declared kind.
    pub fn served(&self, kind: Kind) -> bool {
        self.host.served(kind)
    }

    /// The settings that the administrator gave this plugin: an object, empty by default.
    pub fn settings<Settings: DeserializeOwned>(&self) -> Result<Settings> {
        parse(&self.host.settings(), "the plugin's settings")
    }

    /// When this call began.
    pub fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.host.now()
    }
}

impl<Spec: DeserializeOwned> Admission<Spec> {
    fn new(host: Rc<dyn Host>, Review { operation, old_object, user, dry_run }: Review) -> Result<Self> {
        let (object, old_object) = (host.subject(), old_object.map(Object::from));
        let (spec, old_spec) = (object.spec()?, old_object.as_ref().and_then(|old| old.spec().ok()));
        Ok(Self { spec, object, old_spec, old_object, operation, user, dry_run, host, answer: RefCell::default() })
    }

    pub(crate) fn validate(host: Rc<dyn Host>, review: Review, function: impl FnOnce(&Self) -> Result) -> Answer {
        match Self::new(host, review) {
            Ok(admission) => {
                let ending = function(&admission);
                admission.answer.into_inner().after(ending)
            }
            Err(misfit) => Answer::default().after(Err(misfit)),
        }
    }

    pub(crate) fn mutate(host: Rc<dyn Host>, review: Review, function: impl FnOnce(&mut Self) -> Result) -> Answer
    where
        Spec: Serialize,
    {
        // The server checks the schema next, and has the better message for an object that does not fit.
        let Ok(mut admission) = Self::new(host, review) else { return Answer::default() };
        let ending = admission.edit(function);
        let answer = admission.answer.into_inner().after(ending);
        Answer { object: answer.errors.is_empty().then_some(admission.object), ..answer }
    }

    fn edit(&mut self, function: impl FnOnce(&mut Self) -> Result) -> Result
    where
        Spec: Serialize,
    {
        let before = serde_json::to_value(&self.spec)?;
        function(self)?;
        let after = serde_json::to_value(&self.spec)?;
        if before != after {
            edits::repeat(&before, &after, &mut self.object["spec"]);
        }
        Ok(())
    }
}

impl Answer {
    /// A function that ended early has not judged the write, so it is refused.
    fn after(mut self, ending: Result) -> Self {
        self.errors.extend(ending.err().map(|stop| Refusal { field: String::new(), message: stop.to_string() }));
        self
    }
}
