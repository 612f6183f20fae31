use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, ValueHint};

use super::{input, print};
use crate::{
    author::{
        Language,
        scaffold::{Given, Inputs, Project},
    },
    model::text::one_line,
};

/// Start an operator's project, with an example and a passing fixture
///
/// The folder's name becomes the plugin's. The project gets a copy of the SDK.
#[derive(Args)]
#[command(after_help = "Examples:
  peapod new greeting --lang python && peapod build greeting && peapod test greeting
  peapod new shop --example shop.yaml --from manifests/
  helm template demo ./chart | peapod new shop --lang go --from -
  helm get manifest demo | peapod new shop --from - --adopt")]
pub struct New {
    /// The project's folder
    #[arg(value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    /// The project's language
    #[arg(long, value_name = "LANGUAGE", default_value = "rust")]
    lang: Lang,
    /// An object as you want users to write it, to get the types from
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    example: Option<PathBuf>,
    /// An existing CustomResourceDefinition, to ship as it is and to get the types from
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    crd: Option<PathBuf>,
    /// Manifests that become the children: files, folders, or - for standard input
    #[arg(long, value_name = "MANIFESTS", num_args = 1.., value_hint = ValueHint::AnyPath)]
    from: Vec<PathBuf>,
    /// Have the children take over the objects that are already in the cluster
    #[arg(long, requires = "from")]
    adopt: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Lang {
    Rust,
    #[value(alias = "py")]
    Python,
    /// TypeScript
    #[value(aliases = ["ts", "typescript", "javascript"])]
    Js,
    Go,
}

impl New {
    pub fn run(self) -> Result<()> {
        let folder = self.dir.display();
        let project = self.create().with_context(|| format!("cannot create {folder}"))?;
        let notes: String = project.notes.iter().map(|note| format!("note: {}\n", one_line(note))).collect();
        let source = self.dir.join(project.source_file);
        print(&format!("{notes}created {}; in its folder, run `peapod build` and then `peapod test`", source.display()))
    }

    fn create(&self) -> Result<Project> {
        let language = match self.lang {
            Lang::Rust => Language::Rust,
            Lang::Python => Language::Python,
            Lang::Js => Language::Js,
            Lang::Go => Language::Go,
        };
        let inputs = Inputs {
            examples: read("--example", self.example.as_slice())?,
            crds: read("--crd", self.crd.as_slice())?,
            manifests: read("--from", &self.from)?,
        };
        let project = Project::plan_adopting(&self.dir, language, &inputs, self.adopt)?;
        project.write(&self.dir)?;
        Ok(project)
    }
}

fn read(flag: &str, paths: &[PathBuf]) -> Result<Vec<Given>> {
    let objects = input::objects(paths)?;
    ensure!(
        paths.is_empty() || !objects.is_empty(),
        "{flag} was given no object: check the file, or the command that feeds it"
    );
    Ok(objects.into_iter().map(|(place, object)| Given { place, object }).collect())
}
