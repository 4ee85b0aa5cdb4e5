import Whip.Flow.Proofs.Similar

/-! A commit is hidden if the runs are not in step there, and keeps them similar if they are. -/

namespace Whip.Flow.Cut

variable {cut : Cut} {firing : Firing} {rule : Rule} {site : Site} {stmt : Stmt} {facts facts' : Facts}
  {env env' : Env} {one other : State} (isRule : cut.program.rules[firing.rule]? = some rule)
include isRule

theorem apply_hidden (found : rule.body.at site = some stmt) (apart : ¬cut.InStep rule site) :
    cut.Hidden (apply facts firing env site · stmt) := by
  induction stmt generalizing site with
    (intro one other similar; have respects := respects_at isRule found
     have inner part : ¬cut.InStep rule (part :: site) := (apart ·.outer))
  | skip => exact similar
  | both _ _ first second => exact second (at_cons found _) (inner _) (first (at_cons found _) (inner _) similar)
  | record =>
    exact (similar.change_high fun low => apart (respects.left.right.into low).left).emit_high
      fun low => apart (respects.right.into low).left
  | consume => exact similar.change_high fun low => apart (respects.into low)
  | branch _ _ _ chosen otherwise =>
    simp only [apply]
    split
    · exact chosen (at_cons found _) (inner _) similar
    · exact otherwise (at_cons found _) (inner _) similar
  | request => exact similar.setFrame_high isRule (inner _)

theorem apply_similar (found : rule.body.at site = some stmt) (same : cut.SameFacts facts facts')
    (agree : cut.Agree (rule.contextAt site).bindings env env') (similar : cut.Similar one other) :
    cut.Similar (apply facts firing env site one stmt) (apply facts' firing env' site other stmt) := by
  induction stmt generalizing site one other with (have respects := respects_at isRule found)
  | skip => exact similar
  | both _ _ first second =>
    exact second (at_cons found _) (contextAt_cons found _ ▸ agree)
      (first (at_cons found _) (contextAt_cons found _ ▸ agree) similar)
  | record =>
    refine (similar.change fun low _ _ rows => .of_eq ?_).emit fun low => ?_
    · rw [agree.eval same (respects.left.right.into low).right, rows.content (respects _ (.head _) low)]
    · rw [agree.eval same (respects.right.into low).right]
  | consume => exact similar.change fun _ _ _ rows => rows.without _
  | branch selector _ _ chosen otherwise =>
    by_cases low : cut.Low (selector.reads {} (rule.contextAt site).bindings)
    · simp only [apply, agree.eval same low]
      split
      · exact chosen (at_cons found _) (contextAt_cons found _ ▸ agree) similar
      · exact otherwise (at_cons found _) (contextAt_cons found _ ▸ agree) similar
    -- The runs may take different arms.
    · have apart part : ¬cut.InStep rule (part :: site) := fun inStep => low (inStep.inside found).left
      simp only [apply]
      split <;> split <;> exact Hidden.apart (apply_hidden isRule (at_cons found _) (apart _))
        (apply_hidden isRule (at_cons found _) (apart _)) similar
  | request =>
    exact similar.setFrame isRule fun _ => .some <|
      contextAt_cons found _ ▸ agree.push fun low => congrArg (·.getD 0) (agree.eval same low)

theorem commit_hidden (found : rule.body.at site = some stmt) (apart : ¬cut.InStep rule site) :
    cut.Hidden (commit firing env site stmt) := by
  intro one other similar
  unfold commit
  split
  · exact similar
  · exact apply_hidden isRule found apart similar

theorem commit_similar (found : rule.body.at site = some stmt) (inStep : cut.InStep rule site)
    (agree : cut.Agree (rule.contextAt site).bindings env env') (similar : cut.Similar one other) :
    cut.Similar (commit firing env site stmt one) (commit firing env' site stmt other) := by
  unfold commit
  rw [agree.faults similar.facts (inStep.risks found)]
  split
  · exact similar
  · exact apply_similar isRule found similar.facts agree similar

theorem fire_similar (similar : cut.Similar one other) : cut.Similar (fire rule firing one) (fire rule firing other) := by
  by_cases inStep : cut.InStep rule []
  · have related := matched_related (tuple := firing.tuple) similar.facts (Low.right inStep).right
    unfold fire
    generalize matched one.facts _ _ = env, matched other.facts _ _ = env' at related
    cases related with
    | none => exact similar
    | some agree =>
      simp only [agree.eval similar.facts (Low.right inStep).left, similar.fired firing rule isRule inStep]
      split
      · exact commit_similar isRule rfl inStep agree similar.markFired
      · exact similar
  · suffices hidden : cut.Hidden (fire rule firing) from Hidden.apart hidden hidden similar
    intro one other similar
    unfold fire
    split
    · exact similar
    split
    · exact commit_hidden isRule rfl inStep (similar.markFired_high isRule inStep)
    · exact similar

theorem resume_similar (similar : cut.Similar one other) :
    cut.Similar (resume rule firing site one) (resume rule firing site other) := by
  by_cases inStep : cut.InStep rule site
  · have related := similar.frames firing rule site isRule inStep
    unfold resume
    generalize one.frames firing site = frame, other.frames firing site = frame' at related
    cases found : rule.body.at site
    · exact similar
    cases related with
    | none => exact similar
    | some agree => exact commit_similar isRule found inStep agree (similar.setFrame isRule fun _ => .none)
  · suffices hidden : cut.Hidden (resume rule firing site) from Hidden.apart hidden hidden similar
    intro one other similar
    unfold resume
    split
    next found _ => exact commit_hidden isRule found inStep (similar.setFrame_high isRule inStep)
    next => exact similar

end Whip.Flow.Cut
