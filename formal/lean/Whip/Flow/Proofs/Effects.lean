import Whip.Flow.Proofs.Similar

/-! Running an effect keeps two states similar. -/

namespace Whip.Flow.Cut

variable {cut : Cut} {firing : Firing} {rule : Rule} {site : Site} {effect : Effect} {one other : State}
  {world world' : World}

section Acting

variable {position : Nat} {context : Context} {shapers : List Nat} {input input' : Nat}
  (respects : cut.Respects (effect.edges {} position context shapers))
include respects

theorem act_hidden (apart : ¬cut.InStep position context) : cut.Hidden (effect.act input) := fun similar =>
  match effect with
  | .read _ => similar
  | .write _ =>
    have unseen seen := apart (respects.writes (cut.sink seen)).1
    (similar.append_high unseen).emit_high unseen
  | .ask _ => similar.emit_high fun seen => apart (respects.writes (cut.sink seen)).1

theorem act_similar (same : cut.Clean shapers → input = input') (similar : cut.Similar one other) :
    cut.Similar (effect.act input one) (effect.act input' other) :=
  match effect with
  | .read _ => similar
  | .write _ =>
    have equal seen := same (respects.writes (cut.sink seen)).2
    (similar.append equal).emit equal
  | .ask _ => similar.emit fun seen => same (respects.writes (cut.sink seen)).2

/-- Both succeed or both fail, and the results are equal unless an unknown output shapes them. -/
theorem result_related (alike : cut.observer.Alike {} world world') (low : cut.low (.rule position))
    (same : cut.Clean shapers → input = input') (similar : cut.Similar one other) :
    Option.Rel (fun value value' => cut.Clean (effect.shapers {} shapers) → value = value')
      (effect.result world one.stores input) (effect.result world' other.stores input') := by
  cases effect with
  | read store =>
    simp only [Effect.result, similar.stores store (cut.source (respects _ (.head _) low))]
    split
    · exact .none
    · exact .some fun clean => same clean ▸ rfl
  | write => exact .some same
  | ask provider =>
    have noSecrets (axis : cut.observer.axis = .confidentiality) : cut.Clean shapers := fun _ _ => by
      rw [Observer.knows, Observer.admits, axis]
      rfl
    simp only [Effect.result, alike.failures rfl provider input input' (same ∘ noSecrets)]
    split
    · exact .none
    · refine .some fun clean => ?_
      have clean := List.forall_mem_cons.mp clean
      rw [alike.answers rfl provider clean.1, same clean.2]

end Acting

variable (isRule : cut.program[firing.rule]? = some rule)
include isRule

section Settling

variable {input : Expr} {succeeded failed : Stmt} {frame frame' : Env} {result result' : Option Nat}
  (found : rule.body.at site = some (.request effect input succeeded failed))
include found

theorem settle_hidden (apart : ¬cut.InStep firing.rule (rule.body.contextAt site)) :
    cut.Hidden (settle effect firing site frame · result) := fun similar =>
  have inner part : ¬cut.InStep firing.rule (rule.body.contextAt (part :: site)) := (apart ·.outer)
  have ended := similar.setFrame_high isRule (inner .input)
  match result with
  | none => ended.setFrame_high isRule (inner _)
  | some _ =>
    (ended.change_high fun low => apart ((respects_at isRule found).left.right.writes low).1).setFrame_high
      isRule (inner _)

theorem settle_similar
    (agree : cut.Agree (rule.body.contextAt site).bindings (fun at' => frame (at' + 1)) (fun at' => frame' (at' + 1)))
    (related : Option.Rel (fun value value' =>
      cut.Clean (effect.shapers {} (input.shapers (rule.body.contextAt site).bindings)) → value = value') result result')
    (similar : cut.Similar one other) :
    cut.Similar (settle effect firing site frame one result) (settle effect firing site frame' other result') := by
  have ended := similar.setFrame (site := .input :: site) isRule .none
  cases related with
  | none => exact ended.setFrame isRule (.some (contextAt_cons found _ ▸ agree))
  | some same =>
    refine (ended.change fun low => ?_).setFrame isRule (.some (contextAt_cons found _ ▸ agree.push same))
    rw [same ((respects_at isRule found).left.right.writes low).2]

end Settling

theorem perform_hidden {isLost} (apart : ¬cut.InStep firing.rule (rule.body.contextAt site)) :
    cut.Hidden (perform world rule firing site isLost) := by
  intro one other similar
  unfold perform
  split
  next found =>
    split
    · exact similar
    split
    · exact settle_hidden isRule found apart similar
    · exact settle_hidden isRule found apart (act_hidden (respects_at isRule found).left.left.right apart similar)
  next => exact similar

theorem perform_similar {isLost} (alike : cut.observer.Alike {} world world') (similar : cut.Similar one other) :
    cut.Similar (perform world rule firing site isLost one) (perform world' rule firing site isLost other) := by
  by_cases inStep : cut.InStep firing.rule (rule.body.contextAt site)
  case neg => exact Hidden.apart (perform_hidden isRule inStep) (perform_hidden isRule inStep) similar
  unfold perform
  split
  next found =>
    have respects := (respects_at isRule found).left.left.right
    have related := similar.frames firing rule (.input :: site) isRule (contextAt_cons found _ ▸ inStep)
    rw [contextAt_cons found] at related
    generalize one.frames firing _ = frame, other.frames firing _ = frame' at related
    cases related with
    | none => exact similar
    | some agree =>
      have older index := agree (index + 1)
      cases isLost
      · exact settle_similar isRule found older (result_related respects alike inStep.1 (agree 0) similar)
          (act_similar respects (agree 0) similar)
      · exact settle_similar isRule found older .none similar
  next => exact similar

end Whip.Flow.Cut
