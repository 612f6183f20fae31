//! Recognises a project's language, and builds it with the toolchain of its own environment.

use std::{
    fs,
    io::{ErrorKind, stderr},
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};

use super::{cargo, component::wrap};
use crate::model::text::sha256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    Js,
    Go,
    /// Any other, whose Makefile says how to build [`MODULE_FILE`].
    Other,
}

const MODULE_FILE: &str = "module.wasm";
/// A Makefile comes last, since a project in any language may have one.
const MARKERS: [(&str, Language); 5] = [
    ("Cargo.toml", Language::Rust),
    ("go.mod", Language::Go),
    ("pyproject.toml", Language::Python),
    ("package.json", Language::Js),
    ("Makefile", Language::Other),
];

impl Language {
    pub fn of(project: &Path) -> Option<Self> {
        MARKERS.into_iter().find(|(file, _)| project.join(file).is_file()).map(|(_, language)| language)
    }
}

/// Compiles the project in a folder to a component. The tools' messages go to standard error.
pub fn build(project: &Path) -> Result<Vec<u8>> {
    let Some(language) = Language::of(project) else {
        let files = MARKERS.map(|(file, _)| file).join(", ");
        bail!("it has none of {files}: name the folder of a plugin's project, or make one with `peapod new`");
    };
    let (project, scratch) = (&std::path::absolute(project)?, tempfile::tempdir()?);
    let output = scratch.path().join(MODULE_FILE);
    match language {
        Language::Rust => return wrap(cargo::build(project)?),
        Language::Python => python(project, &output)?,
        Language::Js => js(project, &output)?,
        Language::Go => go(project, &output)?,
        Language::Other => {
            run(Command::new("make").args(["--silent", MODULE_FILE]).current_dir(project), "make")?;
            fs::copy(project.join(MODULE_FILE), &output).with_context(|| format!("make left no {MODULE_FILE}"))?;
        }
    }
    wrap(fs::read(output).context("the toolchain wrote nothing")?)
}

fn python(project: &Path, output: &Path) -> Result<()> {
    const PYTHON: &str = "Python 3.11 or later, with its venv module";
    let (environment, requirements) = (project.join(".venv"), "requirements.txt");
    let python = environment.join("bin/python");
    ensure!(
        project.join(requirements).is_file(),
        "it has no {requirements}: list the SDK and any other packages there"
    );
    install_once(project, &environment, &[requirements], || {
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment), PYTHON)?;
        let pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement", requirements];
        run(Command::new(&python).args(pip).current_dir(project), PYTHON)
    })?;
    run(Command::new(python).args(["-m", "peapod.build"]).arg(output).current_dir(project), PYTHON)
}

fn js(project: &Path, output: &Path) -> Result<()> {
    const NODE: &str = "Node.js 20 or later, with npm";
    let modules = project.join("node_modules");
    install_once(project, &modules, &["package.json", "package-lock.json"], || {
        run(
            Command::new("npm")
                .args(["install", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"])
                .current_dir(project),
            NODE,
        )
    })?;
    let builder = modules.join(".bin/peapod-build");
    ensure!(builder.exists(), "its package.json does not depend on the SDK: see how `peapod new --lang js` does that");
    run(Command::new("node").arg(builder).arg(output).current_dir(project), NODE)
}

fn go(project: &Path, output: &Path) -> Result<()> {
    let mut go = Command::new("go");
    go.args(["build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-checklinkname=0 -s", "-o"])
        .arg(output);
    run(go.env("GOOS", "wasip1").env("GOARCH", "wasm").current_dir(project), "Go 1.24 or later")
}

/// Installs into `environment`, unless that was done for these very `lists`, and in this place: neither kind can be moved.
fn install_once(
    project: &Path,
    environment: &Path,
    lists: &[&str],
    install: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let state = || {
        let contents = lists.iter().flat_map(|list| fs::read(project.join(list)).unwrap_or_default());
        sha256(
            &contents
                .chain(project.canonicalize().unwrap_or_default().into_os_string().into_encoded_bytes())
                .collect::<Vec<_>>(),
        )
    };
    let stamp = environment.join(".peapod-installed");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed == state()) {
        return Ok(());
    }
    tracing::info!("installing the project's dependencies into {}", environment.display());
    install()?;
    fs::create_dir_all(environment)
        .and_then(|()| fs::write(&stamp, state()))
        .with_context(|| format!("cannot write {}", stamp.display()))
}

fn run(command: &mut Command, needed: &str) -> Result<()> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    match command.stdin(Stdio::null()).stdout(stderr()).status() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("cannot find {program}: install {needed}"),
        status => ensure!(
            status.with_context(|| format!("cannot run {program}"))?.success(),
            "{program} failed; its messages are above"
        ),
    }
    Ok(())
}
