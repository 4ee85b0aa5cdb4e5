//! Reads a policy, and the public key that it must be signed with.

use crate::cli::Context;
use crate::source;
use whip_policy::envelope::{PrivateKey, PublicKey, Trust};
use whip_policy::{Policy, envelope};

/// The policy, and whether its crossing grants count. The error says why it is rejected.
pub fn load(context: &Context, path: &str) -> Result<(Policy, bool), String> {
    let key = public_key(context, None)?;
    let (policy, trust) = envelope::open(&read(context, path)?, key.as_ref())?;
    let is_excused = context.host.setting("IFC_ALLOW_UNSIGNED") == Some("1");
    Ok((policy, trust == Trust::Verified || is_excused))
}

/// The key that is given, or else the one of the environment: its text, or the path of its file.
pub fn public_key(context: &Context, given: Option<&str>) -> Result<Option<PublicKey>, String> {
    let key = |given: &str| match PublicKey::is_spelled(given) {
        true => PublicKey::parse(given),
        false => PublicKey::parse(&read(context, given)?),
    };
    let given = given.or(context.host.setting("IFC_PUBLIC_KEY"));
    given.map(key).transpose().map_err(|cause| format!("the public key: {cause}"))
}

/// The text of a file. An error repeats the path, so the path must not be a private key itself.
pub fn read(context: &Context, path: &str) -> Result<String, String> {
    PrivateKey::refuse(path)?;
    source::read(context.host, path).map_err(|failure| failure.message)
}
