//! Lean's checker against `whip check`: on the suite, on generated programs and on near misses.

use crate::Options;
use crate::certify::{self, Risk, Verdict};
use crate::driver::Driver;
use crate::near_misses;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::sync::Mutex;
use whip_compiler::{Bundle, Diagnostic, normalize};
use whip_conformance::dice::Dice;
use whip_conformance::differential::root;
use whip_conformance::suite::{self, Case};
use whip_core::ir::Workflow;
use whip_core::sure;
use whip_core::{Program, Text};
use whip_fuzz::front::edits::{EDITS, edited};

/// Generated programs, and near misses, for each unit of `--scale`.
const CASES: u64 = 500;

/// The compiler shows no more warnings than this.
const MOST_SHOWN: usize = 100;

const MISREADING: &str = "outcome read in the IR";

/// How often each thing was seen.
type Tally = BTreeMap<&'static str, u64>;

/// A source, with the case whose files it may include.
struct Subject<'c> {
    name: String,
    source: String,
    case: Option<&'c Case>,
}

pub fn of_programs(_: &mut Driver, options: &Options) -> Result<String, String> {
    let cases = suite::embedded();
    let suite = of_suite(&cases);
    let generated = CASES * u64::from(options.scale);
    let tally = in_parallel(options, suite.len() as u64 + generated, |lean, number| {
        let mut tally = Tally::new();
        if let Some(subject) = suite.get(number as usize - 1) {
            subject.compare(lean, &mut tally)?;
        } else {
            let subject = Subject::generated(options.seed, number - suite.len() as u64);
            subject.compare(lean, &mut tally)?;
            if !tally.contains_key("accepted") {
                return Err(subject.failure("the compiler refuses a generated program"));
            }
        }
        Ok(tally)
    })?;
    let [accepted, warned, places] = counts(&tally, ["accepted", "warned", "places"])?;
    Ok(format!(
        "{} programs of the suite and {generated} generated ones; both accept {accepted}, and list \
         the same places in {warned} of them; {places} places in all",
        suite.len()
    ))
}

pub fn of_near_misses(_: &mut Driver, options: &Options) -> Result<String, String> {
    let cases = suite::embedded();
    let suite = of_suite(&cases);
    let misses = CASES * u64::from(options.scale);
    let tally = in_parallel(options, misses, |lean, number| {
        // Each kind of edit has its turn, and looks for a program in which it has a place.
        let edit = EDITS.get(number as usize % (EDITS.len() + 1));
        let mut dice = Dice::new(options.seed).fork("near miss").nth(number);
        for _ in 0..1000 {
            let base = match dice.chance(30) {
                true => suite[dice.below(suite.len())].copy(),
                false => Subject::generated(options.seed, dice.roll() >> 1 | 1),
            };
            let name = format!("near miss {number} of seed {}", options.seed);
            let mut tally = Tally::from([(edit.map_or(MISREADING, |(kind, _)| kind), 1)]);
            let is_compared = match edit {
                Some((kind, edit)) => match edited(&base.source, *edit, &mut dice) {
                    Some((source, change)) if base.is_accepted() => {
                        let name = format!("{name}, {kind}: {change}");
                        Subject { name, source, ..base }.compare(lean, &mut tally)?
                    }
                    _ => false,
                },
                None => Subject { name, ..base }.misread(lean, &mut dice, &mut tally)?,
            };
            if is_compared {
                return Ok(tally);
            }
        }
        Err(format!("no program has a place for near miss {number}"))
    })?;
    EDITS.iter().try_for_each(|(kind, _)| counts(&tally, [kind]).map(drop))?;
    let [accepted, warned, refused, hopeless, unreadable, places] =
        counts(&tally, ["accepted", "warned", "refused", "hopeless", "unreadable", "places"])?;
    Ok(format!(
        "{misses} of {} kinds, with the same {places} places listed; the compiler accepts \
         {accepted} and warns in {warned}; it refuses {refused}, of which Lean finds {hopeless} \
         hopeless; both refuse {unreadable} for the outcome that they read",
        EDITS.len() + 1
    ))
}

/// Agreement says little unless each of these was seen.
fn counts<const N: usize>(tally: &Tally, names: [&str; N]) -> Result<[u64; N], String> {
    match names.iter().find(|name| tally.get(*name).is_none_or(|count| *count == 0)) {
        Some(name) => Err(format!("no case counts as `{name}`")),
        None => Ok(names.map(|name| tally[name])),
    }
}

/// Runs the numbered cases on every core, each of which has a Lean process to itself.
fn in_parallel(
    options: &Options,
    cases: u64,
    check: impl Fn(&mut Driver, u64) -> Result<Tally, String> + Sync,
) -> Result<Tally, String> {
    let idle = Mutex::new(Vec::new());
    let pool = || idle.lock().expect("no case panicked");
    let run = |number| {
        let free = pool().pop();
        let mut lean = free.map_or_else(|| Driver::start(&options.driver), Ok)?;
        let tally = check(&mut lean, number).map_err(|why| format!("case {number}: {why}"))?;
        pool().push(lean);
        Ok(tally)
    };
    let mut total = Tally::new();
    whip_fuzz::Driver::new(options.seed, cases).run(run, |tally| {
        tally.into_iter().for_each(|(name, count)| *total.entry(name).or_default() += count);
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(total)
}

fn of_suite(cases: &[Case]) -> Vec<Subject<'_>> {
    let mut subjects = vec![];
    for case in cases {
        subjects.extend([&case.source].into_iter().chain(&case.later_sources).map(|source| {
            Subject { name: case.name.clone(), source: normalize(source).into(), case: Some(case) }
        }));
    }
    subjects
}

fn by_name(workflows: &[Workflow]) -> BTreeMap<Text, Program> {
    workflows.iter().map(|it| (it.program.workflow.clone(), it.program.clone())).collect()
}

/// The source's statements that have a warning are those of the places that Lean lists.
fn check_shown(
    bundle: &Bundle,
    workflows: &[Workflow],
    verdicts: &[Verdict],
    diagnostics: &[Diagnostic],
) -> Result<(), String> {
    let (mut starts, mut listed) = (BTreeSet::new(), BTreeSet::new());
    for (Workflow { program, notes }, verdict) in workflows.iter().zip(verdicts) {
        for (rule, notes) in program.rules.iter().zip(&notes.rules) {
            let start_of = |action: usize| {
                let at =
                    bundle.position(notes.statements.get(action).map_or(notes.name, |it| it.place));
                (at.is_included.then_some(at.path), at.span.start)
            };
            starts.extend((0..=notes.statements.len()).map(start_of));
            let own = verdict.warnings.iter().filter(|it| it.rule == rule.name);
            listed.extend(own.map(|it| (start_of(it.position), it.risk)));
        }
    }
    let mut shown = BTreeSet::new();
    for diagnostic in diagnostics {
        let risk = match diagnostic.code {
            "expr.unsure_operand" => Risk::Operand,
            "type.unsure_value" => Risk::Fit,
            _ => continue,
        };
        // A warning points at a value, which is in the last statement that starts no later.
        let at = (diagnostic.path.clone(), diagnostic.source_span.start);
        shown.insert((starts.range(..=&at).next_back().cloned().unwrap_or(at), risk));
    }
    if let Some(((_, offset), risk)) = shown.difference(&listed).next() {
        return Err(format!("Lean lists nothing for the warning of {risk:?} from byte {offset}"));
    }
    match listed.difference(&shown).next().filter(|_| diagnostics.len() < MOST_SHOWN) {
        Some(((_, offset), risk)) => {
            Err(format!("no warning of {risk:?} is shown at byte {offset}"))
        }
        None => Ok(()),
    }
}

impl Subject<'_> {
    fn generated(seed: u64, number: u64) -> Self {
        let source = whip_fuzz::generated_source(seed, number);
        Self { name: format!("program {number} of seed {seed}"), source, case: None }
    }

    fn copy(&self) -> Self {
        Self { name: self.name.clone(), source: self.source.clone(), case: self.case }
    }

    fn failure(&self, why: &str) -> String {
        format!("{}\n{why}\n{}", self.name, self.source)
    }

    fn with_bundle<T>(&self, compile: impl FnOnce(&Bundle, &whip_compiler::Options) -> T) -> T {
        match self.case {
            Some(case) => case.with_bundle(&self.source, compile),
            None => compile(
                &Bundle::read(&self.source, "", &|_| Err("it has no files".into())),
                &whip_compiler::Options { root: root(&self.source), ..Default::default() },
            ),
        }
    }

    fn is_accepted(&self) -> bool {
        !self.with_bundle(Bundle::lower_in_spite_of_errors).1.iter().any(Diagnostic::is_error)
    }

    /// It is false if the compiler refuses the source, and has no valid IR to show for it.
    fn compare(&self, lean: &mut Driver, tally: &mut Tally) -> Result<bool, String> {
        let compared =
            self.with_bundle(|bundle, options| self.compared(bundle, options, lean, tally));
        compared.map_err(|why| self.failure(&why))
    }

    fn compared(
        &self,
        bundle: &Bundle,
        options: &whip_compiler::Options,
        lean: &mut Driver,
        tally: &mut Tally,
    ) -> Result<bool, String> {
        let (workflows, diagnostics) = bundle.lower_in_spite_of_errors(options);
        let is_accepted = !diagnostics.iter().any(Diagnostic::is_error);
        if let Some(invalid) = workflows.iter().find_map(|it| it.program.validate().err()) {
            return if is_accepted { Err(invalid.to_string()) } else { Ok(false) };
        }
        if workflows.is_empty() {
            return Ok(false);
        }
        let all = by_name(&workflows);
        let verdicts = workflows.iter().map(|it| certify::compare(lean, &it.program, &all));
        let verdicts: Vec<Verdict> = verdicts.collect::<Result<_, _>>()?;
        let places = verdicts.iter().map(|it| it.warnings.len() as u64).sum();
        let hopeless = verdicts.iter().flat_map(|it| &it.hopeless).next();
        tally.insert("places", places);
        if !is_accepted {
            tally.extend([("refused", 1), ("hopeless", hopeless.is_some().into())]);
            return Ok(true);
        }
        verdicts.iter().try_for_each(Verdict::require_accepted)?;
        if let Some(rule) = hopeless.filter(|_| !near_misses::hides_types(&self.source)) {
            return Err(format!("the compiler accepts {rule}, of which a part can never work"));
        }
        check_shown(bundle, &workflows, &verdicts, &diagnostics)?;
        tally.extend([("accepted", 1), ("warned", u64::from(places > 0))]);
        Ok(true)
    }

    /// Makes the IR read another block's outcome. Lean must refuse that just when validation does.
    fn misread(
        &self,
        lean: &mut Driver,
        dice: &mut Dice,
        tally: &mut Tally,
    ) -> Result<bool, String> {
        let (workflows, diagnostics) = self.with_bundle(Bundle::lower_in_spite_of_errors);
        let Some(Workflow { program, .. }) = dice.among(&workflows) else { return Ok(false) };
        let Some(edited) = near_misses::misreading(program, dice) else { return Ok(false) };
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(false);
        }
        let (all, failure) =
            (by_name(&workflows), |why: &str| format!("{why}\n{}", edited.to_json()));
        if edited.validate().is_ok() {
            let verdict = certify::compare(lean, &edited, &all).map_err(|why| failure(&why))?;
            verdict.require_accepted().map_err(|why| failure(&why))?;
            tally.insert("places", verdict.warnings.len() as u64);
        } else if certify::ask(lean, &edited, &sure::analyse_with(program, &all).typing)?.accepted {
            return Err(failure("Lean accepts IR that is not valid"));
        } else {
            tally.insert("unreadable", 1);
        }
        Ok(true)
    }
}
