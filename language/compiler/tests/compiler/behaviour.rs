//! What the lowerings do when the oracle runs them.

use crate::{RESOURCES, parent, program};
use serde_json::json;
use std::sync::Arc;
use whip_core::command::Command;
use whip_core::decode;
use whip_core::kernel::Kernel;
use whip_core::state::{Effect, Outcome, Settled};
use whip_core::value::Value;
use whip_reference::Reference;

/// An instance at rest. Its effects are told apart by their prompts, or else by their kinds.
struct Run(Reference);

impl Run {
    #[track_caller]
    fn of(items: &str) -> Self {
        Self::of_source(&format!(
            "workflow W output result int agent a class Note {{ text string }} class Row {{ }}
             class Num {{ n int }} signal stop.now {{ }} rule end when false.never as x => {{ complete result 0 }}
             signal false.never {{ }} {items} {RESOURCES}"
        ))
    }

    #[track_caller]
    fn of_source(source: &str) -> Self {
        let mut run = Self(Reference::new(Arc::new(program(source))));
        let input = decode::untyped(&json!({}));
        run.execute(Command::Start { instance: "i".into(), version: "v".into(), input });
        run.step();
        run
    }

    #[track_caller]
    fn execute(&mut self, command: Command) {
        self.0.execute(&command, &mut vec![]).unwrap();
    }

    fn step(&mut self) -> &mut Self {
        self.execute(Command::Step { now: 0, limit: 100 });
        self
    }

    fn pending(&self) -> Vec<String> {
        self.0.pending().iter().map(label).collect()
    }

    /// Reports an outcome, and does not step.
    #[track_caller]
    fn report(&mut self, wanted: &str, status: Settled, value: serde_json::Value) -> &mut Self {
        let found = self.0.pending().into_iter().rfind(|effect| label(effect) == wanted);
        let effect = found.unwrap_or_else(|| panic!("{wanted} of {:?}", self.pending())).request.id;
        self.execute(Command::Claim { effect, now: 0, provider: "p".into(), worker: "w".into() });
        let outcome = Outcome {
            status,
            summary: format!("{wanted}!").into(),
            value: decode::untyped(&value),
        };
        self.execute(Command::Settle { effect, attempt: 1, generation: 0, outcome });
        self
    }

    #[track_caller]
    fn complete(&mut self, wanted: &str) -> &mut Self {
        self.report(wanted, Settled::Completed, json!(null)).step()
    }

    #[track_caller]
    fn fail(&mut self, wanted: &str) -> &mut Self {
        self.report(wanted, Settled::Failed, json!(null)).step()
    }

    fn stop(&mut self) -> &mut Self {
        let value = decode::untyped(&json!({}));
        self.execute(Command::Admit { class: "stop.now".into(), value, key: "k".into() });
        self.step()
    }

    fn facts(&self, name: &str) -> Vec<Value> {
        let facts = self.0.export().unwrap().facts.into_iter();
        facts.filter(|fact| &*fact.name == name).map(|fact| fact.value).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.facts("Note").iter().map(|note| note.field("text").as_str().unwrap().into()).collect()
    }

    fn status(&self) -> &'static str {
        self.0.status().unwrap().name()
    }
}

fn label(effect: &Effect) -> String {
    effect.request.input.field("prompt").as_str().unwrap_or(&effect.request.kind).into()
}

const NONE: [&str; 0] = [];

const LOOK: &str = r#"action look() -> string { tell a as t "one" tell a "two" return t }"#;

#[test]
fn a_call_succeeds_once_all_its_effects_have_settled() {
    let mut run = Run::of(&format!("{LOOK} rule r => {{ look() as c record Note {{ text c }} }}"));
    assert_eq!(run.complete("one").notes(), NONE);
    assert_eq!(run.complete("two").notes(), ["one!"]);
    assert_eq!(run.pending(), NONE);
}

#[test]
fn a_failure_with_no_arm_fails_the_call_and_then_the_instance() {
    let outer = "action outer() -> string { look() as c return c }";
    let handled =
        "rule r => { outer() as c after c fails as f { record Note { text f.summary } } }";
    let mut run = Run::of(&format!("{LOOK} {outer} {handled}"));
    assert_eq!(run.fail("two").notes(), ["two!"]);
    assert_eq!((run.complete("one").status(), run.pending().len()), ("running", 0));
    assert_eq!(Run::of(&format!("{LOOK} rule r => {{ look() }}")).fail("one").status(), "failed");
}

#[test]
fn an_action_fails_with_its_class_or_recovers() {
    let run = Run::of(
        r#"action no() -> int ! Num { fail { n 7 } }
           rule r => { no() as c after c fails as f { record Note { text "{{ f.n }} {{ f.domain.n }}" } } }"#,
    );
    assert_eq!(run.notes(), ["7 7"]);
    let mut run = Run::of(
        r#"action try() -> string { tell a as t "one" return t on failure as f { return "spare" } }
           rule r => { then v <- try() record Note { text v } }"#,
    );
    assert_eq!(run.fail("one").notes(), ["spare"]);
}

#[test]
fn cancelling_a_call_cancels_its_effects_and_spares_the_handler() {
    let mut run = Run::of(&format!(
        r#"{LOOK} rule r => {{ look() as c tell a as t "three" after t succeeds {{ cancel c }}
           after c cancelled {{ record Note {{ text "gone" }} }} on failure as f {{ record Note {{ text "alarm" }} }} }}"#
    ));
    assert_eq!(run.complete("three").notes(), ["gone"]);
    assert_eq!(run.pending(), NONE);
}

#[test]
fn a_result_can_be_read_above_its_effect() {
    let mut run = Run::of(
        r#"action same(s string) -> string { return s }
           rule r => { record Note { text c } same(t) as c tell a as t "one" }"#,
    );
    assert_eq!(run.notes(), NONE);
    assert_eq!(run.complete("one").notes(), ["one!"]);
}

#[test]
fn a_class_pattern_tells_the_members_of_a_union_apart() {
    let run = Run::of(
        r#"action name(v Num | Note) -> string { case v { Num as k => { return "n{{ k.n }}" } Note as k => { return k.text } } }
           rule r => { name({ text "t" }) as c name({ n 1 }) as d record Note { text "{{ c }} {{ d }}" } }"#,
    );
    assert_eq!(run.notes(), ["t n1"]);
}

#[test]
fn an_argument_keeps_the_value_that_it_had_at_the_call() {
    let mut run = Run::of(
        r#"action later(n int) { record Num { n 1 } then t <- tell a "one" record Note { text "{{ n }}" } }
           rule r => { later(count(Num)) }"#,
    );
    assert_eq!(run.complete("one").notes(), ["0"]);
}

const REGION: &str = r#"rule r => {
    until exists(stop.now) { then one <- tell a "one" then two <- tell a "two" then three <- tell a "three" }
    on lapse as v {
      then last <- tell a "arm"
      record Note { text "{{ v.one }} {{ v.two }} {{ v.steps.one }} {{ v.steps.two }} {{ v.steps.three }}" }
    }
    record Note { text "past {{ one }}" }
    on failure as f { record Note { text "alarm" } }
  }"#;

#[test]
fn a_lapse_cancels_the_steps_and_shows_them_to_the_arm() {
    let mut run = Run::of(REGION);
    assert_eq!(run.complete("one").stop().pending(), ["arm"]);
    assert_eq!(
        run.complete("arm").notes(),
        ["one! null completed cancelled_by_lapse not_requested"]
    );
    let steps = json!({"one": "completed", "two": "cancelled_by_lapse", "three": "not_requested"});
    let lapsed = json!({"rule": "r", "condition": "exists(stop.now)", "until": true, "got": {"one": "one!"}, "steps": steps});
    assert_eq!(run.facts("progression.region.lapsed")[0].to_plain(), lapsed);
}

#[test]
fn a_lapse_goes_before_a_step_that_is_ready() {
    let mut run = Run::of(REGION);
    assert_eq!(run.report("one", Settled::Completed, json!(null)).stop().pending(), ["arm"]);
}

#[test]
fn what_follows_a_region_waits_for_its_exit_and_later_breaks_are_ignored() {
    let mut run = Run::of(REGION);
    assert_eq!(run.complete("one").complete("two").notes(), NONE);
    assert_eq!(run.complete("three").stop().notes(), ["past one!"]);
    assert_eq!(run.pending(), NONE);
}

#[test]
fn a_step_that_is_cancelled_ends_the_chain_and_reaches_the_handler() {
    let mut run = Run::of(REGION);
    assert_eq!(run.report("one", Settled::Cancelled, json!(null)).step().notes(), ["alarm"]);
}

#[test]
fn a_region_that_is_broken_on_entry_starts_nothing() {
    let run = Run::of(
        r#"rule r => { during false { tell a "one" } on lapse { tell a "arm" } tell a "past" }"#,
    );
    assert_eq!(run.pending(), ["arm"]);
}

#[test]
fn a_lapse_ends_the_calls_and_regions_inside() {
    let mut run = Run::of(&format!(
        r#"{LOOK} rule r => {{ until exists(stop.now) {{ during true {{ look() }} on lapse {{ tell a "inner" }} }} on lapse {{ }} }}"#
    ));
    assert_eq!((run.stop().status(), run.pending().len()), ("running", 0));
}

const FLOW: &str = r#"flow f {
    askHuman as q choices ["y", "n"] timeout 1h "sure?"
    on timeout { record Note { text "silence" } }
    when q.choice == "y" { tell a "one" on fails { record Note { text "broke" } } } else { record Note { text "no" } }
    record Note { text "end {{ q.choice }}" }
  }"#;

#[test]
fn the_branches_of_a_flow_meet_again_unless_a_handler_runs() {
    let answered = |choice: &str| {
        let mut run = Run::of(FLOW);
        run.report("sure?", Settled::Completed, json!({ "choice": choice })).complete("sure?");
        run
    };
    assert_eq!(answered("n").notes(), ["no", "end n"]);
    assert_eq!(answered("y").notes(), NONE);
    assert_eq!(answered("y").complete("one").notes(), ["end y"]);
    assert_eq!(answered("y").fail("one").notes(), ["broke"]);
    assert_eq!(
        answered("y").report("one", Settled::TimedOut, json!(null)).step().status(),
        "failed"
    );
}

#[test]
fn an_ask_times_out_by_its_item() {
    let mut run = Run::of(FLOW);
    run.execute(Command::Tick { now: 3_600_000 });
    assert_eq!((run.step().notes(), run.pending()), (vec!["silence".into()], vec!["sure?".into()]));
}

#[test]
fn a_flow_goes_on_only_with_the_lease() {
    let flow = r#"flow f { acquire gate for "k" as h on fails as f { record Note { text f.summary } } release h }"#;
    for (variant, notes, pending) in
        [("Held", &[][..], &["lease.release"][..]), ("Contended", &["contended"], &[])]
    {
        let mut run = Run::of(flow);
        run.report("lease.acquire", Settled::Completed, json!({ "variant": variant })).step();
        assert_eq!(run.notes(), notes);
        assert_eq!(run.pending(), pending);
    }
}

#[test]
fn a_milestone_reaches_its_block_with_its_payload() {
    let mut run = Run::of_source(&parent(
        r#"rule r => { invoke Kid { job { n 1 } hint { text "a" } } as k after k reaches "half" as m { record Job { n m.n } } }"#,
    ));
    let value = decode::untyped(&json!({"n": 5}));
    run.execute(Command::Notify { effect: 1, name: "half".into(), value: value.clone() });
    assert_eq!(run.step().facts("Job"), [value]);
}

#[test]
fn a_redacted_value_has_only_the_kept_fields() {
    let run = Run::of(
        r#"class Person { name string wage int } table people as Person [ { name "Al" wage 9 } ]
           rule r when Person as p => { redact p keep [name] as card record Note { text "{{ card }}" } }"#,
    );
    assert_eq!(run.notes(), [r#"{"name":"Al"}"#]);
}
