import Whip.Flow.Proofs.Similar

/-! Running an effect keeps two states similar. -/

namespace Whip.Flow.Cut

variable {cut : Cut} {firing : Firing} {rule : Rule} {site : Site} {effect : Effect} {one other : State}
  {world world' : World} {input input' : Nat} {nodes : List Node}

theorem sink_of_handle {resource : Resource} {handle} (named : resource.handle? = some handle) :
    resource.target = .sink handle := by
  cases resource <;> cases named <;> rfl

theorem respects_use {operation resource} (respects : cut.Respects ((Effect.use operation resource).edges {} nodes))
    (changes : operation ≠ .read) (low : cut.low resource.target) : cut.Low nodes :=
  match operation with
  | .write | .spend => respects.into low

theorem act_hidden (respects : cut.Respects (effect.edges {} nodes)) (high : ¬cut.Low nodes) :
    cut.Hidden (effect.act input) := by
  intro one other similar
  cases effect with
  | ask => exact similar.emit_high (high ∘ respects.into)
  | use operation resource =>
    simp only [Effect.act]
    split
    next => exact similar
    next changes =>
      have high := high ∘ respects_use respects changes
      cases named : resource.handle?
      · exact similar.update_high high
      · exact (similar.update_high high).emit_high (sink_of_handle named ▸ high)

theorem act_similar (respects : cut.Respects (effect.edges {} nodes)) (same : cut.Low nodes → input = input')
    (similar : cut.Similar one other) : cut.Similar (effect.act input one) (effect.act input' other) := by
  cases effect with
  | ask => exact similar.emit (same ∘ respects.into)
  | use operation resource =>
    simp only [Effect.act]
    split
    next => exact similar
    next changes =>
      have same := same ∘ respects_use respects changes
      have updated := similar.update (congrArg operation.leaves ∘ same)
      cases named : resource.handle?
      · exact updated
      · exact updated.emit (sink_of_handle named ▸ same)

/-- Two outcomes of an effect whose input depends on those nodes. -/
structure SameOutcome (cut : Cut) (effect : Effect) (nodes : List Node) (outcome outcome' : Outcome) : Prop where
  success : cut.Low (effect.success {} nodes) → outcome.value?.isSome = outcome'.value?.isSome
  ending : cut.Low (effect.ending {} nodes) → outcome = outcome'

/-- A low provider is the same in both worlds. -/
def SameReplies (cut : Cut) (world world' : World) : Prop :=
  ∀ provider, cut.low (.source (.provider provider)) → world.reply provider = world'.reply provider

theorem ending_same (replies : cut.SameReplies world world') (same : cut.Low nodes → input = input')
    (similar : cut.Similar one other) (low : cut.Low (effect.ending {} nodes)) :
    effect.outcome world one input = effect.outcome world' other input' := by
  cases effect with
  | ask provider => rw [Effect.outcome, Effect.outcome, replies provider low.head, same low.tail]
  | use operation resource =>
    have low : cut.Low (resource.origin :: nodes) := by cases operation <;> exact low
    rw [Effect.outcome, Effect.outcome, similar.contents resource low.head, same low.tail]

/-- No provider differs, and the cut goes through waits. Then nothing need be assumed of answers. -/
structure SeesThroughWaits (cut : Cut) (world world' : World) : Prop where
  reply : world.reply = world'.reply
  waited : ∀ {node}, cut.low (.waited node) → cut.low node

theorem pending_eq_some {state frame} (waits : pending rule firing site state = some (effect, frame)) :
    ∃ input succeeded failed completed, rule.body.at site = some (.request effect input succeeded failed completed) := by
  unfold pending at waits
  split at waits
  next found =>
    obtain ⟨_, _, ⟨⟩⟩ := Option.map_eq_some_iff.mp waits
    exact ⟨_, _, _, _, found⟩
  next => cases waits

variable (isRule : cut.program.rules[firing.rule]? = some rule)
include isRule

section Settling

variable {input : Expr} {succeeded failed completed : Stmt} {env env' : Env} {outcome outcome' : Outcome}
  (found : rule.body.at site = some (.request effect input succeeded failed completed))
include found

theorem settle_hidden (apart : ¬cut.InStep rule site) : cut.Hidden (settle effect firing site env outcome) :=
  have inner part : ¬cut.InStep rule (part :: site) := (apart ·.outer)
  fun similar => similar.change_high (fun low => apart ((respects_at isRule found).left.right.into low).left)
    |>.setFrame_high isRule (inner _) |>.setFrame_high isRule (inner _)
    |>.setFrame_high isRule (inner _) |>.setFrame_high isRule (inner _)

theorem settle_similar (agree : cut.Agree (rule.contextAt site).bindings env env')
    (same : cut.SameOutcome effect (input.reads {} (rule.contextAt site).bindings) outcome outcome')
    (similar : cut.Similar one other) :
    cut.Similar (settle effect firing site env outcome one) (settle effect firing site env' outcome' other) := by
  have respects := (respects_at isRule found).left.right
  refine similar.change (fun low _ _ rows => ?fact) |>.setFrame isRule (fun _ => .none)
    |>.setFrame isRule (fun inStep => ?succeeded) |>.setFrame isRule (fun inStep => ?failed)
    |>.setFrame isRule fun _ => .some (contextAt_cons found _ ▸ agree)
  case fact => exact same.ending (respects.into low).right ▸ rows.append _
  case succeeded =>
    have success := same.success (inStep.inside found).right.left
    have ending low := congrArg Outcome.value? (same.ending low)
    rw [contextAt_cons found]
    generalize outcome.value? = value, outcome'.value? = value' at success ending
    cases value <;> cases value' <;> cases success
    · exact .none
    · exact .some (agree.push fun low => Option.some.inj (ending low))
  case failed =>
    rw [contextAt_cons found, same.ending (inStep.inside found).right.left]
    cases outcome'.reason?
    · exact .none
    · exact .some (agree.push fun _ => rfl)

end Settling

theorem perform_hidden {isLost} (apart : ¬cut.InStep rule site) : cut.Hidden (perform world rule firing site isLost) := by
  intro one other similar
  unfold perform
  split
  next => exact similar
  next waits =>
    have ⟨_, _, _, _, found⟩ := pending_eq_some waits
    cases isLost
    · exact settle_hidden isRule found apart (act_hidden (respects_at isRule found).left.left (apart ·.left) similar)
    · exact settle_hidden isRule found apart similar

theorem perform_similar {isLost} (replies : cut.SameReplies world world')
    (answers : cut.SeesThroughWaits world world' ∨
      answeredAlike cut.program world world' one other (firing, .perform site isLost))
    (similar : cut.Similar one other) :
    cut.Similar (perform world rule firing site isLost one) (perform world' rule firing site isLost other) := by
  by_cases inStep : cut.InStep rule site
  case neg => exact Hidden.apart (perform_hidden isRule inStep) (perform_hidden isRule inStep) similar
  cases found : rule.body.at site with
  | none => simpa only [perform, pending, found] using similar
  | some stmt =>
    cases stmt <;> try simpa only [perform, pending, found] using similar
    next effect input _ _ _ =>
    have related := similar.frames firing rule (.input :: site) isRule (by rwa [InStep, contextAt_cons found])
    rw [contextAt_cons found] at related
    cases isLost
    case true =>
      simp only [perform, pending, found]
      generalize one.frames firing _ = frame, other.frames firing _ = frame' at related
      cases related with
      | none => exact similar
      | some agree => exact settle_similar isRule found (fun index => agree (index + 1)) ⟨fun _ => rfl, fun _ => rfl⟩ similar
    simp only [perform, answeredAlike, isAnswered, isRule, Option.bind_some, pending, found] at answers ⊢
    generalize one.frames firing _ = frame, other.frames firing _ = frame' at related answers
    cases related with
    | none => exact similar
    | some agree =>
      have ending := ending_same (effect := effect) replies (agree 0) similar
      refine settle_similar isRule found (fun index => agree (index + 1)) ⟨fun low => ?_, ending⟩
        (act_similar (respects_at isRule found).left.left (agree 0 ·.right) similar)
      cases effect with
      | use => rw [ending low]
      | ask =>
        rcases answers with through | alike
        · rw [Effect.outcome, Effect.outcome, through.reply,
            agree 0 fun _ member => through.waited (low _ (List.mem_map_of_mem member))]
        · simpa [Effect.outcome] using alike

end Whip.Flow.Cut
