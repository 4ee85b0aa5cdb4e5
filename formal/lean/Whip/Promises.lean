import Whip.Spec.Check.Program
import Whip.Spec.HasType
import Whip.Spec.Index
import Whip.Spec.Reachable
import Whip.Spec.Replay

/-! What is promised. Each statement is proved for `{}`, and refuted with a mechanism off. -/

namespace Whip

/-- A fact whose name is that of a class has the class's type. -/
def State.FactsAreTyped (program : Program) (state : State) : Prop :=
  ∀ fact ∈ state.facts, (program.classes.lookup fact.name).isSome → HasType program fact.value (.class fact.name)

/-- A rule's body reads no outcome. An armed block that is ready reads only outcomes that it is given. -/
def State.OutcomesExist (m : Mechanisms) (program : Program) (state : State) : Prop :=
  (∀ rule ∈ program.rules, readsWithin [] rule.body) ∧
  ∀ firing ∈ state.firings, ∀ block ∈ firing.armed, ∀ rule trigger body,
    program.rule? firing.rule = some rule → rule.awaits.lookup block = some (trigger, body) →
    trigger.isReady m program rule state firing →
    ∃ blocks, readsWithin blocks body ∧
      ∀ read ∈ blocks, ((firing.observed ++ state.seen firing.id block trigger).lookup read).isSome

/-- Each discard for an operand or a type was at an action that is listed, and for the listed reason. -/
def Live.DiscardsAreListed (warnings : List Warning) (live : Live) : Prop :=
  ∀ block position subject fault risk, .discarded block position subject fault ∈ live.events →
    fault.risk? = some risk → ⟨block.rule, position, risk⟩ ∈ warnings

/-- All three hold in every reachable state of a program that the checker accepts. -/
def TypeSoundness (m : Mechanisms) : Prop :=
  ∀ (cert : Certificate) keyOf live, cert.isAccepted m → Reachable cert ⟨m, cert.program, keyOf⟩ live →
    live.state.FactsAreTyped cert.program ∧ live.state.OutcomesExist m cert.program ∧
      live.DiscardsAreListed (cert.warnings m)

/-- Whatever it is given, `fit` gives only values of the type. -/
def FitSoundness (m : Mechanisms) : Prop :=
  ∀ (program : Program) value type result,
    program.IsWellFormed → fit m program value type = .ok result → HasType program result type

/-- After any commands the log rebuilds the live state, and each prefix of it rebuilds the live
state of the moment when its last event was written. -/
def RebuildGivesLive (m : Mechanisms) : Prop :=
  ∀ program keyOf commands live, Kernel.run ⟨m, program, keyOf⟩ commands = some live →
    rebuild program live.events = some live.state ∧
    ∀ position event state, live.log[position]? = some (event, state) →
      rebuild program (live.events.take (position + 1)) = some state

/-- Effects that differ in timeline, rule, facts or site have different pre-images. -/
def DistinctKeys (m : Mechanisms) : Prop :=
  ∀ left right : KeyParts, left.IsBounded → right.IsBounded →
    left.preimage m = right.preimage m → left = right

/-- Hash joins find the very tuple that the nested loops find first, or none if they find none. -/
def SeekFindsFirst (m : Mechanisms) : Prop :=
  ∀ program state rule, firstByIndex m program state rule = firstByLoops m program state rule

end Whip
