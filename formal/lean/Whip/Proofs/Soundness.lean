import Whip.Proofs.Operators

/-! Type soundness, by induction on the expression. -/

namespace Whip

variable {program : Program} {state : State} {scope : Scope} {context : Context}

theorem provided_eq_some {condition : Bool} {type result : Ty} :
    provided condition type = some result ↔ condition ∧ type = result := by
  simp [provided]

theorem constant_sound {value : Value} {type : Ty} (checked : constantType value = some type) :
    HasType program value type := by
  cases value <;> cases checked <;> constructor

theorem HasType.widen {value : Value} {type : Ty} {types : List Ty}
    (typed : HasType program value (.union types)) : HasType program value (.union (type :: types)) :=
  match typed with
  | .union listed typed => .union (.tail _ listed) typed

/-- Turns "this checks" into what the checker found for each operand. -/
local macro "open_check" checked:ident : tactic => `(tactic|
  simp only [typeOf, typesOfItems, typesOfFields, Option.bind_eq_bind, Option.bind_eq_some_iff,
    Option.pure_def, Option.some.injEq, provided_eq_some] at $checked:ident)

variable (wellFormed : program.IsWellFormed) (matched : scope.Matches program context)
include wellFormed matched

-- Each split is named `shape`, so that the proof of termination can see it.
-- Only the cases for positions and for `fit` read the hypotheses; the others pass them on.
set_option linter.unusedSectionVars false

mutual
theorem eval_sound (expr : Expr) {type : Ty} (checked : typeOf {} program context expr = some type) :
    GivesType program type (eval {} program state scope expr) := by
  cases shape : expr <;> rw [shape] at checked <;> open_check checked <;> rw [eval]
  case constant => exact constant_sound checked
  case fact =>
    have ⟨_, found, typed⟩ := matched.facts _ _ checked
    exact found ▸ typed
  case row =>
    have ⟨_, found, typed⟩ := matched.rows _ _ checked
    exact found ▸ typed
  case outcome => exact matched.outcomes _ _ checked
  case field owner name =>
    obtain ⟨_, checked, rfl⟩ := checked
    exact (eval_sound owner checked).bind fun _ typed => typed.field name
  case index map key =>
    obtain ⟨_, mapChecked, _, mapped, _, keyChecked, only, rfl⟩ := checked
    exact (eval_sound map mapChecked).bind fun _ mapTyped =>
      (eval_sound key keyChecked).bind fun _ keyTyped => indexInto_sound mapTyped keyTyped mapped only
  case array items =>
    obtain ⟨_, checked, rfl⟩ := checked
    exact (evalItems_sound items checked).bind fun _ => HasType.array
  case object fields =>
    obtain ⟨_, checked, rfl⟩ := checked
    exact (evalFields_sound fields checked).bind fun _ => HasType.collected
  case template parts =>
    obtain ⟨_, checked, rfl⟩ := checked
    exact evalTemplate_sound parts checked
  case not operand =>
    obtain ⟨_, checked, only, rfl⟩ := checked
    exact (eval_sound operand checked).bind fun _ typed =>
      (truthOf_sound typed only).bind fun _ _ => HasType.bool
  case and operands | or operands =>
    obtain ⟨_, checked, only, rfl⟩ := checked
    exact evalUntil_sound operands checked only
  case arithmetic left right =>
    obtain ⟨_, leftChecked, _, rightChecked, checked⟩ := checked
    exact (eval_sound left leftChecked).bind fun _ leftTyped =>
      (eval_sound right rightChecked).bind fun _ typed => arithmetic_sound leftTyped typed checked
  case compare left right =>
    obtain ⟨_, leftChecked, _, rightChecked, checked, rfl⟩ := checked
    exact (eval_sound left leftChecked).bind fun _ leftTyped =>
      (eval_sound right rightChecked).bind fun _ typed => compare_sound leftTyped typed checked
  case within item collection =>
    obtain ⟨_, itemChecked, _, checked, only, rfl⟩ := checked
    exact (eval_sound item itemChecked).bind fun _ _ =>
      (eval_sound collection checked).bind fun _ typed => isWithin_sound typed only
  case length operand =>
    obtain ⟨_, checked, only, rfl⟩ := checked
    exact (eval_sound operand checked).bind fun _ typed => lengthOf_sound typed only
  case count =>
    obtain ⟨_, _, _, rfl⟩ := checked
    exact HasType.int
  case available agent =>
    obtain ⟨_, checked, named, rfl⟩ := checked
    exact (eval_sound agent checked).bind fun _ typed => isAvailable_sound typed named
  case fit operand _ =>
    obtain ⟨_, checked, rfl⟩ := checked
    exact (eval_sound operand checked).bind fun _ _ => fit_sound wellFormed
termination_by sizeOf expr

theorem evalItems_sound (items : List Expr) {types : List Ty}
    (checked : typesOfItems {} program context items = some types) :
    Gives (∀ value ∈ ·, HasType program value (.union types))
      (evalItems {} program state scope items) := by
  rcases shape : items with _ | ⟨item, rest⟩ <;> rw [shape] at checked <;>
    open_check checked <;> rw [evalItems]
  · exact nofun
  obtain ⟨_, checked, _, restChecked, rfl⟩ := checked
  exact (eval_sound item checked).bind fun _ typed =>
    (evalItems_sound rest restChecked).bind fun _ others =>
      List.forall_mem_cons.mpr ⟨.union (.head _) typed, fun _ member => (others _ member).widen⟩
termination_by sizeOf items

theorem evalFields_sound (fields : List (String × Expr)) {types : List Ty}
    (checked : typesOfFields {} program context fields = some types) :
    Gives (∀ entry ∈ ·, HasType program entry.2 (.union types))
      (evalFields {} program state scope fields) := by
  rcases shape : fields with _ | ⟨⟨name, value⟩, rest⟩ <;> rw [shape] at checked <;>
    open_check checked <;> rw [evalFields]
  · exact nofun
  obtain ⟨_, checked, _, restChecked, rfl⟩ := checked
  exact (eval_sound value checked).bind fun _ typed =>
    (evalFields_sound rest restChecked).bind fun _ others =>
      List.forall_mem_cons.mpr ⟨.union (.head _) typed, fun _ member => (others _ member).widen⟩
termination_by sizeOf fields
decreasing_by all_goals (simp only [shape]; decreasing_tactic)

theorem evalTemplate_sound (parts : List Expr) {types : List Ty} {text : String}
    (checked : typesOfItems {} program context parts = some types) :
    GivesType program .string (evalTemplate {} program state scope text parts) := by
  rcases shape : parts with _ | ⟨part, rest⟩ <;> rw [shape] at checked <;>
    open_check checked <;> rw [evalTemplate]
  · exact HasType.string
  obtain ⟨_, checked, _, restChecked, rfl⟩ := checked
  refine (eval_sound part checked).bind fun _ _ => ?_
  dsimp only
  split
  · nofun
  · exact evalTemplate_sound rest restChecked
termination_by sizeOf parts

theorem evalUntil_sound (operands : List Expr) {types : List Ty} {deciding : Bool}
    (checked : typesOfItems {} program context operands = some types)
    (only : types.all (·.isOnly program [.bool])) :
    GivesType program .bool (evalUntil {} program state scope deciding operands) := by
  rcases shape : operands with _ | ⟨operand, rest⟩ <;> rw [shape] at checked <;>
    open_check checked <;> rw [evalUntil]
  · exact HasType.bool
  obtain ⟨_, checked, _, restChecked, rfl⟩ := checked
  have ⟨only, others⟩ := Bool.and_eq_true_iff.mp only
  refine (eval_sound operand checked).bind fun _ typed => (truthOf_sound typed only).bind fun _ _ => ?_
  split
  · exact HasType.bool
  · exact evalUntil_sound rest restChecked others
termination_by sizeOf operands
end

omit wellFormed matched in
theorem typeSoundness : TypeSoundness {} := by
  intro program state scope context expr type wellFormed matched checked
  have sound := eval_sound (state := state) wellFormed matched expr checked
  split <;> next result => rwa [result] at sound

end Whip
