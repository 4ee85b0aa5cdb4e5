import Whip.Spec.Execute
import Whip.Spec.Index
import Whip.Spec.Replay
import Whip.Spec.Typing

/-! What is promised. Each statement is proved for `{}`, and refuted with a mechanism off. -/

namespace Whip

/-- A well-typed expression gives a value of its type, or a fault other than `wrong_operand`. -/
def TypeSoundness (m : Mechanisms) : Prop :=
  ∀ (program : Program) state (scope : Scope) context expr type,
    program.IsWellFormed → scope.Matches program context →
    typeOf m program context expr = some type →
    match eval m program state scope expr with
    | .ok value => HasType program value type
    | .error fault => fault ≠ .wrongOperand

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
