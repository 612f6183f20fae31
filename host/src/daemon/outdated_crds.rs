//! The warning about an installed CRD that cannot hold all of a status. Every subject meets it, and only the first tells.

use std::collections::{BTreeSet, HashSet};

use crate::model::{Event, Kind, Lock, Severity, text::one_line};

/// The kinds that one version of a plugin has warned of.
#[derive(Default)]
pub struct OutdatedCrds(Lock<HashSet<Kind>>);

impl OutdatedCrds {
    /// `paths` lie within the status, and an empty one is the whole of it.
    pub fn warn_once(&self, kind: &Kind, paths: &[String]) -> Option<Event> {
        if paths.is_empty() || !self.0.lock().insert(kind.clone()) {
            return None;
        }
        let field = |path: &String| match path.as_str() {
            "" => "the status subresource".to_owned(),
            path => format!("status.{path}"),
        };
        let fields = Vec::from_iter(BTreeSet::from_iter(paths.iter().map(field))).join(", ");
        let cure = "update it from `peapod inspect --crds`, with the tool that installed it";
        let note = format!("the installed CRD of {kind} has no place for all of the status: {cure}; it lacks {fields}");
        tracing::warn!("{}", one_line(&note));
        Some(Event { severity: Severity::Warning, reason: "OutdatedCRD".into(), note })
    }
}
