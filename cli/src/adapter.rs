//! `whip adapter`: our kernels behind the adapter protocol.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use whip_conformance::adapter::{SCHEMA, serve};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the protocol's JSON Schema, which also describes the IR
    #[arg(long)]
    schema: bool,
}

pub fn run(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let kernel = context.globals.kernel.unwrap_or_default();
    let (name, output) = (format!("whip {}", kernel.name()), context.output.stdout());
    match arguments.schema {
        true => output.write_all(SCHEMA.as_bytes())?,
        false => serve(&name, &kernel.constructor(), &mut std::io::stdin().lock(), output)?,
    }
    Ok(Exit::Success)
}
