import Whip.Flow.Proofs.Cut

/-! What a cut says of the statement at each site of a rule. -/

namespace Whip.Flow

def Rule.contextAt (rule : Rule) : Site → Context
  | [] => rule.context {}
  | part :: site => (rule.contextAt site).inside {} ((rule.body.at site).getD .skip) part

variable {rule : Rule} {site : Site} {stmt : Stmt}

theorem contextAt_cons (found : rule.body.at site = some stmt) (part) :
    rule.contextAt (part :: site) = (rule.contextAt site).inside {} stmt part := by
  rw [Rule.contextAt, found]
  rfl

theorem at_cons (found : rule.body.at site = some stmt) (part) : rule.body.at (part :: site) = stmt.part part := by
  rw [Stmt.at, found]
  rfl

namespace Cut

/-- Both runs commit the statement at that site, or neither does. -/
def InStep (cut : Cut) (rule : Rule) (site : Site) : Prop := cut.Low (rule.contextAt site).control

variable {cut : Cut}

theorem InStep.outer {part} (inner : cut.InStep rule (part :: site)) : cut.InStep rule site := by
  unfold InStep Rule.contextAt Context.inside at inner
  split at inner
  · exact inner.right
  · split at inner
    iterate 3 exact inner.right.right
    exact inner
  · exact inner

theorem InStep.inside {part} (found : rule.body.at site = some stmt) (inner : cut.InStep rule (part :: site)) :
    cut.Low ((rule.contextAt site).inside {} stmt part).control :=
  contextAt_cons found part ▸ inner

/-- Where the runs are in step, nothing high decides a discard. -/
theorem InStep.risks (found : rule.body.at site = some stmt) (inStep : cut.InStep rule site) :
    cut.Low (stmt.risks {} (rule.contextAt site).bindings) := by
  induction site generalizing stmt with
  | nil =>
    cases found
    exact Low.left inStep
  | cons part site around =>
    have ⟨outer, isOuter, isPart⟩ := Option.bind_eq_some_iff.mp found
    have risks := around isOuter inStep.outer
    have control := inStep.inside isOuter
    rw [contextAt_cons isOuter]
    cases outer <;> cases part <;> cases isPart
    · exact risks.left
    · exact risks.right
    · exact risks.right.left
    · exact risks.right.right
    all_goals exact control.left

theorem respects_at {position : Nat} (isRule : cut.program.rules[position]? = some rule)
    (found : rule.body.at site = some stmt) : cut.Respects (stmt.edges {} (rule.contextAt site)) := by
  induction site generalizing stmt with
  | nil =>
    cases found
    exact fun edge member =>
      Respects.right cut.closed edge (List.mem_flatMap.mpr ⟨rule, List.mem_of_getElem? isRule, member⟩)
  | cons part site around =>
    have ⟨outer, isOuter, isPart⟩ := Option.bind_eq_some_iff.mp found
    have respects := around isOuter
    rw [contextAt_cons isOuter]
    cases outer <;> cases part <;> cases isPart
    · exact respects.left
    · exact respects.right
    · exact respects.left
    · exact respects.right
    · exact respects.right.left.left
    · exact respects.right.left.right
    · exact respects.right.right

end Cut

end Whip.Flow
