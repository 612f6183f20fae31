//! The command line, one file for each command. No other module prints.

mod build;
mod cluster;
mod completions;
mod egress;
mod graph;
mod inspect;
mod logging;
mod release;
mod run;
mod sandbox;
mod settings;
mod text_file;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::sandbox::{COMPILE_COMMAND, compile_stdin};

/// Runs Kubernetes operators that are compiled to WebAssembly, many in one process.
#[derive(Parser)]
#[command(
    name = "peapod",
    version,
    after_help = "Examples:
  peapod build greeting            compile the project in ./greeting
  peapod inspect greeting          see what it may touch
  peapod run greeting website      serve two plugins on the current cluster

Exit status: 0 fine, 1 a failure, 2 misuse."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Logging,
}

#[derive(Subcommand)]
enum Command {
    Build(build::Build),
    Inspect(inspect::Inspect),
    Graph(graph::Graph),
    Run(run::Run),
    Release(release::Release),
    Completions(completions::Completions),
}

impl Cli {
    fn run(self) -> ExitCode {
        self.logging.start();
        let done = match self.command {
            Command::Build(build) => block_on(build.run()),
            Command::Inspect(inspect) => block_on(inspect.run()),
            Command::Graph(graph) => block_on(graph.run()),
            Command::Release(release) => block_on(release.run()),
            Command::Run(run) => block_on(run.run()),
            Command::Completions(completions) => completions.run(),
        };
        done.map_or_else(|error| self.logging.fail(&error), |()| ExitCode::SUCCESS)
    }
}

/// The whole program. The compiler's command stays out of clap, and so out of help and completions.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|command| command == COMPILE_COMMAND) {
        return compile_stdin().map_or_else(|error| logging::print_error(&error), |()| ExitCode::SUCCESS);
    }
    Cli::parse().run()
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(sandbox::threads(4))
        .thread_name("host")
        .enable_all()
        .build()?;
    let done = runtime.block_on(command);
    runtime.shutdown_background();
    done
}

/// Prints a result. A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
