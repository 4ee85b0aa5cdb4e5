//! The report as one HTML page, which needs no other file and runs no script.

use super::{Failure, Outcome, Report};
use crate::judge::RULE_LINK;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Value};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// The page is read far from the manual. So the filter `linked` turns a report's references into
/// links within the page, and `cited_rules()` gives the text of the rules that they lead to.
pub(super) fn render(template: &str, mut page: Json, semantics: &'static str) -> String {
    let cited = Arc::new(Mutex::new(BTreeMap::new()));
    let citing = cited.clone();
    let linked = move |report: &str| {
        let line = |line: &str| match rule_cited(line, semantics) {
            Some((name, text)) => {
                citing.lock().expect("there is one thread").insert(name.to_string(), text);
                format!("see the rule <a href=\"#rule-{name}\">{name}</a>")
            }
            None => escaped(line),
        };
        Value::from_safe_string(report.lines().map(line).collect::<Vec<_>>().join("\n"))
    };
    let cited_rules = move || {
        let section = |(name, text): (&String, &&str)| {
            format!("\n<h3 id=\"rule-{name}\">{name}</h3><pre>{}</pre>", escaped(text))
        };
        let rules: String =
            cited.lock().expect("there is one thread").iter().map(section).collect();
        let heading = if rules.is_empty() { "" } else { "<h2>The rules that are cited</h2>" };
        Value::from_safe_string(format!("{heading}{rules}"))
    };
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.add_filter("linked", linked);
    environment.add_function("cited_rules", cited_rules);
    page["style"] = json!(include_str!("style.css"));
    page["version"] = json!(env!("CARGO_PKG_VERSION"));
    environment.render_str(template, Serde(page)).expect("the template fits the report")
}

/// The rule's name and its section of the manual. A name that has no section is only text.
fn rule_cited<'a>(line: &'a str, semantics: &'static str) -> Option<(&'a str, &'static str)> {
    let name = line.strip_prefix("see ")?.strip_prefix(RULE_LINK)?;
    let (_, rest) = semantics.split_once(&format!("\n### `{name}`\n"))?;
    Some((name, rest.split("\n#").next()?.trim()))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Report<'_> {
    /// `semantics` is the manual's page of that name.
    pub fn html(&self, semantics: &'static str) -> String {
        let new = self.failures.iter().map(|failure| self.exhibit(failure, false));
        let known = self.known_failures.iter().map(|failure| self.exhibit(failure, true));
        let page = json!({
            "report": self,
            "exhibits": new.chain(known).collect::<Vec<_>>(),
            "unexpected": self.with_outcome(Outcome::UnexpectedPass).collect::<Vec<_>>(),
            "other_codes": self.other_codes(),
            "skipped": self.skipped().into_iter().collect::<Vec<_>>(),
        });
        render(include_str!("page.html"), page, semantics)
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
