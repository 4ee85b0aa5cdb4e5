//! `whip package`, and finding the packages that a program uses.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::host::Host;
use crate::output::{counted, table};
use crate::source;
use clap::Subcommand;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use whip_compiler::tidy_path;
use whip_package::authority::check_apart;
use whip_package::lock::{self, Lock};
use whip_package::{Origin, Package, catalog};

#[derive(Subcommand)]
pub enum Command {
    /// Validate manifests
    Check {
        #[arg(value_name = "MANIFEST", required = true)]
        manifests: Vec<String>,
    },
    /// Pin manifests by their hashes
    Lock {
        /// The lock to write; without it, the lock is printed
        #[arg(long, value_name = "PATH")]
        output: Option<String>,
        #[arg(value_name = "MANIFEST", required = true)]
        manifests: Vec<String>,
    },
    /// List the families, scopes and lowerings of constructs, and the reserved keywords
    Catalog,
}

pub fn run(command: &Command, context: &mut Context) -> Result<Exit, Failure> {
    match command {
        Command::Check { manifests } => check(manifests, context),
        Command::Lock { output, manifests } => write_lock(output.as_deref(), manifests, context),
        Command::Catalog => show_catalog(context),
    }
}

fn read_all(context: &Context, paths: &[String]) -> Result<Vec<Package>, Failure> {
    let read = |path: &String| {
        let text = source::read(context.host, path).map_err(|failure| failure.message)?;
        Package::read(&text, Origin::ThirdParty).map_err(|fault| format!("in `{path}`: {fault}"))
    };
    let packages = paths.iter().map(read).collect::<Result<_, String>>();
    packages.map_err(|fault| Failure::new(Kind::Input, fault))
}

fn check(paths: &[String], context: &mut Context) -> Result<Exit, Failure> {
    let packages = read_all(context, paths)?;
    let checked = || paths.iter().zip(&packages);
    let entries = checked().map(|(path, Package { manifest, sha256 })| {
        json!({
            "path": path,
            "package_id": manifest.package_id,
            "name": manifest.name,
            "version": manifest.version,
            "manifest_sha256": sha256,
        })
    });
    let report = json!({"status": "ok", "packages": entries.collect::<Vec<_>>()});
    let line = |(path, Package { manifest, .. }): (&String, &Package)| {
        format!("{path}: package {} {} is ok\n", manifest.name, manifest.version)
    };
    context.output.succeed(&report, || checked().map(line).collect())
}

fn write_lock(
    output: Option<&str>,
    paths: &[String],
    context: &mut Context,
) -> Result<Exit, Failure> {
    let folder = absolute(folder_of(output.unwrap_or_default()));
    let relative_paths =
        paths.iter().map(|path| lock::relative(&absolute(Path::new(path)), &folder));
    let packages = read_all(context, paths)?;
    let lock = check_apart(&packages)
        .and_then(|()| Lock::of(packages.into_iter().zip(relative_paths)))
        .map_err(|fault| Failure::new(Kind::Input, fault))?;
    let text = serde_json::to_string_pretty(&lock).expect("a lock has only strings") + "\n";
    let Some(path) = output else { return context.output.succeed(&lock, || text) };
    whip_providers::files::replace(Path::new(path), &text)
        .map_err(|error| Failure::new(Kind::Io, format!("cannot write `{path}`: {error}")))?;
    let packages = counted(lock.packages.len() as u64, "package");
    context.output.succeed(&lock, || format!("Locked {packages} in {path}\n"))
}

fn show_catalog(context: &mut Context) -> Result<Exit, Failure> {
    let keywords: BTreeSet<_> =
        catalog::core_keywords().chain(catalog::standard_keywords()).collect();
    let report = json!({
        "families": catalog::FAMILIES,
        "core_families": catalog::CORE_FAMILIES,
        "reserved_keywords": keywords,
    });
    let text = || {
        let rows = catalog::FAMILIES.iter().map(|family| {
            let (open, reserved) = (family.open_lowerings, family.reserved_lowerings);
            [family.id.into(), family.scope.into(), open.join(", "), reserved.join(", ")]
        });
        format!(
            "{}\nCore only: {}\nReserved keywords: {}\n",
            table(["FAMILY", "SCOPE", "OPEN LOWERINGS", "RESERVED LOWERINGS"], rows, ""),
            catalog::CORE_FAMILIES.join(", "),
            Vec::from_iter(keywords).join(", ")
        )
    };
    context.output.succeed(&report, text)
}

/// The packages named in `used`, from the given lock or else the one nearest to the program.
pub fn locked(
    context: &Context,
    program: &str,
    given: Option<&str>,
    used: &BTreeSet<&str>,
) -> Result<Vec<Package>, Failure> {
    let path = match (given, used.first()) {
        (Some(path), _) => path.into(),
        (None, None) => return Ok(Vec::new()),
        (None, Some(name)) => nearest_lock(context.host, program).ok_or_else(|| {
            let message = format!(
                "`{program}` uses the package `{name}`, and has no lock; \
                 run `whip package lock --output whip.lock MANIFEST`"
            );
            Failure::new(Kind::PackageLock, message)
        })?,
    };
    let refuse = |why| Failure::new(Kind::PackageLock, format!("the lock `{path}`: {why}"));
    let read = |path: &str| source::read(context.host, path).map_err(|failure| failure.message);
    let beside = |manifest: &str| read(&folder_of(&path).join(manifest).to_string_lossy());
    let lock = read(&path).and_then(|text| Lock::read(&text)).map_err(refuse)?;
    lock.used(used, beside).map_err(refuse)
}

/// The path of each manifest in that lock. A lock that cannot be read has none.
pub fn manifests(host: &Host, program: &str, given: Option<&str>) -> Vec<PathBuf> {
    let listed = |path: String| {
        let lock = Lock::read(&source::read(host, &path).ok()?).ok()?;
        let beside = |entry: &lock::Entry| {
            let lock::Source::Path { path: manifest } = &entry.source;
            folder_of(&path).join(manifest)
        };
        Some(lock.packages.iter().map(beside).collect())
    };
    let path = given.map(String::from).or_else(|| nearest_lock(host, program));
    path.and_then(listed).unwrap_or_default()
}

fn nearest_lock(host: &Host, program: &str) -> Option<String> {
    let places = lock::places(&absolute(folder_of(program)), &absolute(Path::new("")));
    // While Codex may write, a folder stands in for a lock that is missing.
    places.into_iter().find(|path| !host.path(path).is_dir() && host.open(path).is_ok())
}

pub fn folder_of(path: &str) -> &Path {
    Path::new(path).parent().unwrap_or(Path::new(""))
}

fn absolute(path: &Path) -> PathBuf {
    tidy_path(&std::env::current_dir().unwrap_or_default().join(path))
}
