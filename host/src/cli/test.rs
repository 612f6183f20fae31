use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, ValueHint};
use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared},
};

use super::{
    cluster::ConnectionArgs,
    difference::{self, GREEN, RED, paint},
    input, interrupted,
    junit::{self, Case, Verdict},
    print,
    sandbox::{LoadArgs, threads},
};
use crate::{
    author::{COMPONENT_FILE, Language, Source, write_atomically},
    cluster::{Client, install_missing_crds},
    fixture::{self, Check, Coverage, Fixture, Outcome, SUFFIXES, Tested, Throwaway},
    model::text::one_line,
    sandbox::Plugin,
};

/// Run the fixtures under a folder: every file named *.fixture.yaml
///
/// Each is also checked to settle, to be deterministic, to survive a crash after any write, and to
/// keep to its schema and its declared states. A plugin's conversions are checked on objects that are
/// made up from its schemas.
#[derive(Args)]
#[command(after_help = "Examples:
  peapod build && peapod test
  peapod test plugins --filter revert
  peapod test --update              accept what the plugin does now
  peapod test --live                the same scenarios on the current cluster")]
pub struct Test {
    /// A folder, or one fixture
    #[arg(default_value = ".", value_hint = ValueHint::AnyPath)]
    dir: PathBuf,
    /// The plugin to test [default: the nearest plugin.wasm above each fixture]
    #[arg(long, value_hint = ValueHint::AnyPath)]
    plugin: Option<PathBuf>,
    /// Run only the fixtures whose path contains this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Rewrite the expectations that do not hold
    #[arg(long, conflicts_with = "live")]
    update: bool,
    /// Run on a real cluster, in throwaway namespaces. CRDs that it lacks are installed, and stay
    #[arg(long)]
    live: bool,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    loader: LoadArgs,
}

impl Test {
    pub async fn run(self) -> Result<()> {
        let (found, sandbox) = (self.find()?, self.loader.sandbox.start()?);
        let client = if self.live { Some(self.connection.connect().await?) } else { None };
        let mut suites = Vec::new();
        for (path, files) in found {
            let tested = Tested::from(Arc::new(self.loader.load_into(&sandbox, &Source::named(&path)?).await?.0));
            ensure!(!files.is_empty() || !tested.plugin.manifest.hubs.is_empty(), self.no_fixtures());
            if let Some(client) = client.as_ref().filter(|_| !tested.plugin.manifest.has_webhooks()) {
                install_missing_crds(client, &tested.plugin.manifest).await?;
            }
            suites.push((tested, files));
        }

        // A live scenario must clean up before the process ends.
        let live = client
            .map(|client| anyhow::Ok(Live { client, interruption: interrupted()?.boxed().shared() }))
            .transpose()?;
        let (mut cases, mut stale) = (Vec::new(), false);
        for (tested, files) in suites {
            let job = |path: PathBuf| sandbox.aside(play(tested.clone(), path, live.clone(), self.update));
            let mut results =
                futures::stream::iter(files).map(job).buffered(if self.live { 1 } else { 2 * threads(8) });
            let mut coverage = Coverage::default();
            while let Some(played) = results.next().await {
                let Played { case, outcome, interrupted } = played?;
                ensure!(!interrupted, "interrupted");
                show(&case)?;
                stale |= !outcome.mismatches.is_empty() && !self.update;
                coverage.add(outcome.coverage);
                cases.push(case);
            }
            if !self.live && self.filter.is_none() && self.dir.is_dir() {
                for case in sandbox.aside(round_trips(tested.plugin.clone())).await? {
                    show(&case)?;
                    cases.push(case);
                }
            }
            let unreached = coverage.unreached(&tested.plugin.manifest);
            if !unreached.is_empty() && !self.live && self.filter.is_none() && self.dir.is_dir() {
                print(&format!("no fixture of {} reaches {}", tested.plugin.manifest.name, unreached.join(", ")))?;
            }
        }
        self.conclude(&cases, stale)
    }

    /// The fixtures, by their plugin.
    fn find(&self) -> Result<BTreeMap<PathBuf, Vec<PathBuf>>> {
        ensure!(self.dir.exists(), "{} does not exist", self.dir.display());
        let mut found: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
        for file in input::find(&self.dir, &|name| SUFFIXES.iter().any(|suffix| name.ends_with(suffix)))? {
            if self.filter.as_ref().is_none_or(|filter| file.to_string_lossy().contains(filter)) {
                found.entry(self.plugin.clone().map_or_else(|| nearest_project(&file), Ok)?).or_default().push(file);
            }
        }
        // It may have conversions to check.
        if found.is_empty() && self.filter.is_none() && !self.live {
            let built = self.dir.join(COMPONENT_FILE).is_file().then(|| self.dir.clone());
            found.extend(self.plugin.clone().or(built).map(|plugin| (plugin, Vec::new())));
        }
        ensure!(!found.is_empty(), self.no_fixtures());
        Ok(found)
    }

    fn no_fixtures(&self) -> String {
        let (suffix, dir) = (SUFFIXES[0], self.dir.display());
        let filtered = if self.filter.is_some() { " whose path fits the filter" } else { "" };
        format!("there is no *{suffix}{filtered} under {dir}: write one, or make one with `peapod record`")
    }

    fn conclude(&self, cases: &[Case], stale: bool) -> Result<()> {
        if let Some(path) = &self.junit {
            write_atomically(path, junit::report(cases).as_bytes())?;
        }
        let count = |wanted: fn(&Verdict) -> bool| cases.iter().filter(|case| wanted(&case.verdict)).count();
        let (failed, skipped) = (
            count(|verdict| matches!(verdict, Verdict::Failed(_))),
            count(|verdict| matches!(verdict, Verdict::Skipped(_))),
        );
        if stale && !self.live {
            let quoted = |path: &Path| match path.to_string_lossy() {
                plain if plain.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) => plain.into_owned(),
                other => format!("'{}'", other.replace('\'', r"'\''")),
            };
            let options = [("plugin", self.plugin.as_deref()), ("filter", self.filter.as_deref().map(Path::new))];
            let options: Vec<String> =
                options.into_iter().filter_map(|(name, value)| Some(format!(" --{name} {}", quoted(value?)))).collect();
            print(&format!(
                "\nIf the plugin is right, run: peapod test {}{} --update",
                quoted(&self.dir),
                options.concat()
            ))?;
        }
        let skips = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        print(&format!("\n{} passed, {failed} failed{skips}", cases.len() - failed - skipped))?;
        if failed > 0 { Err(super::Reported.into()) } else { Ok(()) }
    }
}

/// A project that has not been built is found too, so that the error says to build it.
fn nearest_project(fixture: &Path) -> Result<PathBuf> {
    let is_project = |folder: &&Path| folder.join(COMPONENT_FILE).is_file() || Language::of(folder).is_some();
    match std::path::absolute(fixture)?.ancestors().skip(1).find(is_project) {
        Some(project) => Ok(project.to_owned()),
        None => bail!("there is no {COMPONENT_FILE} above {}: name the plugin with --plugin", fixture.display()),
    }
}

#[derive(Clone)]
struct Live {
    client: Client,
    interruption: Shared<BoxFuture<'static, ()>>,
}

struct Played {
    case: Case,
    outcome: Outcome,
    interrupted: bool,
}

async fn play(tested: Tested, path: PathBuf, live: Option<Live>, update: bool) -> Played {
    let (start, mut outcome, mut was_interrupted) = (Instant::now(), Outcome::default(), false);
    let judge = async {
        let text = input::read(&path)?;
        let fixture = Fixture::parse(&text).map_err(|cause| anyhow!(cause))?;
        outcome = match (live, fixture.waive.get(&Check::Live)) {
            (None, _) => fixture::run(&tested, &fixture, None).await?,
            (Some(_), _) if tested.plugin.manifest.has_webhooks() => {
                return Ok(Verdict::Skipped("the plugin has webhooks, which only a running host can serve".into()));
            }
            (Some(_), Some(reason)) => return Ok(Verdict::Skipped(reason.clone())),
            (Some(Live { client, interruption }), None) => {
                let throwaway = Throwaway::on(client);
                let result = tokio::select! {
                    result = fixture::run(&tested, &fixture, Some(throwaway.clone())) => Some(result),
                    () = interruption => None,
                };
                was_interrupted = result.is_none();
                throwaway.delete_all().await.map_err(|failure| failure.fault("clean up"))?;
                result.context("interrupted")??
            }
        };
        let updates = update && !outcome.mismatches.is_empty();
        if updates {
            write_atomically(
                &path,
                fixture::rewrite(&text, &outcome.actual).map_err(|cause| anyhow!(cause))?.as_bytes(),
            )?;
        }
        anyhow::Ok(match complaints(&outcome, update) {
            lines if !lines.is_empty() => Verdict::Failed(lines),
            _ if updates => Verdict::Updated,
            _ => Verdict::Passed,
        })
    };
    let verdict = judge.await.unwrap_or_else(|error| Verdict::Failed(vec![one_line(&format!("{error:#}"))]));
    let name = one_line(&path.strip_prefix(".").unwrap_or(&path).to_string_lossy());
    Played { case: Case { name, took: start.elapsed(), verdict }, outcome, interrupted: was_interrupted }
}

async fn round_trips(plugin: Arc<Plugin>) -> Vec<Case> {
    let mut cases = Vec::new();
    for hub in &plugin.manifest.hubs {
        let start = Instant::now();
        let verdict = match fixture::check_round_trips(&plugin, hub).await {
            Ok(lines) if lines.is_empty() => Verdict::Passed,
            Ok(lines) => {
                let cure =
                    "Correct the conversion or narrow the schema. If a loss is intended, mark its path as lossy.";
                Verdict::Failed(lines.iter().map(|line| one_line(line)).chain([cure.into()]).collect())
            }
            Err(reason) => Verdict::Skipped(reason),
        };
        cases.push(Case { name: format!("round trips of {}", hub.crd), took: start.elapsed(), verdict });
    }
    cases
}

fn complaints(outcome: &Outcome, updated: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for mismatch in outcome.mismatches.iter().filter(|_| !updated) {
        lines.push(format!("expectation {} does not hold (- expected, + actual):", mismatch.expectation));
        lines.extend(difference::lines(&mismatch.expected, &mismatch.actual));
    }
    for (check, finding) in &outcome.findings {
        lines.push(format!("the check `{}` fails: {}", check.name(), one_line(finding)));
        lines.push(format!("  If that is intended, add `waive: {{{}: <the reason>}}` to the fixture.", check.name()));
    }
    lines
}

fn show(Case { name, verdict, .. }: &Case) -> Result<()> {
    print(&match verdict {
        Verdict::Passed => format!("{}      {name}", paint(GREEN, "ok")),
        Verdict::Updated => format!("{} {name}", paint(GREEN, "updated")),
        Verdict::Skipped(reason) => format!("skipped {name}: {}", one_line(reason)),
        Verdict::Failed(lines) => format!("{}  {name}\n{}", paint(RED, "FAILED"), difference::coloured(lines)),
    })
}
