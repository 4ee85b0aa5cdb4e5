//! `whip init`: a folder with a first workflow in it.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use clap::Args;
use serde_json::json;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

const PROGRAM: &str = include_str!("main.whip");
const IGNORED: &str = ".whipplescript/\n";

#[derive(Args)]
pub struct Arguments {
    /// It is made if it is missing
    #[arg(default_value = ".")]
    folder: String,
}

pub fn run(Arguments { folder }: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let within = |name| Path::new(folder).join(name);
    let failed = |path: &Path, error| {
        Failure::new(Kind::Io, format!("cannot make `{}`: {error}", path.display()))
    };
    std::fs::create_dir_all(context.host.path(folder)).map_err(|e| failed(folder.as_ref(), e))?;
    let create = |path: PathBuf, text: &str| match File::create_new(context.host.path(&path))
        .and_then(|mut file| file.write_all(text.as_bytes()))
    {
        Ok(()) => Ok(Some(path.display().to_string())),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
        Err(error) => Err(failed(&path, error)),
    };
    let Some(program) = create(within("main.whip"), PROGRAM)? else {
        let message = format!("`{}` exists, and was left as it is", within("main.whip").display());
        return Err(Failure::new(Kind::Refused, message));
    };
    let ignore = create(within(".gitignore"), IGNORED)?;
    let created: Vec<_> = [program].into_iter().chain(ignore).collect();
    context.output.succeed(&json!({"created": created}), || {
        let command = PROGRAM.lines().find_map(|line| line.strip_prefix("#   "));
        let command = command.expect("the program says how to run it");
        format!("Made {}. In that folder, run:\n  {command}\n", created.join(" and "))
    })
}
