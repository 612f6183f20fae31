//! The compiler flags that keep the builder's paths out of a Rust plugin, whose panic messages name source files.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::{cargo::TARGET, write_atomically};

/// It outranks every other source of flags.
pub(crate) const VARIABLE: &str = "CARGO_ENCODED_RUSTFLAGS";
const SEPARATOR: &str = "\x1f";

/// An empty crate whose build script reports the flags that cargo chose.
const REPORTER: [(&str, &str); 3] = [
    ("lib.rs", ""),
    (
        "build.rs",
        r#"fn main() { println!("cargo:rustc-env=FLAGS={}", std::env::var("CARGO_ENCODED_RUSTFLAGS").unwrap()) }"#,
    ),
    ("Cargo.toml", "[package]\nname = 'peapod-rustflags'\nedition = '2021'\n[lib]\npath = 'lib.rs'\n[workspace]\n"),
];

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
    build_directory: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    /// Absent for a `path` dependency.
    source: Option<String>,
    manifest_path: PathBuf,
}

#[derive(Deserialize)]
struct ScriptOutput {
    env: Vec<(String, String)>,
}

/// A value for [`VARIABLE`]. The author's own flags come last, so that their renamings win.
pub(crate) fn without_paths(project: &Path) -> Result<String> {
    let metadata = stdout(project, "cargo", &["metadata", "--format-version=1", "--filter-platform", TARGET])?;
    let metadata: Metadata = serde_json::from_str(&metadata).context("cannot read the output of `cargo metadata`")?;
    let mut names = stable_names(&metadata);
    names.extend(standard_library(project)?);
    // The last match counts, and a folder sorts before those within it.
    let renamings = names.iter().map(|(folder, name)| format!("--remap-path-prefix={}={name}", folder.display()));
    let own = configured(project, &metadata.target_directory.join("peapod-rustflags"))?;
    Ok(renamings.chain(own).collect::<Vec<_>>().join(SEPARATOR))
}

/// A change of flags compiles every dependency again, so these name as little of one project as they can.
fn stable_names(metadata: &Metadata) -> BTreeMap<PathBuf, String> {
    let dependencies = metadata.packages.iter().filter_map(|package| {
        let (folder, name) = (package.manifest_path.parent()?, format!("{}-{}", package.name, package.version));
        match package.source {
            // Cargo gives the compiler relative paths for these.
            None if folder.starts_with(&metadata.workspace_root) => None,
            Some(_) if folder.ends_with(&name) => Some((folder.parent()?.into(), "/deps".into())),
            _ => Some((folder.into(), format!("/deps/{name}"))),
        }
    });
    // Build scripts write source files there.
    let generated = metadata.build_directory.as_ref().unwrap_or(&metadata.target_directory);
    dependencies.chain([(generated.clone(), "/target".into())]).collect()
}

/// Where its source is installed, the compiler names that in place of `/rustc/COMMIT`.
fn standard_library(project: &Path) -> Result<Option<(PathBuf, String)>> {
    let source = Path::new(stdout(project, "rustc", &["--print=sysroot"])?.trim_end()).join("lib/rustlib/src/rust");
    let version = stdout(project, "rustc", &["--version", "--verbose"])?;
    let commit = version.lines().find_map(|line| line.strip_prefix("commit-hash: "));
    Ok(commit.map(|commit| (source, format!("/rustc/{commit}"))))
}

/// Cargo takes flags from only one of four sources, and has no stable command that prints them, so a build is asked.
fn configured(project: &Path, reporter: &Path) -> Result<Option<String>> {
    fs::create_dir_all(reporter).with_context(|| format!("cannot create {}", reporter.display()))?;
    for (name, text) in REPORTER {
        if !fs::read_to_string(reporter.join(name)).is_ok_and(|found| found == text) {
            write_atomically(&reporter.join(name), text.as_bytes())?;
        }
    }
    let mut cargo = Command::new("cargo");
    cargo.args(["check", "--message-format=json", "--target", TARGET, "--target-dir"]).arg(reporter.join("target"));
    // Its status does not matter: the author's lints may refuse the empty crate, after the script has run.
    let output = cargo.arg("--manifest-path").arg(reporter.join("Cargo.toml")).current_dir(project).output()?;
    let mut lines = output.stdout.split(|byte| *byte == b'\n');
    let report = lines.find_map(|line| serde_json::from_slice::<ScriptOutput>(line).ok()?.env.pop());
    let (_, flags) = report.with_context(|| format!("cargo did not report its flags: {}", complaint(&output)))?;
    Ok(Some(flags).filter(|flags| !flags.is_empty()))
}

fn stdout(project: &Path, program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).current_dir(project).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        bail!("`{program} {}` failed: {}", arguments.join(" "), complaint(&output));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn complaint(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).trim().to_owned()
}
