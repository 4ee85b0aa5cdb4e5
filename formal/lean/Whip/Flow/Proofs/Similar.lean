import Whip.Flow.Proofs.Values

/-! Two states that agree on the low side of a cut, and the changes that keep them so. -/

namespace Whip.Flow.Cut

structure Similar (cut : Cut) (one other : State) : Prop where
  facts : cut.SameFacts one.facts other.facts
  contents : ∀ resource : Resource, cut.low resource.origin → one.contents resource = other.contents resource
  fired : ∀ firing rule, cut.program.rules[firing.rule]? = some rule → cut.InStep rule [] →
    one.fired firing = other.fired firing
  frames : ∀ firing rule site, cut.program.rules[firing.rule]? = some rule → cut.InStep rule site →
    Option.Rel (cut.Agree (rule.contextAt site).bindings) (one.frames firing site) (other.frames firing site)
  view : cut.observer.view one = cut.observer.view other

variable {cut : Cut} {one other : State}

namespace Similar

variable (similar : cut.Similar one other)
include similar

theorem symm : cut.Similar other one where
  facts name low := ⟨(similar.facts name low).present.symm, fun it => ((similar.facts name low).content it).symm⟩
  contents resource low := (similar.contents resource low).symm
  fired firing rule isRule inStep := (similar.fired firing rule isRule inStep).symm
  frames firing rule site isRule inStep := by
    have related := similar.frames firing rule site isRule inStep
    generalize one.frames firing site = frame, other.frames firing site = frame' at related
    cases related with
    | none => exact .none
    | some agree => exact .some fun index low => (agree index low).symm
  view := similar.view.symm

theorem emit {sink value value'} (same : cut.low (.sink sink) → value = value') :
    cut.Similar (one.emit sink value) (other.emit sink value') :=
  { similar with
    view := by
      have earlier := similar.view
      simp only [Observer.view, State.emit, List.filter_append] at earlier ⊢
      by_cases seen : cut.observer.sees sink
      · rw [earlier, same (cut.sink seen)]
      · simp [earlier, seen] }

theorem emit_high {sink value} (high : ¬cut.low (.sink sink)) : cut.Similar (one.emit sink value) other :=
  have unseen : ¬cut.observer.sees sink := high ∘ cut.sink
  { similar with view := by simpa [Observer.view, State.emit, unseen] using similar.view }

theorem change {name edit edit'} (keeps : cut.low (.present name) → ∀ {rows rows'},
      cut.SameRows name rows rows' → cut.SameRows name (edit rows) (edit' rows')) :
    cut.Similar (one.change name edit) (other.change name edit') :=
  { similar with
    facts := fun it low => by
      simp only [State.change]
      split
      next isName => exact isName ▸ keeps (isName ▸ low) (similar.facts _ (isName ▸ low))
      next => exact similar.facts it low }

theorem change_high {name edit} (high : ¬cut.low (.present name)) : cut.Similar (one.change name edit) other :=
  { similar with
    facts := fun it low => by
      simpa only [State.change, if_neg fun isName : it = name => high (isName ▸ low)] using similar.facts it low }

theorem update {resource : Resource} {edit edit'} (same : cut.low resource.target → edit = edit') :
    cut.Similar (one.update resource edit) (other.update resource edit') :=
  { similar with
    contents := fun it low => by
      simp only [State.update, similar.contents it low]
      split
      next isResource => rw [same (isResource ▸ low_target low)]
      next => rfl }

theorem update_high {resource : Resource} {edit} (high : ¬cut.low resource.target) :
    cut.Similar (one.update resource edit) other :=
  { similar with
    contents := fun it low =>
      (if_neg fun isResource : it = resource => high (isResource ▸ low_target low)).trans (similar.contents it low) }

theorem markFired {firing} : cut.Similar (one.markFired firing) (other.markFired firing) :=
  { similar with fired := fun it rule isRule inStep => congrArg (_ || ·) (similar.fired it rule isRule inStep) }

variable {firing : Firing} {rule : Rule} {site : Site} (isRule : cut.program.rules[firing.rule]? = some rule)
include isRule

theorem markFired_high (apart : ¬cut.InStep rule []) : cut.Similar (one.markFired firing) other :=
  { similar with
    fired := fun it itsRule isIts inStep => by
      have differs : it ≠ firing := by
        rintro rfl
        cases isRule.symm.trans isIts
        exact apart inStep
      simpa [State.markFired, differs] using similar.fired it itsRule isIts inStep }

theorem setFrame {frame frame'}
    (related : cut.InStep rule site → Option.Rel (cut.Agree (rule.contextAt site).bindings) frame frame') :
    cut.Similar (one.setFrame firing site frame) (other.setFrame firing site frame') :=
  { similar with
    frames := fun it itsRule place isIts inStep => by
      simp only [State.setFrame]
      split
      next same =>
        obtain ⟨rfl, rfl⟩ := same
        cases isRule.symm.trans isIts
        exact related inStep
      next => exact similar.frames it itsRule place isIts inStep }

theorem setFrame_high {frame} (apart : ¬cut.InStep rule site) : cut.Similar (one.setFrame firing site frame) other :=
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
