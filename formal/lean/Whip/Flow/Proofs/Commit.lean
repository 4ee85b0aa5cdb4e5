import Whip.Flow.Proofs.Similar

/-! A commit is hidden if the runs are not in step there, and keeps them similar if they are. -/

namespace Whip.Flow.Cut

variable {cut : Cut} {firing : Firing} {rule : Rule} {site : Site} {stmt : Stmt} {facts facts' : Facts}
  {env env' : Env} (isRule : cut.program[firing.rule]? = some rule)
include isRule

theorem commit_hidden (found : rule.body.at site = some stmt)
    (apart : ¬cut.InStep firing.rule (rule.body.contextAt site)) :
    cut.Hidden (commit facts firing env site · stmt) := by
  induction stmt generalizing site with
    (intro one other similar; have respects := respects_at isRule found
     have inner part : ¬cut.InStep firing.rule (rule.body.contextAt (part :: site)) := (apart ·.outer))
  | skip => exact similar
  | both _ _ first second =>
    exact second (at_cons found _) (inner _) (first (at_cons found _) (inner _) similar)
  | record =>
    exact (similar.change_high fun low => apart (respects.left.right.writes low).1).emit_high
      fun seen => apart (respects.right.writes (cut.sink seen)).1
  | consume => exact similar.change_high fun low => apart (respects.writes (cut.gone low)).1
  | branch _ _ _ chosen otherwise =>
    simp only [commit]
    split
    · exact chosen (at_cons found _) (inner _) similar
    · exact otherwise (at_cons found _) (inner _) similar
  | request => exact similar.setFrame_high isRule (inner _)

theorem commit_similar {one other} (found : rule.body.at site = some stmt) (low : cut.low (.rule firing.rule))
    (same : cut.SameFacts facts facts') (agree : cut.Agree (rule.body.contextAt site).bindings env env')
    (similar : cut.Similar one other) :
    cut.Similar (commit facts firing env site one stmt) (commit facts' firing env' site other stmt) := by
  induction stmt generalizing site one other with (have respects := respects_at isRule found)
  | skip => exact similar
  | both _ _ first second =>
    exact second (at_cons found _) (contextAt_cons found _ ▸ agree)
      (first (at_cons found _) (contextAt_cons found _ ▸ agree) similar)
  | record =>
    have equal := agree.eval same (respects.left.left.reads low)
    exact (similar.change fun low => congrArg _ (equal (respects.left.right.writes low).2)).emit
      fun seen => equal (respects.right.writes (cut.sink seen)).2
  | consume => exact similar.change fun _ => rfl
  | branch selector _ _ chosen otherwise =>
    by_cases clean : cut.Clean (selector.shapers (rule.body.contextAt site).bindings)
    · simp only [commit, agree.eval same (respects.left.reads low) clean]
      split
      · exact chosen (at_cons found _) (contextAt_cons found _ ▸ agree) similar
      · exact otherwise (at_cons found _) (contextAt_cons found _ ▸ agree) similar
    -- An untrusted output selects, so the runs may take different arms.
    · have apart part : ¬cut.InStep firing.rule (rule.body.contextAt (part :: site)) :=
        contextAt_cons found _ ▸ fun inStep => clean (clean_append.mp inStep.2).1
      simp only [commit]
      split <;> split <;> exact Hidden.apart (commit_hidden isRule (at_cons found _) (apart _))
        (commit_hidden isRule (at_cons found _) (apart _)) similar
  | request =>
    exact similar.setFrame isRule <| .some <|
      contextAt_cons found _ ▸ agree.push (agree.eval same (respects.left.left.left.reads low))

omit isRule in
theorem matched_same (same : cut.SameFacts facts facts') {patterns tuple}
    (low : ∀ name ∈ patterns, cut.low (.name name)) : matched facts patterns tuple = matched facts' patterns tuple := by
  induction patterns generalizing tuple with
  | nil => cases tuple <;> rfl
  | cons name _ rest =>
    have low := List.forall_mem_cons.mp low
    cases tuple
    · rfl
    · simp only [matched, same name low.1, rest low.2]

omit isRule in
theorem clean_of_unshaped {expr : Expr} {bindings} (clean : ∀ index, cut.Clean (bindings index)) :
    cut.Clean (expr.shapers bindings) := by
  induction expr generalizing bindings with
  | constant => exact nofun
  | bound index => exact clean index
  | not _ operand => exact operand clean
  | binary _ _ _ left right => exact clean_append.mpr ⟨left clean, right clean⟩
  | count _ _ filter => exact filter fun | 0 => nofun | index + 1 => clean index

theorem fire_similar {one other} (similar : cut.Similar one other) :
    cut.Similar (fire rule firing one) (fire rule firing other) := by
  by_cases low : cut.low (.rule firing.rule)
  · have respects : cut.Respects _ := cut.closed isRule
    unfold fire
    rw [matched_same similar.facts (respects.left.left.reads low), similar.fired firing low]
    split
    next => exact similar
    next env _ =>
      have agree : cut.Agree (fun _ => []) env env := fun _ _ => rfl
      rw [agree.eval similar.facts (respects.left.right.reads low) (clean_of_unshaped fun _ => nofun)]
      split
      · exact commit_similar isRule rfl low similar.facts agree similar.markFired
      · exact similar
  · suffices hidden : cut.Hidden (fire rule firing) from Hidden.apart hidden hidden similar
    intro one other similar
    unfold fire
    split
    · exact similar
    split
    · exact commit_hidden isRule rfl (low ·.1) (similar.markFired_high low)
    · exact similar

theorem resume_similar {one other} (similar : cut.Similar one other) :
    cut.Similar (resume rule firing site one) (resume rule firing site other) := by
  by_cases inStep : cut.InStep firing.rule (rule.body.contextAt site)
  · have related := similar.frames firing rule site isRule inStep
    unfold resume
    generalize one.frames firing site = frame, other.frames firing site = frame' at related
    cases found : rule.body.at site
    · exact similar
    cases related with
    | none => exact similar
    | some agree => exact commit_similar isRule found inStep.1 similar.facts agree (similar.setFrame isRule .none)
  · suffices hidden : cut.Hidden (resume rule firing site) from Hidden.apart hidden hidden similar
    intro one other similar
    unfold resume
    split
    next found _ => exact commit_hidden isRule found inStep (similar.setFrame_high isRule inStep)
    next => exact similar

end Whip.Flow.Cut
