//! Reading what a user hands over: a program's files, its packages, and the start input.

use crate::cli::Context;
use crate::failure::{Failure, Kind};
use crate::governance::{self, Judgement};
use crate::host::Host;
use crate::output::counted;
use crate::package;
use clap::ValueEnum;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use whip_compiler::{Bundle, Diagnostic, Options};
use whip_core::ir::Program;
use whip_core::scenario::Scenario;
use whip_core::value::Value;
use whip_core::{decode, document, json, limits};
use whip_package::Package;

// The flags of every command that compiles a program. A doc comment would become their help text.
#[derive(clap::Args, Clone, Default)]
#[group(id = "source")]
pub struct Args {
    /// The workflow to compile, when a file has several
    #[arg(long, value_name = "WORKFLOW")]
    pub root: Option<String>,
    /// The lock of the packages that the program uses [default: the nearest whip.lock]
    #[arg(long, value_name = "PATH")]
    pub package_lock: Option<String>,
    /// How `exec` may run commands
    #[arg(long, value_name = "PROFILE", default_value = "dev")]
    pub exec_profile: ExecProfile,
    /// The JSON file that pins the scripts of the hosted profile
    #[arg(long, value_name = "PATH")]
    pub script_manifest: Option<String>,
    /// Leaves the lines of statements out of the IR, which then does not depend on the layout.
    #[arg(skip)]
    pub without_lines: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum ExecProfile {
    /// Shell commands that WHIPPLESCRIPT_EXEC_ALLOW lists
    #[default]
    Dev,
    /// Only the scripts of --script-manifest
    Hosted,
}

pub struct Loaded {
    pub program: Program,
    /// As [`whole_text`] gives it.
    pub source: String,
    pub warnings: Vec<Diagnostic>,
}

/// All that the compiler needs from outside.
struct Gathered {
    bundle: Bundle,
    packages: Vec<Package>,
    hosted_scripts: Option<BTreeSet<String>>,
}

impl Gathered {
    fn read(context: &Context, path: &str, args: &Args) -> Result<Self, Failure> {
        let include = |path: &str| read_text(context.host, path);
        let bundle = Bundle::read(&read(context.host, path)?, path, &include);
        let used = bundle.third_party_packages();
        let packages = package::locked(context, path, args.package_lock.as_deref(), &used)?;
        Ok(Self { bundle, packages, hosted_scripts: hosted_scripts(context, args)? })
    }

    fn options<'a>(&'a self, args: &'a Args) -> Options<'a> {
        let hosted_scripts = self.hosted_scripts.as_ref();
        Options {
            root: args.root.as_deref(),
            packages: &self.packages,
            hosted_scripts,
            lines: !args.without_lines,
        }
    }

    fn text(&self) -> String {
        let pin = |Package { manifest, sha256 }: &Package| {
            format!("\n# package {} {sha256}\n", manifest.name)
        };
        self.bundle.text() + &self.packages.iter().map(pin).collect::<String>()
    }

    fn load(&self, context: &mut Context, path: &str, args: &Args) -> Result<Loaded, Failure> {
        let compiled = self.bundle.compile(&self.options(args));
        let (program, warnings) =
            self.accept(context, path, (compiled.program, compiled.diagnostics))?;
        Ok(Loaded { program, source: self.text(), warnings })
    }

    /// Shows the diagnostics on stderr, and fails if nothing was compiled.
    fn accept<T>(
        &self,
        context: &mut Context,
        path: &str,
        (compiled, diagnostics): (Option<T>, Vec<Diagnostic>),
    ) -> Result<(T, Vec<Diagnostic>), Failure> {
        if !diagnostics.is_empty() {
            context.output.diagnostics(|color| self.bundle.render(&diagnostics, color));
        }
        let Some(compiled) = compiled else { return Err(rejection(path, diagnostics)) };
        Ok((compiled, diagnostics))
    }
}

/// The failure of a file whose diagnostics have been shown.
pub fn rejection(path: &str, diagnostics: Vec<Diagnostic>) -> Failure {
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let message = format!("`{path}` has {}", counted(errors as u64, "error"));
    Failure { diagnostics, ..Failure::new(Kind::Diagnostics, message) }
}

/// A compiled file, and what the policy in force says of it.
pub struct Judged {
    loaded: Loaded,
    /// `None` with no policy.
    pub judgement: Option<Judgement>,
    bundle: Bundle,
}

impl Judged {
    /// The program, unless the policy denies it. That is shown on stderr.
    pub fn admit(self, context: &mut Context, path: &str) -> Result<Loaded, Failure> {
        self.judgement.iter().try_for_each(|it| it.enforce(context, &self.bundle, path))?;
        Ok(self.loaded)
    }
}

/// Compiles a file, and shows its diagnostics on stderr. `earlier` gives the programs that it follows
/// in one instance, and is called only under a policy.
pub fn judge(
    context: &mut Context,
    (path, args): (&str, &Args),
    earlier: impl FnOnce(&mut Context) -> Result<Vec<Program>, Failure>,
) -> Result<Judged, Failure> {
    let governance = governance::in_force(context)?;
    let gathered = Gathered::read(context, path, args)?;
    let Some(governance) = governance else {
        let loaded = gathered.load(context, path, args)?;
        return Ok(Judged { loaded, judgement: None, bundle: gathered.bundle });
    };
    let compiled = gathered.bundle.compile_all(&gathered.options(args));
    let ((program, workflows), warnings) = gathered.accept(context, path, compiled)?;
    Ok(Judged {
        loaded: Loaded { program, source: gathered.text(), warnings },
        judgement: Some(Judgement::of(workflows, &earlier(context)?, governance)),
        bundle: gathered.bundle,
    })
}

/// Compiles a program that is to start, and so must pass the policy in force.
pub fn load_governed(context: &mut Context, path: &str, args: &Args) -> Result<Loaded, Failure> {
    judge(context, (path, args), |_| Ok(vec![]))?.admit(context, path)
}

/// Compiles a program whose effects will not run, and shows its diagnostics on stderr.
pub fn load(context: &mut Context, path: &str, args: &Args) -> Result<Loaded, Failure> {
    Gathered::read(context, path, args)?.load(context, path, args)
}

/// Compiles the `test` blocks of a file, and shows its diagnostics on stderr.
pub fn scenarios(context: &mut Context, path: &str, args: &Args) -> Result<Vec<Scenario>, Failure> {
    let gathered = Gathered::read(context, path, args)?;
    let compiled = gathered.bundle.scenarios(&gathered.options(args));
    Ok(gathered.accept(context, path, compiled)?.0)
}

/// What a version's key hashes: the normalized file, its includes and the hashes of its packages.
pub fn whole_text(context: &Context, path: &str, args: &Args) -> Result<String, Failure> {
    Ok(Gathered::read(context, path, args)?.text())
}

fn hosted_scripts(context: &Context, args: &Args) -> Result<Option<BTreeSet<String>>, Failure> {
    match (args.exec_profile, &args.script_manifest) {
        (ExecProfile::Dev, _) => Ok(None),
        (ExecProfile::Hosted, None) => Ok(Some(BTreeSet::new())),
        (ExecProfile::Hosted, Some(path)) => {
            let text = read(context.host, path)?;
            let scripts = document::text(text.as_bytes()).and_then(document::value);
            let scripts: BTreeMap<String, serde_json::Value> = scripts
                .and_then(|json| serde_json::from_value(json).map_err(|error| error.to_string()))
                .map_err(|problem| {
                    Failure::new(Kind::Input, format!("`{path}` is no script manifest: {problem}"))
                })?;
            Ok(Some(scripts.into_keys().collect()))
        }
    }
}

/// A file as it is given; of a folder, each `.whip` file below it that is not hidden, by name.
pub fn find_programs(
    context: &Context,
    path: &Path,
    found: &mut Vec<String>,
) -> Result<(), Failure> {
    let place = context.host.path(path);
    if !place.is_dir() {
        found.push(path.to_string_lossy().into());
        return Ok(());
    }
    let unreadable = |e| Failure::new(Kind::Io, format!("cannot read `{}`: {e}", path.display()));
    let entries = place.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries.map_err(unreadable)?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let (name, below) = (entry.file_name(), path.join(entry.file_name()));
        // A link to a folder is not followed, since it may lead in a circle.
        let wanted = entry.file_type().map_err(unreadable)?.is_dir()
            || (below.extension().is_some_and(|end| end == "whip") && entry.path().is_file());
        if wanted && !name.to_string_lossy().starts_with('.') {
            find_programs(context, &below, found)?;
        }
    }
    Ok(())
}

/// The text of a file.
pub fn read(host: &Host, path: &str) -> Result<String, Failure> {
    read_text(host, path)
        .map_err(|cause| Failure::new(Kind::Io, format!("cannot read `{path}`: {cause}")))
}

pub fn read_stdin() -> Result<String, Failure> {
    text_of(std::io::stdin())
        .map_err(|cause| Failure::new(Kind::Io, format!("cannot read stdin: {cause}")))
}

fn read_text(host: &Host, path: &str) -> Result<String, String> {
    text_of(host.open(path).map_err(|e| e.to_string())?)
}

fn text_of(file: impl Read) -> Result<String, String> {
    let mut bytes = vec![];
    file.take(limits::SOURCE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|e| e.to_string())?;
    if bytes.len() > limits::SOURCE_BYTES {
        let limit = limits::SOURCE_BYTES >> 20;
        return Err(format!("it is past the limit of {limit} MiB of source"));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|byte| *byte == b'\n').count();
        format!("line {line} is not UTF-8; save the file with the UTF-8 encoding")
    })
}

/// The value of `--input`, which must match the workflow's inputs exactly.
pub fn input(context: &Context, program: &Program) -> Result<Value, Failure> {
    parse_input(context.globals.input.as_deref(), program)
}

pub fn parse_input(given: Option<&str>, program: &Program) -> Result<Value, Failure> {
    let invalid = |message| Failure::new(Kind::Input, message);
    let text = whip_compiler::normalize(given.unwrap_or("{}"));
    if !json::nests_within(&text, limits::NESTING) {
        return Err(invalid(format!("--input nests past the limit of {} levels", limits::NESTING)));
    }
    let document = json::read(&text).map_err(|e| invalid(format!("--input is not JSON: {e}")))?;
    json::read::<json::DistinctKeys>(&text).map_err(|e| invalid(format!("in --input, {e}")))?;
    decode::input(program, &document).map_err(|misfit| {
        let lead = if given.is_some() { "--input does not fit" } else { "--input is needed by" };
        invalid(format!("{lead} workflow {}: {misfit}", program.workflow))
    })
}
