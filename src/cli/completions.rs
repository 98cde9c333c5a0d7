//! `msgx completions`.

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, print};

/// Print a script that completes commands and options in a shell
#[derive(Args)]
#[command(after_help = "Examples:\n  source <(msgx completions bash)\n  msgx completions zsh > ~/.zfunc/_msgx")]
pub(super) struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "msgx", &mut script);
        print(String::from_utf8_lossy(&script))
    }
}
