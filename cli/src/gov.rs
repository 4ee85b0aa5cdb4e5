//! `whip gov`: keys, signed policies, and the policy that an instance keeps.

use crate::cli::Context;
use crate::envelope::{private_key, public_key, read};
use crate::failure::{Exit, Failure, Kind};
use crate::governance;
use crate::operate::on_instance;
use crate::output::printable;
use clap::Subcommand;
use serde_json::json;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use tempfile::NamedTempFile;
use whip_engine::governed::{Terms, kept_by};
use whip_engine::log::Log;
use whip_policy::envelope::{PrivateKey, Trust};
use whip_policy::{Policy, envelope};

const USUAL_KEY: &str = "whip-governance.key";

#[derive(Subcommand)]
pub enum Command {
    /// Make a private key and its public key, PATH.pub; print the public one
    Keygen {
        #[arg(value_name = "PATH", default_value = USUAL_KEY)]
        path: String,
    },
    /// Print a policy as a signed envelope
    Sign {
        #[arg(value_name = "POLICY")]
        policy: String,
        /// The private key's file [default: $WHIPPLESCRIPT_GOV_KEY, or else whip-governance.key]
        #[arg(long, value_name = "PATH")]
        key: Option<String>,
    },
    /// Exit 0 if an envelope is as the public key's owner signed it, and 1 if not
    Verify {
        #[arg(value_name = "FILE")]
        file: String,
        /// The key, or its file [default: $WHIPPLESCRIPT_IFC_PUBLIC_KEY]
        #[arg(long, value_name = "KEY")]
        public_key: Option<String>,
    },
    /// Print the policy that an instance keeps
    Show {
        /// An instance id, as `whip instances` lists them
        id: String,
    },
    /// Put an instance under another policy, if that accepts all that it can still run
    Replace {
        /// An instance id, as `whip instances` lists them
        id: String,
        #[arg(value_name = "POLICY")]
        policy: String,
        /// The private key that signed the old policy, if another has signed the new one
        #[arg(long, value_name = "PATH")]
        key: Option<String>,
    },
    /// Draw where a program's data can go under the policy in force, with denied paths marked
    Graph(crate::graph::Arguments),
}

pub fn run(command: &Command, context: &mut Context) -> Result<Exit, Failure> {
    match command {
        Command::Keygen { path } => keygen(path, context)?,
        Command::Sign { policy, key } => sign(policy, key.as_deref(), context)?,
        Command::Verify { file, public_key } => verify(file, public_key.as_deref(), context)?,
        Command::Show { id } => show(id, context)?,
        Command::Replace { id, policy, key } => replace(id, policy, key.as_deref(), context)?,
        Command::Graph(arguments) => return crate::graph::flows(arguments, context),
    }
    Ok(Exit::Success)
}

fn keygen(path: &str, context: &mut Context) -> Result<(), Failure> {
    let key = PrivateKey::generate().map_err(|cause| Failure::new(Kind::Io, cause))?;
    let (public, public_path) = (format!("{}\n", key.public()), format!("{path}.pub"));
    let write = |path: &str, text: &str, mode| {
        create(&context.host.path(path), text, mode).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => {
                Failure::new(Kind::Refused, format!("`{path}` exists, and a key is never replaced"))
            }
            _ => Failure::new(Kind::Io, format!("cannot write `{path}`: {error}")),
        })
    };
    if !context.host.path(path).exists() {
        keep_from_git(&context.host.path(path)).map_err(|error| {
            Failure::new(
                Kind::Io,
                format!("cannot add `{path}` to the .gitignore beside it: {error}"),
            )
        })?;
    }
    write(path, &key.secret_text(), 0o600)?;
    write(&public_path, &public, 0o644).inspect_err(|_| {
        // No one has its public key, so it can have signed nothing.
        std::fs::remove_file(context.host.path(path)).ok();
    })?;
    let report = json!({
        "public_key": public.trim_end(),
        "public_key_path": public_path,
        "private_key_path": path,
    });
    context.output.report(&report, || public.clone())?;
    context.output.warn(format_args!("wrote {public_path} and {path}; keep the second secret"));
    Ok(())
}

/// Lists a file in the `.gitignore` of its own folder, which may become part of a repository later.
fn keep_from_git(file: &Path) -> io::Result<()> {
    let mut pattern = String::from("/");
    for character in file.file_name().unwrap_or_default().to_string_lossy().chars() {
        pattern.extend("\\*?[ ".contains(character).then_some('\\'));
        pattern.push(if character.is_control() { '?' } else { character });
    }
    let ignores = file.with_file_name(".gitignore");
    if ignores.is_symlink() {
        return Err(io::Error::other("that is a link, which git does not follow"));
    }
    let mut ignores = File::options().read(true).append(true).create(true).open(ignores)?;
    let mut old = vec![];
    ignores.read_to_end(&mut old)?;
    // The last line that matches decides, and one with `!` may match.
    let text = String::from_utf8_lossy(&old);
    if text.lines().rev().take_while(|line| !line.starts_with('!')).any(|line| line == pattern) {
        return Ok(());
    }
    let lead = if old.last().is_some_and(|byte| *byte != b'\n') { "\n" } else { "" };
    ignores.write_all(format!("{lead}{pattern}\n").as_bytes())
}

/// The file appears whole or not at all, and never in the place of another.
fn create(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    Ok(())
}

fn sign(path: &str, key_path: Option<&str>, context: &mut Context) -> Result<(), Failure> {
    let key_path = key_path.or(context.host.setting("GOV_KEY")).unwrap_or(USUAL_KEY);
    let key = private_key(context, key_path)?;
    let metadata = context.host.path(key_path).metadata();
    if metadata.is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o077 != 0) {
        context.output.warnings(vec![format!("others have access to `{key_path}`; chmod 600 it")]);
    }
    let text = read(context, path).map_err(|cause| Failure::new(Kind::Io, cause))?;
    let (policy, _) = envelope::open(&text, None).map_err(|cause| rejected(path, &cause))?;
    // `gov sign p > p` empties the file first, and an empty policy allows every flow.
    if policy == Policy::default() {
        return Err(rejected(path, "it has no statement"));
    }
    Ok(context.output.stdout().write_all(envelope::sign(policy, &key).as_bytes())?)
}

fn verify(path: &str, given: Option<&str>, context: &mut Context) -> Result<(), Failure> {
    let key = public_key(context, given).map_err(|cause| Failure::new(Kind::Refused, cause))?;
    let text = read(context, path).map_err(|cause| Failure::new(Kind::Io, cause))?;
    let (_, trust) = envelope::open(&text, key.as_ref()).map_err(|cause| rejected(path, &cause))?;
    let Some(key) = key else {
        let cause = match trust {
            Trust::Unsigned => "it has no signature",
            Trust::HashOnly => "it has only a hash, which anyone can make",
            Trust::UnknownSigner | Trust::Verified => {
                "there is no key to check it with; give --public-key, or set \
                 WHIPPLESCRIPT_IFC_PUBLIC_KEY"
            }
        };
        return Err(rejected(path, cause));
    };
    let report = json!({"status": "ok", "path": path, "signer": key.to_string()});
    Ok(context.output.report(&report, || format!("{path}: signed by {key}\n"))?)
}

fn show(id: &str, context: &mut Context) -> Result<(), Failure> {
    let store = context.host.store()?;
    Log::open(&*store, id)?;
    let ungoverned = || Failure::new(Kind::Refused, format!("no policy governs {id}"));
    let kept = kept_by(&*store, id)?.ok_or_else(ungoverned)?;
    let (mut report, text) = (kept.terms().summary(), &kept.terms().text);
    report["text"] = json!(text);
    Ok(context.output.report(&report, || text.clone())?)
}

fn replace(id: &str, path: &str, key: Option<&str>, context: &mut Context) -> Result<(), Failure> {
    let key = key.map(|path| private_key(context, path)).transpose()?;
    let (mut terms, host) = (governance::load(context, path)?, context.host);
    if terms.hash == Terms::new("").map(|empty| empty.hash).unwrap_or_default() {
        return Err(rejected(path, "it has no statement"));
    }
    if let Some(kept) =
        kept_by(&*host.store()?, id)?.filter(|_| host.setting("PRINCIPAL").is_none())
    {
        terms.principal.clone_from(&kept.terms().principal);
    }
    on_instance(id, context, |driver, instance| {
        Ok(driver.replace_policy(instance, &terms, key.as_ref())?)
    })?;
    let policy = kept_by(&*host.store()?, id)?.map(|kept| kept.terms().summary());
    let report = json!({"instance_id": id, "policy": policy});
    Ok(context.output.report(&report, || format!("{id} is now under {}\n", printable(path)))?)
}

fn rejected(path: &str, cause: &str) -> Failure {
    Failure::new(Kind::Refused, format!("`{path}` is rejected: {}", printable(cause)))
}
