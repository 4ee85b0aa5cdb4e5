//! `use`, and the constructs that need one.

use super::Declarations;
use crate::diagnostic::{Code, Diagnostics, Span};
use crate::syntax::tree::Name;
use whip_package::Package;

const STANDARD_PACKAGES: &str = "std.agent std.coercion std.time std.tracker std.coord std.human \
    std.ingress std.messaging std.script std.files std.workflow";

/// Their constructs need no `use`.
const IMPLIED_PACKAGES: [&str; 2] = ["std.tracker", "std.coord"];

pub(crate) const INGRESS: &str = "std.ingress";
pub(crate) const SCRIPT: &str = "std.script";

impl<'f> Declarations<'f> {
    pub(super) fn import(
        &mut self,
        name: &Name,
        locked: &'f [Package],
        diagnostics: &mut Diagnostics,
    ) {
        let contains = |known: &&str| {
            let rest = name.text.strip_prefix(known);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        if let Some(standard) = STANDARD_PACKAGES.split(' ').find(contains) {
            self.imports.insert(standard);
        } else if let Some(package) = locked.iter().find(|known| known.manifest.name == *name.text)
        {
            self.packages.push(&package.manifest);
        } else {
            let message = format!("there is no package `{name}`");
            let locked = locked.iter().map(|package| &*package.manifest.name);
            let known = locked.chain(STANDARD_PACKAGES.split(' '));
            diagnostics.unknown(Code::UnknownPackage, name, message, known, "");
        }
    }

    /// Reports the first construct of a package that is not used.
    pub(crate) fn require_import(
        &mut self,
        package: &'static str,
        span: Span,
        diagnostics: &mut Diagnostics,
    ) {
        if !IMPLIED_PACKAGES.contains(&package) && self.imports.insert(package) {
            let code =
                if package == SCRIPT { Code::ScriptDisabled } else { Code::PackageImportRequired };
            let message = format!("this belongs to `{package}`, which the program does not use");
            diagnostics.report(code, span, message, format!("add `use {package}`"));
        }
    }
}
