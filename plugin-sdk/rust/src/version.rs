//! The versions of a kind.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{NoStatus, Result, conversion::Conversion, crd::listed, host::push, schema};

/// Another version of a kind. The version that the [`Crd`](crate::Crd) names is the *hub*, which `reconcile` sees.
///
/// The two functions can read nothing but their argument. They leave out what the other side cannot
/// hold, and the host preserves it.
///
/// ```
/// # use peapod_sdk::prelude::*;
/// #[derive(Serialize, Deserialize, JsonSchema)]
/// struct Team {
///     owners: Vec<String>,
/// }
///
/// #[derive(Serialize, Deserialize, JsonSchema)]
/// struct TeamV1 {
///     owner: String,
/// }
///
/// fn to_hub(old: TeamV1) -> Result<Team> {
///     Ok(Team { owners: vec![old.owner] })
/// }
///
/// fn from_hub(hub: Team) -> Result<TeamV1> {
///     Ok(TeamV1 { owner: hub.owners.into_iter().next().unwrap_or_default() })
/// }
///
/// # fn reconcile(_: &Context<Team>) -> Result { Ok(()) }
/// let v1 = Version::new("v1", to_hub, from_hub).deprecated("use v2");
/// let controller = Controller::new(Crd::new("example.com/v2", "Team").version(v1), reconcile);
/// ```
pub struct Version<HubSpec, HubStatus = NoStatus> {
    pub(crate) spoke: Spoke,
    hub: PhantomData<(HubSpec, HubStatus)>,
}

/// A version other than the hub.
pub(crate) struct Spoke {
    pub entry: Entry,
    pub storage: bool,
    pub lossy: Vec<&'static str>,
    pub spec: Conversion,
    /// `None` if it has the hub's status.
    pub status: Option<(MakeSchema, Conversion)>,
}

/// A function, because only `describe` needs the schemas.
pub(crate) type MakeSchema = fn() -> Result<Value, String>;

type Setting = Box<dyn Fn(&mut Value)>;

/// What the hub and the other versions alike have in a CRD's `spec.versions`.
pub(crate) struct Entry {
    pub name: &'static str,
    pub columns: Vec<(&'static str, &'static str)>,
    spec: MakeSchema,
    /// Functions, so that a plugin carries the code of only the settings that it uses.
    settings: Vec<Setting>,
}

impl<HubSpec, HubStatus> Version<HubSpec, HubStatus> {
    /// A version such as `v1`, whose schema comes from the functions' types. An error's message reaches the client.
    pub fn new<Spec>(
        name: &'static str,
        to_hub: fn(Spec) -> Result<HubSpec>,
        from_hub: fn(HubSpec) -> Result<Spec>,
    ) -> Self
    where
        Spec: Serialize + DeserializeOwned + JsonSchema + 'static,
        HubSpec: Serialize + DeserializeOwned + 'static,
    {
        let (entry, spec) = (Entry::new(name, schema::of::<Spec>), Conversion::of_spec(to_hub, from_hub));
        Self { spoke: Spoke { entry, storage: false, lossy: Vec::new(), spec, status: None }, hub: PhantomData }
    }

    /// Gives it a status of its own, in place of the hub's.
    ///
    /// A stored status may lack any field, so make them optional: one that does not fit its type converts to an empty one.
    pub fn status<Status>(
        mut self,
        to_hub: fn(Status) -> Result<HubStatus>,
        from_hub: fn(HubStatus) -> Result<Status>,
    ) -> Self
    where
        Status: Serialize + DeserializeOwned + JsonSchema + 'static,
        HubStatus: Serialize + DeserializeOwned + 'static,
    {
        self.spoke.status = Some((schema::of::<Status>, Conversion::of_status(to_hub, from_hub)));
        self
    }

    /// Objects are stored in this version, and not in the hub.
    pub fn storage(mut self) -> Self {
        self.spoke.storage = true;
        self
    }

    /// Clients cannot use it, and objects that are stored in it can still be read.
    pub fn not_served(mut self) -> Self {
        self.spoke.entry.set(|entry| entry["served"] = false.into());
        self
    }

    /// Its clients get this warning, or with `None` the API server's own.
    pub fn deprecated(mut self, warning: impl Into<Option<&'static str>>) -> Self {
        self.spoke.entry.deprecated(warning.into());
        self
    }

    /// A field, such as `spec.legacy`, that is not meant to survive a trip through the hub. `peapod test` then passes it.
    pub fn lossy(mut self, path: &'static str) -> Self {
        self.spoke.lossy.push(path);
        self
    }

    /// Like [`Crd::column`](crate::Crd::column). The hub's columns do not carry over.
    pub fn column(mut self, name: &'static str, json_path: &'static str) -> Self {
        self.spoke.entry.columns.push((name, json_path));
        self
    }

    /// Like [`Crd::selectable_field`](crate::Crd::selectable_field), for this version.
    pub fn selectable_field(mut self, json_path: &'static str) -> Self {
        self.spoke.entry.selectable_field(json_path);
        self
    }

    /// Like [`Crd::scale`](crate::Crd::scale), for this version.
    pub fn scale(
        mut self,
        spec_replicas: &'static str,
        status_replicas: &'static str,
        label_selector: Option<&'static str>,
    ) -> Self {
        self.spoke.entry.scale(spec_replicas, status_replicas, label_selector);
        self
    }
}

impl Entry {
    pub fn new(name: &'static str, spec: MakeSchema) -> Self {
        Self { name, columns: Vec::new(), spec, settings: Vec::new() }
    }

    fn set(&mut self, setting: impl Fn(&mut Value) + 'static) {
        self.settings.push(Box::new(setting));
    }

    pub fn selectable_field(&mut self, json_path: &'static str) {
        self.set(move |entry| push(&mut entry["selectableFields"], json!({"jsonPath": json_path})));
    }

    pub fn scale(&mut self, spec: &'static str, status: &'static str, label_selector: Option<&'static str>) {
        self.set(move |entry| {
            let scale = &mut entry["subresources"]["scale"];
            *scale = json!({"specReplicasPath": spec, "statusReplicasPath": status});
            if let Some(path) = label_selector {
                scale["labelSelectorPath"] = path.into();
            }
        });
    }

    pub fn deprecated(&mut self, warning: Option<&'static str>) {
        self.set(move |entry| {
            entry["deprecated"] = true.into();
            if let Some(warning) = warning {
                entry["deprecationWarning"] = warning.into();
            }
        });
    }

    pub fn manifest(&self, status: MakeSchema, storage: bool) -> Result<Value, String> {
        let root = root_schema((self.spec)()?, status()?);
        let column =
            |(name, path): &(&str, &str)| json!({"name": name, "jsonPath": path, "type": column_type(&root, path)});
        let columns: Vec<Value> = self.columns.iter().map(column).collect();
        let mut entry = json!({
            "name": self.name,
            "served": true,
            "storage": storage,
            "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": root},
            "additionalPrinterColumns": listed(&columns),
        });
        self.settings.iter().for_each(|setting| setting(&mut entry));
        Ok(entry)
    }
}

fn root_schema(mut spec: Value, status: Value) -> Value {
    let mut root = json!({"type": "object", "description": spec["description"]});
    if spec["required"].is_null() && spec["oneOf"].is_null() && spec["x-kubernetes-validations"].is_null() {
        // Otherwise an object with no spec would get none of the defaults within it.
        spec["default"] = json!({});
    } else {
        root["required"] = json!(["spec"]);
    }
    root["properties"] = json!({"spec": spec, "status": status});
    root
}

fn column_type<'a>(root: &'a Value, path: &str) -> &'a str {
    let field = path.split('.').skip(1).fold(root, |schema, name| &schema["properties"][name]);
    match field["type"].as_str() {
        _ if field["format"] == "date-time" => "date",
        Some(scalar @ ("integer" | "number" | "boolean")) => scalar,
        _ => "string",
    }
}
