use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::{cluster::parse_namespace, print, sandbox::LoadArgs};
use crate::{
    author::Source,
    model::{Manifest, Resource, accounts::Accounts, rbac::Deployment, text::is_dns_name, yaml},
    oci::Image,
};

/// Print the Plugin for a published plugin, with its ServiceAccount and the least RBAC that it needs
///
/// The Plugin is pinned to the digest. Read the rules before you apply them: they are all that confines the plugin.
#[derive(Args)]
#[command(after_help = "Examples:
  peapod manifests registry.example.com/ops/website:1.0.0 | kubectl apply -f -
  peapod manifests registry.example.com/ops/website:1.0.0 --namespaces shop,blog --verify-key cosign.pub
  peapod manifests registry.example.com/ops/website:1.0.0 -o values > website.values.yaml")]
pub struct Manifests {
    /// REGISTRY/NAME[:TAG][@DIGEST]
    #[arg(value_name = "REF")]
    image: Image,
    /// The namespace that Peapod is installed in
    #[arg(short = 'n', long, value_name = "NAME", default_value = "peapod-system", value_parser = parse_namespace)]
    host_namespace: String,
    /// The ServiceAccount that Peapod runs as
    #[arg(long, value_name = "NAME", default_value = "peapod", value_parser = parse_name)]
    host_account: String,
    /// Confine the plugin to these namespaces [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = parse_namespace)]
    namespaces: Vec<String>,
    /// The Secret in Peapod's namespace that holds the registry's credentials
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    pull_secret: Option<String>,
    /// Leave the plugin's CRDs to something else, and grant no rights on them
    #[arg(long)]
    skip_crds: bool,
    /// What to print
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    loader: LoadArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// All the objects
    Yaml,
    /// All but the Plugin, to leave the fields of an existing one alone
    Rbac,
    /// Values for the Helm chart
    Values,
}

impl Manifests {
    pub async fn run(self) -> Result<()> {
        let source = Source::Registry(self.image.clone());
        let (plugin, pinned) = self.loader.load_into(&self.loader.sandbox.start()?, &source).await?;
        let (manifest, keys) = (&plugin.manifest, self.loader.fetcher()?.keys);
        let namespaces: Vec<Arc<str>> =
            BTreeSet::from_iter(&self.namespaces).into_iter().map(|name| name.as_str().into()).collect();
        let deployment = Deployment {
            manifest,
            resources: &resources(manifest),
            namespaces: &namespaces,
            installs_crds: !self.skip_crds,
        };
        let accounts = Accounts { plugin: &manifest.name, host: &self.host_account, namespace: &self.host_namespace };
        let objects = accounts.grant(&deployment.needs());

        let mut spec = json!({
            "image": pinned.unwrap_or(self.image).to_string(),
            "serviceAccountName": accounts.name(),
            "pullSecret": self.pull_secret,
            "namespaces": (!namespaces.is_empty()).then(|| Vec::from_iter(namespaces.iter().map(|name| &**name))),
            "verify": (!keys.is_empty()).then(|| json!({"publicKeys": Vec::from_iter(keys.iter().map(ToString::to_string))})),
            "crds": self.skip_crds.then_some("skip"),
        });
        spec.as_object_mut().into_iter().for_each(crate::model::json::drop_nulls);
        print(&match self.output {
            Format::Values => yaml::write(&json!({"plugins": {&manifest.name: {"spec": spec, "rbac": objects}}})),
            Format::Rbac => objects.iter().map(document).collect(),
            Format::Yaml => {
                let plugin = json!({"apiVersion": "peapod.dev/v1alpha1", "kind": "Plugin", "metadata": {"name": manifest.name}, "spec": spec});
                objects.iter().chain([&plugin]).map(document).collect()
            }
        })
    }
}

fn document(object: &Value) -> String {
    format!("---\n{}", yaml::write(object))
}

fn resources(manifest: &Manifest) -> Vec<Resource> {
    let own = manifest.own_resources();
    let guess = |kind| {
        let guess = manifest.hinted(kind);
        if Resource::built_in(kind).is_none() && !manifest.names_plural_of(kind) {
            let scope = if guess.namespaced { "namespaced" } else { "cluster-scoped" };
            tracing::warn!(
                "taking {kind} to be the {scope} resource {}; if it is not, the Plugin's status will say what is missing",
                guess.plural
            );
        }
        guess
    };
    manifest
        .kinds()
        .into_iter()
        .map(|kind| own.iter().find(|own| own.kind == *kind).cloned().unwrap_or_else(|| guess(kind)))
        .collect()
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    is_dns_name(text).then(|| text.to_owned()).ok_or("a name has only lower-case letters, digits, hyphens and dots")
}
