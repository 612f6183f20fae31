use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, print};

/// Print a completion script for a shell
#[derive(Args)]
#[command(after_help = "Examples:
  source <(peapod completions bash)
  peapod completions fish > ~/.config/fish/completions/peapod.fish")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "peapod", &mut script);
        print(&String::from_utf8_lossy(&script))
    }
}
