//! Turns the manifests in `std/` into the construct table and grammar rules, and declares the parser.

mod drift;
mod generate;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};
use whip_package::construct::Grammar;
use whip_package::{Origin, Package};

const MANIFESTS: &str = "std";

/// A construct of a built-in package.
struct Row {
    package: String,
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
    let mut rows = Vec::new();
    for path in &paths {
        rows.extend(read(path).map_err(|fault| format!("{}: {fault}", path.display()))?);
    }
    drift::check_none_is_missing(&rows)?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("table.rs"), generate::table(&rows))?;
    let rules = generate::rules(&rows);
    fs::write(out.join("grammar.rs"), generate::parser(&rules))?;
    // The tests run this very program on damaged manifests.
    println!("cargo::rustc-env=WHIP_BUILD_SCRIPT={}", env::current_exe()?.display());
    Ok(())
}

fn read(path: &Path) -> Result<Vec<Row>, String> {
    let text = fs::read_to_string(path).map_err(|error| error.to_string())?;
    let manifest = Package::read(&text, Origin::Standard)?.manifest;
    if path != drift::file_of(&manifest.name) {
        return Err(format!("it declares `{}`, which is not its file's name", manifest.name));
    }
    let rows = manifest.constructs().map(|construct| {
        let grammar = construct.grammar.clone();
        let grammar = grammar.ok_or_else(|| format!("`{}` has no grammar", construct.id))?;
        let row = Row { package: manifest.name.clone(), grammar };
        drift::check(&row, &construct.lowering_target).map(|()| row)
    });
    rows.collect()
}
