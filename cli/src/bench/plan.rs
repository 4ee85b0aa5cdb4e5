//! What the arguments of `whip bench` ask for: which programs, at which sizes, on which subjects.

use super::Arguments;
use crate::cli::{Context, KernelChoice};
use crate::failure::{Failure, Kind};
use crate::source::{self, Loaded};
use std::path::Path;
use whip_bench::job::Work;
use whip_bench::workloads::{self, WORKLOADS, Workload};

pub enum Subject {
    Kernel(KernelChoice),
    Adapter(String),
    Peer { name: String, command: String },
}

pub struct Program {
    pub name: String,
    pub built_in: Option<&'static Workload>,
    pub sizes: Vec<u64>,
    pub path: String,
    loaded: Loaded,
    /// The start input, with `N` standing for the size.
    input: String,
}

pub fn usage(message: String) -> Failure {
    Failure::new(Kind::Input, message)
}

pub fn subjects(arguments: &Arguments, context: &Context) -> Result<Vec<Subject>, Failure> {
    let kernels = match context.globals.kernel.unwrap_or_default() {
        KernelChoice::Both => vec![KernelChoice::Optimized, KernelChoice::Reference],
        chosen => vec![chosen],
    };
    let mut subjects: Vec<_> = kernels.into_iter().map(Subject::Kernel).collect();
    subjects.extend(arguments.adapter.iter().cloned().map(Subject::Adapter));
    for peer in &arguments.peer {
        let malformed = || usage(format!("--peer `{peer}` is not NAME=CMD"));
        let (name, command) = peer.split_once('=').ok_or_else(malformed)?;
        subjects.push(Subject::Peer { name: name.into(), command: command.into() });
    }
    Ok(subjects)
}

/// Each is compiled, and its inputs are checked, before anything runs.
pub fn programs(
    arguments: &Arguments,
    folder: &Path,
    context: &mut Context,
) -> Result<Vec<Program>, Failure> {
    let mut names: Vec<&str> = vec![];
    let all = WORKLOADS.iter().map(|it| it.name).filter(|_| arguments.workloads.is_empty());
    for name in all.chain(arguments.workloads.iter().map(String::as_str)) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    names.into_iter().map(|name| program(name, arguments, folder, context)).collect()
}

fn program(
    name: &str,
    arguments: &Arguments,
    folder: &Path,
    context: &mut Context,
) -> Result<Program, Failure> {
    let built_in = Workload::named(name);
    let (mut sizes, mut path, mut input) = (arguments.sizes.clone(), name.into(), workloads::INPUT);
    if let Some(workload) = built_in {
        path = write(folder, name, workload.source)?;
        let has_oracle = !matches!(context.globals.kernel, None | Some(KernelChoice::Optimized));
        let largest =
            if arguments.small || has_oracle { workload.small_size } else { workload.size };
        if sizes.is_empty() {
            let parts = if arguments.variants { &[1][..] } else { &[8, 4, 2, 1] };
            sizes = parts.iter().map(|part| largest.div_ceil(*part)).collect();
        }
    } else if !context.host.path(name).exists() {
        return Err(usage(format!("`{name}` is no file, nor a workload of `whip bench --list`")));
    } else if arguments.variants {
        return Err(usage(format!("--variants takes built-in workloads, and `{name}` is a file")));
    } else if sizes.is_empty() {
        return Err(usage(format!("`{name}` needs --sizes, such as --sizes 100,1000,10000")));
    } else {
        input = context.globals.input.as_deref().unwrap_or(input);
    }
    sizes.sort_unstable();
    sizes.dedup();
    let input = input.to_string();
    let loaded = source::load_governed(context, &path, &source::Args::default())?;
    source::parse_input(Some(&workloads::input(&input, sizes[0])), &loaded.program)?;
    Ok(Program { name: name.into(), built_in, sizes, path, loaded, input })
}

/// Gives the path of the file.
pub fn write(folder: &Path, name: &str, source: &str) -> Result<String, Failure> {
    let file = folder.join(format!("{name}.whip"));
    let path = file.to_string_lossy().into_owned();
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&file, source));
    written.map_err(|error| Failure::new(Kind::Io, format!("cannot write `{path}`: {error}")))?;
    Ok(path)
}

impl Subject {
    pub fn name(&self) -> &str {
        match self {
            Self::Kernel(kernel) => kernel.name(),
            Self::Adapter(name) | Self::Peer { name, .. } => name,
        }
    }

    /// A kernel runs the file at `path`, which holds the program or a variant of it.
    pub fn work(
        &self,
        whip: &str,
        program: &Program,
        path: &str,
        size: u64,
    ) -> Result<Work, String> {
        let input = workloads::input(&program.input, size);
        let command =
            |words: &[&str]| Work::Command(words.iter().map(|it| it.to_string()).collect());
        Ok(match self {
            Self::Kernel(kernel) => command(&[
                whip,
                "--json",
                "dev",
                "--no-store",
                "--require-completed",
                &format!("--kernel={}", kernel.name()),
                &format!("--input={input}"),
                &format!("--max-firings={}", i64::MAX),
                &format!("--max-iterations={}", i64::MAX),
                "--",
                path,
            ]),
            Self::Peer { command: peer, .. } => {
                let script = format!("exec {peer} \"$@\"");
                command(&["sh", "-c", &script, "sh", &program.name, &size.to_string()])
            }
            Self::Adapter(adapter) => {
                let Loaded { program, source, .. } = &program.loaded;
                Work::Adapter {
                    command: adapter.clone(),
                    input: source::parse_input(Some(&input), program).map_err(|it| it.message)?,
                    program: Box::new((**program).clone()),
                    source: source.clone(),
                }
            }
        })
    }
}
