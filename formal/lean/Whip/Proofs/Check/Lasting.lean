import Whip.Proofs.Check.Narrowing

/-! What lasts of a context is still so in a later block of the firing, and inside a query. -/

namespace Whip

def Scope.viewAt (scope : Scope) (state : State) (site : Nat) : Value :=
  (scope.effect? state [site]).elim .null (·.view)

/-- The second state and scope have all that the first have for good. -/
structure Later (state : State) (scope : Scope) (state' : State) (scope' : Scope) : Prop where
  input : state'.input = state.input
  facts : scope'.facts = scope.facts
  rows : scope.rows <+: scope'.rows
  outcomes : ∀ block outcome, scope.outcomes.lookup block = some outcome → scope'.outcomes.lookup block =
    some outcome
  effects : ∀ site, (scope.viewAt state site).field "tag" ≠ .null → scope'.viewAt state' site =
    scope.viewAt state site

structure Context.Holds (program : Program) (state : State) (scope : Scope) (context : Context) : Prop where
  atoms : AllHold program state scope context.atoms
  readable : ∀ block ∈ context.readable, (scope.outcomes.lookup block).isSome

def Context.Lasts (program : Program) (state : State) (scope : Scope) (context : Context) : Prop :=
  ∀ state' scope', Later state scope state' scope' → context.Holds program state' scope'

variable {program : Program} {state state' state'' : State} {scope scope' scope'' : Scope} {context : Context}

theorem Later.refl : Later state scope state scope := ⟨rfl, rfl, List.prefix_rfl, fun _ _ => id, fun _ _ => rfl⟩

theorem Later.trans (first : Later state scope state' scope') (second : Later state' scope' state'' scope'') :
    Later state scope state'' scope'' where
  input := second.input.trans first.input
  facts := second.facts.trans first.facts
  rows := first.rows.trans second.rows
  outcomes _ _ found := second.outcomes _ _ (first.outcomes _ _ found)
  effects site settled :=
    (second.effects site (first.effects site settled ▸ settled)).trans (first.effects site settled)

theorem Context.Lasts.later (lasts : context.Lasts program state scope)
    (later : Later state scope state' scope') :
    context.Lasts program state' scope' := fun _ _ further => lasts _ _ (later.trans further)

theorem Context.Holds.assume {atoms : List Atom} (holds : context.Holds program state scope)
    (hold : AllHold program state scope atoms) : (context.assume atoms).Holds program state scope :=
  ⟨holds.atoms.append hold, holds.readable⟩

section

variable (holds : context.Holds program state scope) (depth : scope.rows.length = context.rows.length)
  (later : Later state scope state' scope')
include holds depth later

-- Only the cases for positions read the hypotheses; the others pass them on.
set_option linter.unusedSectionVars false

mutual
theorem eval_steady (expr : Expr) (steady : expr.every (context.isSteady {})) :
    eval {} program state' scope' expr = eval {} program state scope expr := by
  cases shape : expr <;> simp only [shape, Expr.every, Bool.and_eq_true] at steady <;> simp only [eval]
  case fact => rw [later.facts]
  case input => rw [later.input]
  case row level =>
    have ⟨_, more⟩ := later.rows
    rw [← more, List.getElem?_append_left (depth ▸ of_decide_eq_true steady.1)]
  case outcome block =>
    have ⟨_, found⟩ := Option.isSome_iff_exists.mp (holds.readable block (List.contains_iff_mem.mp steady.1))
    simp only [Scope.outcome, found, later.outcomes _ _ found]
  case effect sites =>
    obtain _ | ⟨site, _ | _⟩ := sites <;> try cases steady.1
    have passes := (holds.atoms _ (Context.knows_mem steady.1)).passes _ (eval_field (by rw [eval]) _)
    exact congrArg _ (later.effects site passes.present)
  case count | aggregate | available => cases steady.1
  case field inner _ | not inner | length inner | round inner | fit inner _ => rw [eval_steady inner steady.2]
  case index left right | arithmetic left right | compare left right | within left right =>
    rw [eval_steady left steady.2.1, eval_steady right steady.2.2]
  case array items => rw [(items_steady items steady.2).1]
  case template items => exact (items_steady items steady.2).2.1 _
  case and items | or items => exact (items_steady items steady.2).2.2 _
  case object fields => rw [fields_steady fields steady.2]
termination_by sizeOf expr

theorem items_steady (items : List Expr) (steady : everyItem (context.isSteady {}) items) :
    evalItems {} program state' scope' items = evalItems {} program state scope items ∧
    (∀ text, evalTemplate {} program state' scope' text items =
      evalTemplate {} program state scope text items) ∧
    ∀ deciding, evalUntil {} program state' scope' deciding items =
      evalUntil {} program state scope deciding items := by
  rcases shape : items with _ | ⟨item, rest⟩
  · simp [evalItems, evalTemplate, evalUntil]
  simp only [shape, everyItem, Bool.and_eq_true] at steady
  simp [evalItems, evalTemplate, evalUntil, eval_steady item steady.1, items_steady rest steady.2]
termination_by sizeOf items

theorem fields_steady (fields : List (String × Expr)) (steady : everyField (context.isSteady {}) fields) :
    evalFields {} program state' scope' fields = evalFields {} program state scope fields := by
  rcases shape : fields with _ | ⟨⟨name, value⟩, rest⟩
  · simp [evalFields]
  simp only [shape, everyField, Bool.and_eq_true] at steady
  simp only [evalFields, eval_steady value steady.1, fields_steady rest steady.2]
termination_by sizeOf fields
decreasing_by all_goals (simp only [shape]; decreasing_tactic)
end

end

theorem Context.Holds.lasts (holds : context.Holds program state scope)
    (depth : scope.rows.length = context.rows.length) :
    (context.lasting {}).Lasts program state scope := fun _ _ later => by
  refine ⟨fun atom listed => ?_, fun block listed => ?_⟩
  · have ⟨listed, steady⟩ := List.mem_filter.mp listed
    have same := eval_steady holds depth later _ steady
    exact ⟨same ▸ (holds.atoms atom listed).passes, same ▸ (holds.atoms atom listed).fitted⟩
  · have ⟨_, found⟩ := Option.isSome_iff_exists.mp (holds.readable block listed)
    simp [later.outcomes _ _ found]

end Whip
