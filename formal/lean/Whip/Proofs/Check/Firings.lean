import Whip.Proofs.Check.State

/-! The half of the invariant that is about firings: what was known where a block was armed still holds. -/

namespace Whip

structure Firing.IsSound (cert : Certificate) (rule : Rule) (state : State) (firing : Firing) : Prop where
  named : cert.program.rule? firing.rule = some rule
  captured : firing.scope.IsTyped cert rule
  armed : ∀ block ∈ firing.armed, ∃ earlier context trigger body,
    rule.Owns earlier ((Statement.await block trigger body).places {} earlier context) ∧
      (context.lasting {}).Lasts cert.program state firing.scope
  effects : ∀ effect ∈ state.effects, effect.firing = firing.id → effect.rule = firing.rule ∧
    ∃ place ∈ rule.places {}, place.statement.requests effect.request.site ∧
      (place.context.lasting {}).Lasts cert.program state firing.scope

structure State.FiringsAreSound (cert : Certificate) (state : State) : Prop where
  each : ∀ firing ∈ state.firings, firing.id ≤ state.lastFiring ∧ ∃ rule, firing.IsSound cert rule state
  distinct : ∀ firing ∈ state.firings, ∀ other ∈ state.firings, firing.id = other.id → firing = other
  begun : ∀ effect ∈ state.effects, effect.firing ≤ state.lastFiring

structure Live.IsSound (cert : Certificate) (live : Live) : Prop where
  typed : live.IsTyped cert
  firings : live.state.FiringsAreSound cert

variable {cert : Certificate} {rule : Rule} {state after : State} {firing : Firing} {live next : Live}

theorem Firing.IsSound.later (sound : firing.IsSound cert rule state)
    (later : Later state firing.scope after firing.scope)
    (origins : ∀ effect ∈ after.effects, effect.firing = firing.id → ∃ earlier ∈ state.effects,
      earlier.firing = effect.firing ∧ earlier.rule = effect.rule ∧ earlier.request.site =
        effect.request.site) :
    firing.IsSound cert rule after where
  named := sound.named
  captured := sound.captured
  armed block listed :=
    have ⟨earlier, context, trigger, body, owns, lasts⟩ := sound.armed block listed
    ⟨earlier, context, trigger, body, owns, lasts.later later⟩
  effects effect listed own :=
    have ⟨_, listed, firings, rules, sites⟩ := origins effect listed own
    have ⟨named, place, among, requests, lasts⟩ := sound.effects _ listed (firings.trans own)
    ⟨rules ▸ named, place, among, sites ▸ requests, lasts.later later⟩

theorem Firing.IsSound.follows (sound : firing.IsSound cert rule state) (follows : Follows state after) :
    firing.IsSound cert rule after := sound.later (follows.later _) fun _ listed _ => follows.origins _ listed

/-- For a state that differs in nothing that a firing can read. -/
theorem Firing.IsSound.same (sound : firing.IsSound cert rule state)
    (input : after.input = state.input := by rfl) (effects : after.effects = state.effects := by rfl) :
    firing.IsSound cert rule after :=
  sound.later (.of_append (more := []) input (by simp [effects])) fun effect listed _ =>
    ⟨effect, effects ▸ listed, rfl, rfl, rfl⟩

theorem Firing.IsSound.disarm (sound : firing.IsSound cert rule state) (block : Nat) :
    { firing with armed := firing.armed.erase block }.IsSound cert rule state :=
  ⟨sound.named, sound.captured, fun _ listed => sound.armed _ (List.mem_of_mem_erase listed), sound.effects⟩

theorem Live.IsSound.continues (sound : live.IsSound cert) (continues : Continues cert live next) :
    next.IsSound cert := by
  have ⟨typed, follows⟩ := continues
  refine ⟨typed, fun firing listed => ?_, follows.firings ▸ sound.firings.distinct, fun _ listed => ?_⟩ <;>
    rw [follows.lastFiring]
  · have ⟨begun, rule, each⟩ := sound.firings.each firing (follows.firings ▸ listed)
    exact ⟨begun, rule, each.follows follows⟩
  · have ⟨_, listed, same, _⟩ := follows.origins _ listed
    exact same ▸ sound.firings.begun _ listed

theorem Firing.IsSound.effect {effect : Effect} (sound : firing.IsSound cert rule state)
    (typed : state.IsTyped cert) (listed : effect ∈ state.effects) (own : effect.firing = firing.id) :
    effect.IsTyped cert rule := by
  have ⟨_, _, source, typed⟩ := typed.effects _ listed
  cases source.named.symm.trans ((sound.effects _ listed own).1 ▸ sound.named)
  exact typed

/-- The firing once one of its blocks has seen what it waited for. -/
def Firing.seeing (firing : Firing) (state : State) (block : Nat) (trigger : Trigger) : Firing :=
  { firing with observed := firing.observed ++ state.seen firing.id block trigger }

variable {block : Nat} {trigger : Trigger} {body : List Statement}

theorem Firing.seeing_later : Later state firing.scope state (firing.seeing state block trigger).scope :=
  ⟨rfl, rfl, List.prefix_rfl,
    fun _ _ found => List.lookup_append.trans (Option.or_eq_some_iff.mpr (.inl found)), fun _ _ => rfl⟩

theorem Firing.IsSound.observation {outcome : Outcome} (sound : firing.IsSound cert rule state)
    (typed : state.IsTyped cert) (observed : state.observation firing.id trigger = some outcome) :
    Has cert (.ofFields outcome.fields) (outcomeType cert rule trigger) := by
  cases trigger <;>
    simp only [State.observation, Option.bind_eq_bind, Option.bind_eq_some_iff, reduceCtorEq] at observed
  all_goals
    obtain ⟨effect, found, observed⟩ := observed
    have ⟨listed, own, site⟩ := State.effectAt_mem found
    have typed := sound.effect typed listed own
  · have ⟨settled, taken⟩ := Option.filter_eq_some_iff.mp observed
    exact ⟨List.mem_map_of_mem (List.mem_filter.mpr ⟨outcome.status.mem_all, taken⟩),
      (Outcome.fields_have
        (Has.among (f := (aliasType cert rule · outcome.status)) (typed.outcome _ settled) site)).record⟩
  · obtain ⟨_, told, ⟨⟩⟩ := observed
    exact (Outcome.fields_have (outcome := ⟨.completed, _, _⟩) ((typed.notices _ _ told).among site)).record.has

theorem Firing.IsSound.seeing (sound : firing.IsSound cert rule state) (typed : state.IsTyped cert)
    (awaited : rule.awaits.lookup block = some (trigger, body)) :
    (firing.seeing state block trigger).IsSound cert rule state := by
  refine ⟨sound.named, ⟨sound.captured.patterns, sound.captured.facts, fun _ _ found => ?_⟩, fun _ listed => ?_,
    fun _ listed own => ?_⟩
  · obtain earlier | ⟨_, last⟩ := Option.or_eq_some_iff.mp (List.lookup_append.symm.trans found)
    · exact sound.captured.outcomes _ _ earlier
    obtain ⟨_, observed, ⟨⟩⟩ := List.mem_map.mp (mem_of_lookup last)
    exact awaited ▸ sound.observation typed (Option.mem_toList.mp observed)
  · have ⟨earlier, context, trigger, body, owns, lasts⟩ := sound.armed _ listed
    exact ⟨earlier, context, trigger, body, owns, lasts.later Firing.seeing_later⟩
  · have ⟨named, place, among, requests, lasts⟩ := sound.effects _ listed own
    exact ⟨named, place, among, requests, lasts.later Firing.seeing_later⟩

theorem knownAtAll_holds {program : Program} {scope : Scope} {earlier : List Place} {sites : List Nat}
    {site : Nat} (listed : site ∈ sites) (holds : (knownAt {} earlier site).Holds program state scope) :
    (knownAtAll {} earlier sites).Holds program state scope := by
  obtain _ | ⟨_, later⟩ := listed
  · exact ⟨fun _ known => holds.atoms _ (List.mem_filter.mp known).1,
      fun _ known => holds.readable _ (List.mem_filter.mp known).1⟩
  · exact ⟨fun _ known => holds.atoms _
      (Context.knows_mem (List.all_eq_true.mp (List.mem_filter.mp known).2 _ (List.mem_map_of_mem later) :)),
      fun _ known => holds.readable _ (List.contains_iff_mem.mp
        (List.all_eq_true.mp (List.mem_filter.mp known).2 _ (List.mem_map_of_mem later) :))⟩

/-- An armed block that is ready starts in a context that holds. -/
theorem Firing.IsSound.enter (accepted : rule.IsAccepted cert) (sound : firing.IsSound cert rule state)
    (armed : block ∈ firing.armed) (awaited : rule.awaits.lookup block = some (trigger, body))
    (ready : trigger.isReady {} cert.program rule state firing) :
    ∃ earlier context, rule.Owns earlier (placesInBody {} earlier context body) ∧ context.rows = [] ∧
      context.Holds cert.program state (firing.seeing state block trigger).scope := by
  have ⟨earlier, context, _, _, owns, lasts⟩ := sound.armed block armed
  cases awaited.symm.trans (accepted.await owns.place)
  have kept := lasts _ _ (Firing.seeing_later (block := block) (trigger := trigger))
  refine ⟨earlier, context.enter {} earlier block trigger, owns.inside, ?_⟩
  simp only [Context.enter]
  split
  · exact ⟨rfl, kept.atoms, kept.readable⟩
  next sites waits =>
    obtain ⟨outcome, effect, observed, found⟩ : ∃ outcome effect,
        state.observation firing.id trigger = some outcome ∧ state.effectAt firing.id sites = some effect := by
      cases trigger <;> cases waits <;> have ⟨_, observed⟩ := Option.isSome_iff_exists.mp ready <;>
        have ⟨_, found, _⟩ := Option.bind_eq_some_iff.mp observed <;> exact ⟨_, _, observed, found⟩
    have ⟨listed, own, site⟩ := State.effectAt_mem found
    have ⟨_, place, among, requests, lasts⟩ := sound.effects _ listed own
    have inherited := knownAtAll_holds (earlier := earlier) (program := cert.program) (state := state)
      (scope := (firing.seeing state block trigger).scope) site <| by
      unfold knownAt
      cases first : earlier.find? _
      · exact ⟨.nil, nofun⟩
      · cases accepted.one_place among (owns.1 (List.mem_of_find?_eq_some first)) requests
          (List.find?_some first :)
        exact lasts _ _ Firing.seeing_later
    refine ⟨rfl, kept.atoms.append fun _ known => inherited.atoms _ (List.mem_filter.mp known).1, ?_⟩
    refine List.forall_mem_cons.mpr ⟨?_, List.forall_mem_append.mpr
      ⟨kept.readable, fun _ known => inherited.readable _ (List.mem_filter.mp known).1⟩⟩
    simp [Firing.seeing, Firing.scope, State.seen, observed, List.lookup_append]

end Whip
