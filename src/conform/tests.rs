//! Ties each named rule to its doc entry, its model, its oracle function and the cases that pin it.

use super::judge;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use whip_conformance::suite;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::event::Event;
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, InstanceStatus, Snapshot};
use whip_reference::Reference;

thread_local! {
    static EXERCISED: RefCell<BTreeSet<String>> = RefCell::default();
}

/// The oracle, telling `EXERCISED` which rules it applies.
struct Watched(Reference);

impl Kernel for Watched {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let answer = self.0.execute(command, sink);
        let applied = SemanticRule::ALL.iter().filter(|rule| self.0.exercised(**rule) > 0);
        EXERCISED.with_borrow_mut(|seen| seen.extend(applied.map(|rule| rule.name().into())));
        answer
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        self.0.replay(event)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.0.status()
    }

    fn pending(&self) -> Vec<Effect> {
        self.0.pending()
    }

    fn export(&self) -> Option<Snapshot> {
        self.0.export()
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        self.0.import(snapshot)
    }
}

fn named_rules() -> BTreeSet<String> {
    SemanticRule::ALL.iter().map(|rule| rule.name().into()).collect()
}

/// The words that stand between `before` and `after` at the start of a line.
fn marked(text: &str, before: &str, after: &str) -> BTreeSet<String> {
    let marked =
        text.lines().filter_map(|line| line.trim().strip_prefix(before)?.split_once(after));
    marked.map(|(name, _)| name.into()).filter(|name: &String| !name.contains(' ')).collect()
}

#[test]
fn every_rule_has_a_doc_entry_and_an_oracle_function() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path| std::fs::read_to_string(path).unwrap();
    assert_eq!(marked(&read(root.join("docs/semantics.md")), "### `", "`"), named_rules());
    let files = root.join("reference/src").read_dir().unwrap();
    let oracle: String = files.map(|file| read(file.unwrap().path())).collect();
    assert_eq!(marked(&oracle, "/// `", "`:"), named_rules());
}

#[test]
fn every_rule_has_a_maude_label_or_a_tla_definition() {
    let text = |folder: &str| -> String {
        let files = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap();
        let files = files.map(|file| file.unwrap().path()).filter(|path| path.is_file());
        files.map(|path| std::fs::read_to_string(path).unwrap()).collect()
    };
    let (labels, definitions) = (whip_maude::labels(), marked(&text("formal/tla"), "", "("));
    for rule in SemanticRule::ALL {
        let is_modelled =
            labels.contains(rule.name()) || definitions.contains(&format!("{rule:?}"));
        assert!(is_modelled, "no model has `{}`", rule.name());
    }
}

#[test]
fn every_rule_is_pinned_by_a_case_that_really_applies_it() {
    let mut pinned = BTreeSet::new();
    for case in suite::embedded().iter().filter(|case| !case.description.rules.is_empty()) {
        let verdict = judge(case, |program| Box::new(Watched(Reference::new(program))));
        assert_eq!(verdict, Ok(()), "{}", case.name);
        let exercised = EXERCISED.take();
        for rule in &case.description.rules {
            assert!(exercised.contains(rule), "{} never applies `{rule}`", case.name);
            pinned.insert(rule.clone());
        }
    }
    assert_eq!(pinned, named_rules());
}

#[test]
fn a_wrong_result_fails_its_case() {
    let mut cases = suite::embedded();
    cases.retain(|case| ["core/division-is-exact", "kernel/capacity"].contains(&&*case.name));
    assert_eq!(cases.len(), 2);
    for mut case in cases {
        case.source = case.source.replace("/ 2", "/ 4").replace("capacity 1", "capacity 2");
        let problem = judge(&case, |program| Box::new(Reference::new(program))).unwrap_err();
        assert!(problem.contains("expected"), "{problem}");
    }
}
