//! The first version, and its conversion.

use peapod_sdk::prelude::*;

use crate::v2;

/// A volume, and the user who may work in its namespace.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Workspace {
    /// The user who gets the role `edit` in this namespace.
    #[schemars(length(min = 1))]
    owner: String,
    /// A whole number of Mi, Gi or Ti, such as `10Gi`.
    #[schemars(regex(pattern = v2::SIZE))]
    size: String,
}

pub fn to_hub(old: Workspace) -> Result<v2::Workspace> {
    Ok(v2::Workspace { owners: vec![old.owner], storage: v2::Storage { size: old.size, class_name: None } })
}

/// The host preserves the other owners and the class.
pub fn from_hub(hub: v2::Workspace) -> Result<Workspace> {
    Ok(Workspace { owner: hub.owners.into_iter().next().unwrap_or_default(), size: hub.storage.size })
}
