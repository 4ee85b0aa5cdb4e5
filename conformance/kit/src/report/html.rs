//! The report as one HTML page, which needs no other file and runs no script.

use super::{Failure, Outcome, Report};
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::{Value as Json, json};

impl Report<'_> {
    pub fn html(&self) -> String {
        let new = self.failures.iter().map(|failure| self.exhibit(failure, false));
        let known = self.known_failures.iter().map(|failure| self.exhibit(failure, true));
        let page = json!({
            "report": self,
            "version": env!("CARGO_PKG_VERSION"),
            "exhibits": new.chain(known).collect::<Vec<_>>(),
            "unexpected": self.with_outcome(Outcome::UnexpectedPass).collect::<Vec<_>>(),
            "other_codes": self.other_codes(),
            "skipped": self.skipped().into_iter().collect::<Vec<_>>(),
        });
        let mut environment = Environment::new();
        environment.set_auto_escape_callback(|_| AutoEscape::Html);
        let page = environment.render_str(include_str!("page.html"), Serde(page));
        page.expect("the template fits the report")
    }

    /// A failure, with the text files of its case.
    fn exhibit(&self, failure: &Failure, is_known: bool) -> Json {
        let result = self.results.iter().find(|result| result.listed.case == failure.case);
        let entry = result.expect("each failure is of a case that ran").entry;
        let files = entry.bundle.contents().filter_map(|(path, contents)| {
            Some((path.to_string_lossy().into_owned(), str::from_utf8(contents).ok()?))
        });
        json!({
            "failure": failure,
            "known": is_known,
            "features": entry.features(),
            "files": files.collect::<Vec<_>>(),
        })
    }
}
