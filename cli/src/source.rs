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
use std::sync::Arc;
use whip_compiler::{Bundle, Diagnostic, Options};
use whip_core::ir::{Program, Workflow};
use whip_core::scenario::Scenario;
use whip_core::value::Value;
use whip_core::{decode, document, json, limits};
use whip_engine::driver::Driver;
use whip_engine::governed::Terms;
use whip_engine::instance::{Environment, Instance};
use whip_package::Package;
use whip_policy::{Fence, Governance};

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
    pub program: Arc<Program>,
    /// As [`whole_text`] gives it.
    pub source: String,
    pub warnings: Vec<Diagnostic>,
    pub policy: Option<Admitted>,
}

/// A policy, and the workflows that it has accepted.
pub type Admitted = (Terms, Vec<Workflow>);

impl Loaded {
    /// A run with no store cannot tell later programs where it has put labelled files.
    pub fn require_remembered_roots(&self, host: &crate::host::Host) -> Result<(), Failure> {
        let Some((terms, _)) = &self.policy else { return Ok(()) };
        let governance =
            terms.governance(&host.directory, host.places.store_folder().as_deref())?;
        let Some((handle, root)) = governance.unremembered_root(&self.program) else {
            return Ok(());
        };
        let message = format!(
            "`--no-store` cannot remember that `{root}` has the label of `{handle}`; \
             leave it out, or make the grant's address `fs:{root}`",
            root = root.display()
        );
        Err(Failure::new(Kind::Refused, message))
    }

    /// Creates an instance, which keeps the policy that accepted its program.
    pub fn start<'a>(
        &self,
        driver: &Driver<'a>,
        environment: Environment<'a>,
        file: &str,
        input: Value,
    ) -> Result<Instance<'a>, Failure> {
        let (program, text) = (self.program.clone(), (&*self.source, Path::new(file)));
        Ok(match &self.policy {
            Some((terms, all)) => {
                driver.start_under((terms, all), environment, program, text, input)
            }
            None => driver.start(environment, program, text, input),
        }?)
    }
}

/// All that the compiler needs from outside.
struct Gathered {
    bundle: Bundle,
    packages: Vec<Package>,
    hosted_scripts: Option<BTreeSet<String>>,
}

impl Gathered {
    fn read(
        context: &Context,
        path: &str,
        args: &Args,
        governance: Option<&Governance>,
    ) -> Result<Self, Failure> {
        let (host, main) = (context.host, context.host.path(path));
        let fence = governance.map(|it| Fence::new(it.clone(), <_>::default(), <_>::default()));
        let include = |path: &str| {
            fence.iter().try_for_each(|fence| fence.admit_text(&host.path(path), &main))?;
            read_text(host, path)
        };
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
        Ok(Loaded { program: program.into(), source: self.text(), warnings, policy: None })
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
    terms: Option<Terms>,
    bundle: Bundle,
}

impl Judged {
    /// The program, unless the policy denies it. That is shown on stderr.
    pub fn admit(self, context: &mut Context, path: &str) -> Result<Loaded, Failure> {
        self.judgement.iter().try_for_each(|it| it.enforce(context, &self.bundle, path))?;
        let policy = self.terms.zip(self.judgement.map(Judgement::into_workflows));
        Ok(Loaded { policy, ..self.loaded })
    }
}

/// Compiles a file, and shows its diagnostics on stderr. Under a policy, it gives all its workflows too.
pub fn compile(
    context: &mut Context,
    (path, args): (&str, &Args),
    governance: Option<&Governance>,
) -> Result<(Loaded, Vec<Workflow>, Bundle), Failure> {
    let gathered = Gathered::read(context, path, args, governance)?;
    if governance.is_none() {
        return Ok((gathered.load(context, path, args)?, vec![], gathered.bundle));
    }
    let compiled = gathered.bundle.compile_all(&gathered.options(args));
    let ((program, workflows), warnings) = gathered.accept(context, path, compiled)?;
    let loaded =
        Loaded { program: program.into(), source: gathered.text(), warnings, policy: None };
    Ok((loaded, workflows, gathered.bundle))
}

/// Compiles a file, and holds it against the policy in force.
pub fn judge(context: &mut Context, path: &str, args: &Args) -> Result<Judged, Failure> {
    let (terms, governance) =
        governance::in_force(context)?.map(|it| (it.terms, it.governance)).unzip();
    let (loaded, workflows, bundle) = compile(context, (path, args), governance.as_ref())?;
    let judgement = governance.map(|governance| Judgement::of(workflows, governance));
    Ok(Judged { loaded, judgement, terms, bundle })
}

/// Compiles a program that is to run, and so must pass the policy in force.
pub fn load_governed(context: &mut Context, path: &str, args: &Args) -> Result<Loaded, Failure> {
    judge(context, path, args)?.admit(context, path)
}

/// Compiles a program that will not run, and shows its diagnostics on stderr.
pub fn load(context: &mut Context, path: &str, args: &Args) -> Result<Loaded, Failure> {
    Gathered::read(context, path, args, None)?.load(context, path, args)
}

/// Compiles the `test` blocks of a file, and shows its diagnostics on stderr. A file that has any
/// must pass the policy in force.
pub fn scenarios(
    context: &mut Context,
    path: &str,
    args: &Args,
) -> Result<(Vec<Scenario>, Option<Admitted>), Failure> {
    let (terms, governance) =
        governance::in_force(context)?.map(|it| (it.terms, it.governance)).unzip();
    let gathered = Gathered::read(context, path, args, governance.as_ref())?;
    let compiled = gathered.bundle.scenarios(&gathered.options(args));
    let (scenarios, _) = gathered.accept(context, path, compiled)?;
    let Some((first, governance)) = scenarios.first().zip(governance) else {
        return Ok((scenarios, None));
    };
    let options = Options { root: Some(&first.workflow), ..gathered.options(args) };
    let (compiled, mut diagnostics) = gathered.bundle.compile_all(&options);
    diagnostics.retain(Diagnostic::is_error);
    let ((_, workflows), _) = gathered.accept(context, path, (compiled, diagnostics))?;
    let judgement = Judgement::of(workflows, governance);
    judgement.enforce(context, &gathered.bundle, path)?;
    Ok((scenarios, terms.map(|terms| (terms, judgement.into_workflows()))))
}

/// What a version's key hashes: the normalized file, its includes and the hashes of its packages.
pub fn whole_text(context: &Context, path: &str, args: &Args) -> Result<String, Failure> {
    Ok(Gathered::read(context, path, args, None)?.text())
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

/// The value of a flag that takes JSON.
pub fn flag_json(flag: &str, text: &str) -> Result<serde_json::Value, Failure> {
    let invalid = |message| Failure::new(Kind::Input, message);
    if !json::nests_within(text, limits::NESTING) {
        return Err(invalid(format!("{flag} nests past the limit of {} levels", limits::NESTING)));
    }
    let document = json::read(text).map_err(|e| invalid(format!("{flag} is not JSON: {e}")))?;
    json::read::<json::DistinctKeys>(text).map_err(|e| invalid(format!("in {flag}, {e}")))?;
    Ok(document)
}

pub fn parse_input(given: Option<&str>, program: &Program) -> Result<Value, Failure> {
    let Some(text) = given else {
        return decode::input(program, &serde_json::json!({})).map_err(|misfit| {
            Failure::new(
                Kind::Input,
                format!("--input is needed by workflow {}: {misfit}", program.workflow),
            )
        });
    };
    parse_named_input("--input", text, program)
}

/// `name` is what messages call the text.
pub fn parse_named_input(name: &str, text: &str, program: &Program) -> Result<Value, Failure> {
    let document = flag_json(name, &whip_compiler::normalize(text))?;
    decode::input(program, &document).map_err(|misfit| {
        Failure::new(
            Kind::Input,
            format!("{name} does not fit workflow {}: {misfit}", program.workflow),
        )
    })
}
