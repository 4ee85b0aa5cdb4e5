//! The `whip` command.

mod adapter;
mod bench;
mod check;
mod cli;
mod conform;
mod control;
mod coordination;
mod drive;
mod duration;
mod envelope;
mod explain;
mod explore;
mod failure;
mod fmt;
mod fuzz;
mod gov;
mod governance;
mod graph;
mod help;
mod host;
mod inbox;
mod ingress;
mod init;
mod inspect;
mod issues;
mod operate;
mod output;
mod package;
mod providers;
mod retention;
mod shrink;
mod simulate;
mod source;
mod summary;
mod terminal;
mod test;

use std::io::{BufWriter, IsTerminal};
use std::process::ExitCode;
use whip_process::interrupt::Watch;

fn main() -> ExitCode {
    let cli = help::parse();
    // Programs and values within the limits nest deeper than a default stack allows. A thread would
    // do too, but glibc's allocator is slower once there is a second one.
    ExitCode::from(stacker::grow(whip_core::limits::STACK_BYTES, || run(cli)) as u8)
}

fn run(cli: cli::Cli) -> failure::Exit {
    let color = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let (mut stdout, mut stderr) = (BufWriter::new(std::io::stdout()), std::io::stderr());
    let mut output = output::Output::new(&mut stdout, &mut stderr, cli.globals.json, color);
    let _watch = match cli.has_targets().then(Watch::start).transpose() {
        Ok(watch) => watch,
        Err(error) => {
            let problem = format!("cannot catch signals: {error}");
            return output.fail(&failure::Failure::new(failure::Kind::Io, problem));
        }
    };
    let host = host::Host::machine(&cli.globals);
    cli.run(&host, output)
}
