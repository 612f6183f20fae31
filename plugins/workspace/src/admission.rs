//! The rules that a schema cannot hold.

use peapod_sdk::prelude::*;

use crate::v2::Workspace;

/// Gives a new Workspace the cluster's default class. Of several, Kubernetes takes the newest.
pub fn mutate(admission: &mut Admission<Workspace>) -> Result {
    if admission.operation == Operation::Create && admission.spec.storage.class_name.is_none() {
        let classes = admission.select(STORAGE_CLASS, &Selector::all())?;
        let default = classes
            .iter()
            .filter(|class| class.annotation("storageclass.kubernetes.io/is-default-class") == Some("true"))
            .max_by_key(|class| class["metadata"]["creationTimestamp"].as_str());
        admission.spec.storage.class_name = default.map(|class| class.name().into());
    }
    Ok(())
}

pub fn validate(admission: &Admission<Workspace>) -> Result {
    let new = &admission.spec.storage;
    let old = admission.old_spec.as_ref().map(|old| &old.storage);
    // Only a change is judged, so that a Workspace whose class has gone can still be edited.
    if let Some(class) = &new.class_name
        && old.is_none_or(|old| old.class_name != new.class_name)
        && admission.get(STORAGE_CLASS, class).is_none()
    {
        admission.refuse("spec.storage.className", format!("there is no StorageClass \"{class}\""));
    }
    if let Some(old) = old
        && mebibytes(&new.size) < mebibytes(&old.size)
    {
        admission.refuse("spec.storage.size", format!("it cannot shrink from {}", old.size));
    }
    Ok(())
}

fn mebibytes(size: &str) -> Option<u64> {
    let mut units = [("Mi", 1), ("Gi", 1 << 10), ("Ti", 1 << 20)].into_iter();
    units.find_map(|(unit, factor)| size.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(factor))
}
