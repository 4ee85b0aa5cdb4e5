//! Makes, writes out and replays the traces of the TLA+ models.

use anyhow::{Context, Result, ensure};
use clap::Parser;
use std::io::{Write, read_to_string, stdin, stdout};
use std::path::{Path, PathBuf};
use whip_traces::histories::trial::Trial;
use whip_traces::{corpus, histories, itf, tier, tlc};

#[derive(Parser)]
#[command(about)]
enum Task {
    /// Turn the edges that TLC printed, on stdin, into a graph file
    Graph,
    /// Turn the counterexample that TLC printed, on stdin, into an ITF trace
    Counterexample,
    /// Write the ITF traces that cover each graph, as FOLDER/MODEL/NUMBER.itf.json
    Write {
        folder: PathBuf,
        /// All of them, if none is named
        models: Vec<String>,
    },
    /// Write the `traces` tier of `whip conform` afresh, in conformance/traces
    Tier,
    /// Print the TLA+ module of the simulation's histories and these trials', with tampered copies
    Histories {
        /// The first seed of the simulation
        #[arg(long, default_value_t = 0)]
        seed: u32,
        /// How many seeds
        #[arg(long, default_value_t = 0)]
        cases: u32,
        /// Files that trials left in the folder `WHIP_HISTORIES`
        trials: Vec<PathBuf>,
    },
    /// Replay ITF traces, or else every committed graph and counterexample
    Replay { traces: Vec<PathBuf> },
}

fn main() -> Result<()> {
    let print = |text: String| Ok(stdout().write_all(text.as_bytes())?);
    match Task::parse() {
        Task::Graph => print(tlc::graph(&read_to_string(stdin())?)?.write()?),
        Task::Counterexample => print(itf::write(&tlc::counterexample(&read_to_string(stdin())?)?)),
        Task::Write { folder, models } => {
            let models = if models.is_empty() { corpus::models()? } else { models };
            models.iter().try_for_each(|model| print(write(&folder.join(model), model)?))
        }
        Task::Tier => {
            let (files, folder) = (tier::files()?, tier::folder());
            std::fs::remove_dir_all(&folder).and_then(|()| std::fs::create_dir(&folder))?;
            Ok(files.iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?)
        }
        Task::Histories { seed, cases, trials } => {
            let seeds = whip_simulation::observe(seed.into()..u64::from(seed) + u64::from(cases));
            let mut all: Vec<_> = seeds
                .flat_map(|(seed, seen)| histories::of(&format!("seed {seed}"), &seen))
                .collect();
            for path in trials {
                let read = || {
                    anyhow::Ok(whip_core::json::read::<Trial>(&std::fs::read_to_string(&path)?)?)
                };
                let trial = read().with_context(|| path.display().to_string())?;
                all.extend(histories::of("trial", &trial.observations()));
            }
            ensure!(!all.is_empty(), "there is no history: give --cases or a trial's file");
            all.extend(histories::tampered(&all));
            print(histories::module(&all))
        }
        Task::Replay { traces } => replay(&traces),
    }
}

fn write(folder: &Path, model: &str) -> Result<String> {
    let graph = corpus::graph(model)?;
    let paths = graph.cover();
    std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    for (number, path) in paths.iter().enumerate() {
        std::fs::write(folder.join(format!("{number}.itf.json")), itf::write(&graph.trace(path)))?;
    }
    Ok(format!("{}: {} traces\n", folder.display(), paths.len()))
}

fn replay(traces: &[PathBuf]) -> Result<()> {
    let verdicts: Vec<corpus::Verdict> = if traces.is_empty() {
        corpus::replay_graphs()?.into_iter().chain(corpus::replay_counterexamples()?).collect()
    } else {
        let replay = |path: &Path| corpus::replay_trace(&std::fs::read_to_string(path)?);
        traces.iter().map(|path| (path.display().to_string(), replay(path))).collect()
    };
    for (file, account) in &verdicts {
        match account {
            Ok(account) => writeln!(stdout(), "ok {file}: {account}")?,
            Err(error) => writeln!(stdout(), "failed {file}: {error:#}")?,
        }
    }
    let failed = verdicts.iter().filter(|(_, account)| account.is_err()).count();
    ensure!(failed == 0, "{failed} of {} replays failed", verdicts.len());
    Ok(())
}
