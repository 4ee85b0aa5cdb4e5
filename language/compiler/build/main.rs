//! Generates code from the manifests in `std/`: grammar rules, a table for the parser, and enums.
//!
//! The lowering sees a construct only through those enums. A manifest that drifts from it, in a
//! keyword, a lowering target or a part, is therefore a type error, and no list has to repeat it.

mod enums;
mod parser;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};
use whip_package::construct::{Grammar, Part, PartKind};
use whip_package::{Origin, Package};

const MANIFESTS: &str = "std";

/// A construct of a built-in package.
struct Construct {
    package: String,
    lowering_target: String,
    grammar: Grammar,
}

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed={MANIFESTS}");
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(fault) => {
            eprintln!("error: {fault}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<(), Box<dyn std::error::Error>> {
    let entries = fs::read_dir(MANIFESTS)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<std::io::Result<Vec<PathBuf>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    let mut constructs = Vec::new();
    for path in &paths {
        constructs.extend(read(path).map_err(|fault| format!("{}: {fault}", path.display()))?);
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("table.rs"), parser::table(&constructs))?;
    fs::write(out.join("grammar.rs"), parser::grammar(&constructs))?;
    fs::write(out.join("enums.rs"), enums::enums(&constructs))?;
    // The tests run this very program on damaged manifests.
    println!("cargo::rustc-env=WHIP_BUILD_SCRIPT={}", env::current_exe()?.display());
    Ok(())
}

fn read(path: &Path) -> Result<Vec<Construct>, String> {
    let text = fs::read_to_string(path).map_err(|error| error.to_string())?;
    let manifest = Package::read(&text, Origin::Standard)?.manifest;
    if path.file_stem() != manifest.name.strip_prefix("std.").map(AsRef::as_ref) {
        return Err(format!("it declares `{}`, which is not its file's name", manifest.name));
    }
    let constructs = manifest.constructs().map(|construct| {
        let grammar = construct.grammar.clone();
        let grammar = grammar.ok_or_else(|| format!("`{}` has no grammar", construct.id))?;
        grammar.parts().into_iter().try_for_each(check_readable)?;
        let lowering_target = construct.lowering_target.clone();
        Ok(Construct { package: manifest.name.clone(), lowering_target, grammar })
    });
    constructs.collect()
}

/// Refuses what a manifest can say about a part, but the parser would ignore.
fn check_readable(Part { name, kind, list, required, .. }: &Part) -> Result<(), String> {
    if *list != (*kind == PartKind::Glob) {
        return Err(format!("`{name}` must be a list if it holds globs, and not otherwise"));
    }
    if *required && *kind == PartKind::Flag {
        return Err(format!("the flag `{name}` cannot be required"));
    }
    Ok(())
}
