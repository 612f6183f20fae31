//! The hub: the version that is stored, and that the controller and the webhook see.

use peapod_sdk::prelude::*;

pub const WORKSPACE: Kind = Kind::new("examples.peapod.dev/v2", "Workspace");
pub const SIZE: &str = "^[1-9][0-9]{0,8}[MGT]i$";

/// A volume, and the users who may work in its namespace.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Workspace {
    /// The users who get the role `edit` in this namespace.
    #[schemars(length(min = 1), inner(length(min = 1)))]
    pub owners: Vec<String>,
    pub storage: Storage,
}

/// The volume.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Storage {
    /// A whole number of Mi, Gi or Ti, such as `10Gi`. It cannot shrink.
    #[schemars(regex(pattern = SIZE))]
    pub size: String,
    /// The StorageClass, by default the cluster's.
    #[schemars(length(max = 253), regex(pattern = "^[a-z0-9][a-z0-9.-]*$"))]
    pub class_name: Option<String>,
}
