//! Reads a policy, and the public key that it must be signed with.

use crate::cli::Context;
use crate::failure::{Failure, Kind};
use crate::source;
use whip_engine::governed::Terms;
use whip_policy::envelope::{self, PrivateKey, PublicKey, Trust};
use whip_policy::paths::real;
use whip_providers::files::Location;

/// A policy as this shell would apply it. The error says why it is rejected.
pub fn load(context: &Context, path: &str) -> Result<Terms, String> {
    let (host, key, text) = (context.host, public_key(context, None)?, read(context, path)?);
    let (_, trust) = envelope::open(&text, key.as_ref())?;
    let is_excused = host.setting("IFC_ALLOW_UNSIGNED") == Some("1");
    let user = || host.variables.get("USER").map(String::as_str);
    let (file, store_folder) = (host.path(path), host.places.store_folder());
    Ok(Terms {
        honours_crossings: trust == Trust::Verified || is_excused,
        principal: host.setting("PRINCIPAL").or_else(user).map(String::from),
        folder: file.parent().map(|it| Location::new(&real(it), store_folder.as_deref())),
        ..Terms::new(&text)?
    })
}

/// The private key in a file.
pub fn private_key(context: &Context, path: &str) -> Result<PrivateKey, Failure> {
    read(context, path).and_then(|text| PrivateKey::parse(&text)).map_err(|cause| {
        Failure::new(Kind::Input, format!("the private key: {cause}; `whip gov keygen` makes one"))
    })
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
