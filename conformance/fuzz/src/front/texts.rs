//! The texts that a front end is given, and what our compiler says of each.

use super::edits::{EDITS, edited};
use super::{damage, forms, grammar};
use crate::generated_source;
use std::sync::{Arc, LazyLock};
use whip_compiler::{Bundle, Diagnostic, Options};
use whip_conformance::adapter::Source;
use whip_conformance::dice::Dice;
use whip_conformance::suite;
use whip_core::ir::Program;

const FILE: &str = "case.whip";

/// How often a kind of text is drawn again before any text of that kind will do.
const ATTEMPTS: usize = 6;

/// The suite's valid programs that stand alone. Those about the limits are too long.
static WRITTEN: LazyLock<Vec<String>> = LazyLock::new(|| {
    let stands_alone = |case: &suite::Case| {
        case.description.expect.error.is_none() && case.files.is_empty() && case.source.len() < 3000
    };
    let cases = suite::embedded().into_iter().filter(stands_alone);
    cases.map(|case| whip_compiler::normalize(&case.source).into()).collect()
});

pub(super) struct Text {
    pub source: Source,
    /// The IR, or at least one error.
    pub ours: Result<Arc<Program>, Vec<Diagnostic>>,
}

type Kind = fn(&mut Dice) -> Option<String>;

/// Each kind of text, and how many in a hundred are of it.
const KINDS: [(usize, Kind); 7] = [
    (45, |dice| Some(forms::any(dice))),
    (5, |dice| Some(generated(dice))),
    (15, |dice| Some(edited(&base(dice), dice.pick(&EDITS).1, dice)?.0)),
    (12, |dice| grammar::redrawn(&base(dice), dice)),
    (8, |dice| grammar::program(&base(dice), dice)),
    (5, |dice| Some(damage::layout(&base(dice), dice))),
    (10, |dice| {
        let drawn = grammar::redrawn(&base(dice), dice)?;
        Some(damage::text(&[drawn, base(dice)], dice))
    }),
];

fn generated(dice: &mut Dice) -> String {
    generated_source(dice.roll(), 1)
}

/// A program that is probably valid.
fn base(dice: &mut Dice) -> String {
    if dice.chance(15) { generated(dice) } else { dice.pick(&WRITTEN) }
}

impl Text {
    /// Of several workflows, the first is the root.
    pub fn new(text: &str) -> Self {
        let bundle = Bundle::read(text, FILE, &|_| Err("there is no such file".into()));
        let may_have_several = text.matches("workflow").count() > 1;
        let root = bundle.first_workflow().filter(|_| may_have_several);
        let compiled = bundle.compile(&Options { root, ..Options::default() });
        let errors = compiled.diagnostics.into_iter().filter(Diagnostic::is_error).collect();
        let source = Source { root: root.map(String::from), path: FILE.into(), ..text.into() };
        Self { source, ours: compiled.program.map(Arc::new).ok_or(errors) }
    }

    /// It prefers a text with one error at most, since a second would hide a missing check.
    pub fn draw(dice: &mut Dice, may_be_invalid: bool) -> Self {
        let kinds = KINDS.iter().flat_map(|(share, kind)| std::iter::repeat_n(kind, *share));
        let kind = dice.among(kinds).expect("there are kinds");
        let mut attempts = (1..).filter_map(|attempt| {
            let text = Self::new(&kind(dice)?);
            let is_near = attempt >= ATTEMPTS || text.codes().len() == 1;
            (text.ours.is_ok() || (may_be_invalid && is_near)).then_some(text)
        });
        attempts.next().expect("the attempts have no end")
    }

    /// The code of each of our errors.
    pub fn codes(&self) -> Vec<&'static str> {
        self.ours.as_ref().err().into_iter().flatten().map(|error| error.code).collect()
    }
}

#[test]
fn each_kind_of_text_falls_on_both_sides() {
    let mut dice = Dice::new(1);
    assert_eq!(KINDS.iter().map(|it| it.0).sum::<usize>(), 100);
    for (at, (_, kind)) in KINDS.iter().enumerate() {
        let is_generated = at == 1;
        let texts = (0..if is_generated { 5 } else { 80 }).filter_map(|_| kind(&mut dice));
        let (valid, invalid): (Vec<_>, Vec<_>) = texts.partition(|it| Text::new(it).ours.is_ok());
        let counts = (valid.len(), invalid.len());
        assert!(counts.0 >= 3 && (counts.1 >= 3) != is_generated, "kind {at}: {counts:?}");
    }
}
