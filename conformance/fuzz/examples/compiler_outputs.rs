//! `compiler_outputs SEED COUNT` prints two digests of all that the compiler makes of many texts.
//! The first is of what the texts mean, and the second of messages, layouts and reports.
//! `scripts/mutants/run.py` compares them between builds.

use serde_json::json;
use sha2::{Digest, Sha256};
use std::fmt::Debug;
use whip_compiler::{Bundle, Options};
use whip_conformance::dice::Dice;
use whip_conformance::differential::root;

#[derive(Default)]
struct Digests {
    meaning: Sha256,
    wording: Sha256,
}

fn main() {
    let number = |at| std::env::args().nth(at).and_then(|it| it.parse().ok()).expect("SEED COUNT");
    let (seed, count): (u64, u64) = (number(1), number(2));
    let (mut digests, mut dice) = (Digests::default(), Dice::new(seed));
    let cases = whip_conformance::suite::embedded();
    for case in &cases {
        case.with_bundle(&case.source, |bundle, options| {
            digests.add(&case.source, bundle, options)
        });
    }
    for _ in 0..count {
        let case = &cases[dice.below(cases.len())];
        let text = edited(&case.source, &mut dice);
        case.with_bundle(&text, |bundle, options| digests.add(&text, bundle, options));
    }
    // A generated program is about twenty times as long as a case.
    for number in 1..=count / 20 {
        let source = whip_fuzz::generated_source(seed, number);
        let options = Options { root: root(&source), ..Options::default() };
        for text in [&source, &edited(&source, &mut dice)] {
            digests.add(text, &Bundle::read(text, "", &|_| Err("no file".into())), &options);
        }
    }
    println!("{:x}\n{:x}", digests.meaning.finalize(), digests.wording.finalize());
}

/// Drops or repeats a line, or puts another word of the text in the place of one.
fn edited(source: &str, dice: &mut Dice) -> String {
    let by_lines = dice.chance(30);
    let ends = |c: char| c == '\n' || (c == ' ' && !by_lines);
    let mut parts: Vec<&str> = source.split_inclusive(ends).collect();
    let filled: Vec<usize> = (0..parts.len()).filter(|at| !parts[*at].trim().is_empty()).collect();
    if let (Some(&at), Some(&other)) = (dice.among(&filled), dice.among(&filled)) {
        match dice.percent() {
            0..25 => parts[at] = "",
            _ if by_lines => parts.insert(at, parts[other]),
            _ => parts[at] = parts[other],
        }
    }
    parts.concat()
}

impl Digests {
    fn add(&mut self, text: &str, bundle: &Bundle, options: &Options) {
        let feed = |digest: &mut Sha256, what: &dyn Debug| digest.update(format!("{what:?}"));
        let (compiled, mut diagnostics) = bundle.compile_all(options);
        let (scenarios, of_scenarios) = bundle.scenarios(options);
        diagnostics.extend(of_scenarios);
        let codes: Vec<_> = diagnostics.iter().map(|it| (it.code, it.severity)).collect();
        let program = bundle.compile(&Options { lines: true, ..*options }).program;
        feed(&mut self.meaning, &(codes, &compiled, scenarios, json!(program)));

        let shown = (bundle.render(&diagnostics, false), whip_compiler::format(text));
        let reports =
            program.map(|it| (whip_compiler::lowering(&it), whip_compiler::draw(&it).dot()));
        feed(&mut self.wording, &(diagnostics, shown, reports));
    }
}
