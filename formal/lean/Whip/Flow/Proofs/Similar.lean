import Whip.Flow.Proofs.Cut

/-! Two states that agree on the low side of a cut, and the changes that keep them so. -/

namespace Whip.Flow.Cut

variable (cut : Cut)

def Agree (bindings : Nat → List Nat) (env env' : Env) : Prop :=
  ∀ index, cut.Clean (bindings index) → env index = env' index

def SameFacts (facts facts' : Facts) : Prop := ∀ name, cut.low (.name name) → facts name = facts' name

structure Similar (one other : State) : Prop where
  facts : cut.SameFacts one.facts other.facts
  stores : ∀ store, cut.observer.knows (.store store) → one.stores store = other.stores store
  fired : ∀ firing, cut.low (.rule firing.rule) → one.fired firing = other.fired firing
  frames : ∀ firing rule site, cut.program[firing.rule]? = some rule →
    cut.InStep firing.rule (rule.body.contextAt site) →
    Option.Rel (cut.Agree (rule.body.contextAt site).bindings) (one.frames firing site) (other.frames firing site)
  view : cut.observer.view one = cut.observer.view other

variable {cut} {one other : State} {bindings : Nat → List Nat} {env env' : Env}

theorem Agree.push (agree : cut.Agree bindings env env') {shapers value value'}
    (same : cut.Clean shapers → value = value') :
    cut.Agree (push shapers bindings) (push value env) (push value' env')
  | 0 => same
  | index + 1 => agree index

theorem Agree.eval (agree : cut.Agree bindings env env') {facts facts'} (same : cut.SameFacts facts facts')
    {expr : Expr} (low : ∀ name ∈ expr.queries, cut.low (.name name)) (clean : cut.Clean (expr.shapers bindings)) :
    expr.eval facts env = expr.eval facts' env' := by
  induction expr generalizing bindings env env' with
  | constant => rfl
  | bound index => exact agree index clean
  | not _ operand => rw [Expr.eval, Expr.eval, operand agree low clean]
  | binary _ _ _ left right =>
    have low := List.forall_mem_append.mp low
    have clean := clean_append.mp clean
    rw [Expr.eval, Expr.eval, left agree low.1 clean.1, right agree low.2 clean.2]
  | count name _ filter =>
    have low := List.forall_mem_cons.mp low
    have rows row := filter (agree.push (value := row) fun _ => rfl) low.2 clean
    simp only [Expr.eval, same name low.1, rows]

namespace Similar

theorem symm (similar : cut.Similar one other) : cut.Similar other one where
  facts name low := (similar.facts name low).symm
  stores store known := (similar.stores store known).symm
  fired firing low := (similar.fired firing low).symm
  frames firing rule site isRule inStep := by
    have related := similar.frames firing rule site isRule inStep
    generalize one.frames firing site = frame, other.frames firing site = frame' at related
    cases related with
    | none => exact .none
    | some agree => exact .some fun index clean => (agree index clean).symm
  view := similar.view.symm

variable (similar : cut.Similar one other)
include similar

theorem emit {sink value value'} (same : cut.observer.sees sink → value = value') :
    cut.Similar (one.emit sink value) (other.emit sink value') :=
  { similar with
    view := by
      have earlier := similar.view
      simp only [Observer.view, State.emit, List.filter_append] at earlier ⊢
      by_cases seen : cut.observer.sees sink
      · rw [earlier, same seen]
      · simp [earlier, seen] }

theorem emit_high {sink value} (unseen : ¬cut.observer.sees sink) : cut.Similar (one.emit sink value) other :=
  { similar with view := by simpa [Observer.view, State.emit, unseen] using similar.view }

theorem change {name edit edit'} (same : cut.low (.name name) → edit = edit') :
    cut.Similar (one.change name edit) (other.change name edit') :=
  { similar with
    facts := fun it low => by
      simp only [State.change, similar.facts it low]
      split
      next isName => rw [same (isName ▸ low)]
      next => rfl }

theorem change_high {name edit} (high : ¬cut.low (.name name)) : cut.Similar (one.change name edit) other :=
  { similar with
    facts := fun it low => (if_neg fun isName : it = name => high (isName ▸ low)).trans (similar.facts it low) }

theorem append {store value value'} (same : cut.observer.sees (.store store) → value = value') :
    cut.Similar (one.append store value) (other.append store value') :=
  { similar with
    stores := fun it known => by
      simp only [State.append, similar.stores it known]
      split
      next isStore => rw [same (isStore ▸ known)]
      next => rfl }

theorem append_high {store value} (unseen : ¬cut.observer.sees (.store store)) :
    cut.Similar (one.append store value) other :=
  { similar with
    stores := fun it known =>
      (if_neg fun isStore : it = store => unseen (isStore ▸ known)).trans (similar.stores it known) }

theorem markFired {firing} : cut.Similar (one.markFired firing) (other.markFired firing) :=
  { similar with fired := fun it low => congrArg (_ || ·) (similar.fired it low) }

theorem markFired_high {firing : Firing} (high : ¬cut.low (.rule firing.rule)) :
    cut.Similar (one.markFired firing) other :=
  { similar with
    fired := fun it low => by
      have differs : it ≠ firing := fun same => high (same ▸ low)
      simpa [State.markFired, differs] using similar.fired it low }

variable {firing : Firing} {rule : Rule} {site : Site} (isRule : cut.program[firing.rule]? = some rule)
include isRule

theorem setFrame {frame frame'} (related : Option.Rel (cut.Agree (rule.body.contextAt site).bindings) frame frame') :
    cut.Similar (one.setFrame firing site frame) (other.setFrame firing site frame') :=
  { similar with
    frames := fun it itsRule place isIts inStep => by
      simp only [State.setFrame]
      split
      next same =>
        obtain ⟨rfl, rfl⟩ := same
        cases isRule.symm.trans isIts
        exact related
      next => exact similar.frames it itsRule place isIts inStep }

theorem setFrame_high {frame} (apart : ¬cut.InStep firing.rule (rule.body.contextAt site)) :
    cut.Similar (one.setFrame firing site frame) other :=
  { similar with
    frames := fun it itsRule place isIts inStep => by
      simp only [State.setFrame]
      split
      next same =>
        obtain ⟨rfl, rfl⟩ := same
        cases isRule.symm.trans isIts
        exact absurd inStep apart
      next => exact similar.frames it itsRule place isIts inStep }

end Similar

/-- A change that one run may make alone. -/
def Hidden (cut : Cut) (move : State → State) : Prop := ∀ {one other}, cut.Similar one other → cut.Similar (move one) other

theorem Hidden.apart {move move'} (hidden : cut.Hidden move) (hidden' : cut.Hidden move')
    (similar : cut.Similar one other) : cut.Similar (move one) (move' other) :=
  (hidden' (hidden similar).symm).symm

end Whip.Flow.Cut
