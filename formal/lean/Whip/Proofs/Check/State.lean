import Whip.Proofs.Check.Places
import Whip.Proofs.Check.Typing

/-! The half of the invariant that is about values, and how a change to one effect keeps it. -/

namespace Whip

structure Fact.IsTyped (cert : Certificate) (name : String) (value : Value) : Prop where
  checked : Is cert value (cert.program.factType name)
  declared : (cert.program.classes.lookup name).isSome → HasType cert.program value (.class name)

/-- The effect is from this request of this rule. -/
structure Effect.IsFrom (cert : Certificate) (rule : Rule) (request : Request) (effect : Effect) : Prop where
  named : cert.program.rule? effect.rule = some rule
  requested : rule.requests[effect.request.site]? = some request
  expected : request.leavesExpectedFacts {} cert
  agent : request.isTurn → (cert.program.agents.find? (some ·.1 == effect.request.target)).isSome

structure State.IsTyped (cert : Certificate) (state : State) : Prop where
  input : Is cert state.input (.class .inputs)
  facts : ∀ fact ∈ state.facts, Fact.IsTyped cert fact.name fact.value
  effects : ∀ effect ∈ state.effects, ∃ rule request, effect.IsFrom cert rule request ∧ effect.IsTyped cert rule
  ordinals : state.effects.map (·.request.id) = List.range' 1 state.effects.length

structure Live.IsTyped (cert : Certificate) (live : Live) : Prop where
  state : live.state.IsTyped cert
  listed : live.DiscardsAreListed (cert.warnings {})

/-- Between the two states no block has run, and no effect that had settled has changed. -/
structure Follows (before after : State) : Prop where
  later : ∀ scope, Later before scope after scope
  origins : ∀ effect ∈ after.effects, ∃ earlier ∈ before.effects,
    earlier.firing = effect.firing ∧ earlier.rule = effect.rule ∧ earlier.request.site = effect.request.site
  firings : after.firings = before.firings
  lastFiring : after.lastFiring = before.lastFiring

structure Continues (cert : Certificate) (live next : Live) : Prop where
  typed : next.IsTyped cert
  follows : Follows live.state next.state

variable {cert : Certificate} {rule : Rule} {request : Request} {state after : State} {live next last : Live}
  {effect : Effect}

theorem Later.of_effects {scope : Scope} (input : after.input = state.input)
    (kept : ∀ firing site effect, state.effectAt firing [site] = some effect → effect.outcome?.isSome →
      ∃ same, after.effectAt firing [site] = some same ∧ same.view =
        effect.view) : Later state scope after scope := by
  refine ⟨input, rfl, List.prefix_rfl, fun _ _ => id, fun site tagged => ?_⟩
  unfold Scope.viewAt at tagged ⊢
  cases found : scope.effect? state [site] <;> rw [found] at tagged
  · exact absurd rfl tagged
  next effect =>
    have ⟨_, firing, found⟩ := Option.bind_eq_some_iff.mp found
    have ⟨_, again, same⟩ := kept _ _ _ found <| by
      cases pending : effect.outcome?
      · refine absurd ?_ tagged
        simp [Effect.view, pending, Value.field, Value.ofFields, Fields.read_collect_eq, Fields.read]
      · rfl
    simp [Scope.effect?, firing, again, same]

theorem Later.of_append {scope : Scope} {more : List Effect} (input : after.input = state.input)
    (effects : after.effects = state.effects ++ more) : Later state scope after scope :=
  .of_effects input fun _ _ effect found _ => ⟨effect, by simp_all [State.effectAt], rfl⟩

theorem Follows.of_same (input : after.input = state.input := by rfl)
    (effects : after.effects = state.effects := by rfl) (firings : after.firings = state.firings := by rfl)
    (lastFiring : after.lastFiring = state.lastFiring := by rfl) :
    Follows state after :=
  ⟨fun _ => .of_append (more := []) input (by simp [effects]),
    fun effect listed => ⟨effect, effects ▸ listed, rfl, rfl, rfl⟩,
    firings, lastFiring⟩

theorem Follows.trans {last : State} (first : Follows state after) (second : Follows after last) :
    Follows state last where
  later scope := (first.later scope).trans (second.later scope)
  origins _ listed :=
    have ⟨_, listed, same⟩ := second.origins _ listed
    have ⟨earlier, listed, again⟩ := first.origins _ listed
    ⟨earlier, listed, by simp [again, same]⟩
  firings := second.firings.trans first.firings
  lastFiring := second.lastFiring.trans first.lastFiring

theorem Continues.refl (typed : live.IsTyped cert) : Continues cert live live := ⟨typed, .of_same⟩

theorem Continues.trans (first : Continues cert live next) (second : Continues cert next last) :
    Continues cert live last :=
  ⟨second.typed, first.follows.trans second.follows⟩

theorem Continues.foldl {α : Type} {f : Live → α → Live} (typed : live.IsTyped cert) (items : List α)
    (each : ∀ item ∈ items, ∀ next, Continues cert live next → Continues cert next (f next item)) :
    Continues cert live (items.foldl f live) :=
  List.foldlRecOn items f (.refl typed) fun next sofar item listed => sofar.trans (each item listed next sofar)

theorem Live.IsTyped.write {event : Event} (typed : live.IsTyped cert) (written : state.IsTyped cert)
    (listed : ∀ block position subject fault risk, .discarded block position subject fault = event →
      fault.risk? = some risk → ⟨block.rule, position, risk⟩ ∈ cert.warnings {} := by nofun) :
    (live.write state event).IsTyped cert := by
  refine ⟨written, fun _ _ _ _ _ logged => ?_⟩
  simp only [Live.write, Live.events, List.map_append, List.mem_append] at logged
  exact logged.elim (typed.listed _ _ _ _ _) fun last => listed _ _ _ _ _ (List.mem_singleton.mp last)

theorem Fact.IsTyped.of_class {name : String} {value : Value} (wellFormed : cert.program.IsWellFormed)
    (typed : HasType cert.program value (.class name)) : Fact.IsTyped cert name value := by
  have declared : (cert.program.classes.lookup name).isSome := by cases typed; simp only [*, Option.isSome_some]
  exact ⟨by simpa only [Program.factType, declared, if_true] using (typed.expand wellFormed).single,
    fun _ => typed⟩

theorem State.IsTyped.add {name : String} {value : Value} (typed : state.IsTyped cert)
    (fact : Fact.IsTyped cert name value) :
    (state.add name value).1.IsTyped cert :=
  { typed with facts := List.forall_mem_append.mpr ⟨typed.facts, List.forall_mem_singleton.mpr fact⟩ }

theorem Live.IsTyped.derive {name : String} {value : Value} {origin : Origin} (typed : live.IsTyped cert)
    (fact : Fact.IsTyped cert name value) : Continues cert live (live.derive name value origin) :=
  ⟨typed.write { typed.state.add fact with }, .of_same⟩

theorem State.IsTyped.effect? (typed : state.IsTyped cert) (listed : effect ∈ state.effects) :
    state.effect? effect.request.id = some effect :=
  find?_of_distinct (name := fun effect : Effect => effect.request.id)
    (typed.ordinals ▸ List.nodup_range' ..) listed

theorem State.IsTyped.withEffect {id : Nat} {change : Effect → Effect} (typed : state.IsTyped cert)
    (found : state.effect? id = some effect)
    (same : ∀ each, (change each).request = each.request ∧ (change each).firing = each.firing ∧
      (change each).rule = each.rule) (kept : effect.outcome?.isSome → (change effect).view = effect.view)
    (stillTyped : ∀ rule request, effect.IsFrom cert rule request → effect.IsTyped cert rule →
      (change effect).IsTyped cert rule) :
    (state.withEffect id change).IsTyped cert ∧ Follows state (state.withEffect id change) := by
  have only {each} (listed : each ∈ state.effects) (named : each.request.id = id) : each = effect :=
    Option.some.inj ((named ▸ typed.effect? listed).symm.trans found)
  let changed (each : Effect) := if each.request.id = id then change each else each
  replace same each : (changed each).request = each.request ∧ (changed each).firing = each.firing ∧
      (changed each).rule = each.rule := by
    by_cases named : each.request.id = id <;> simp [changed, named, same]
  have effects : (state.withEffect id change).effects = state.effects.map changed := rfl
  refine ⟨⟨typed.input, typed.facts, List.forall_mem_map.mpr fun each listed => ?_, ?_⟩,
    fun _ => .of_effects rfl fun firing site each found settled => ⟨changed each, ?_, ?_⟩,
    List.forall_mem_map.mpr fun each listed => ⟨each, listed, by simp [show _ = _ ∧ _ from same each, changed]⟩,
      rfl, rfl⟩
  · have ⟨rule, request, source, before⟩ := typed.effects each listed
    have ⟨requests, _, rules⟩ := same each
    have still : (changed each).IsFrom cert rule request :=
      ⟨rules ▸ source.named, by rw [requests]; exact source.requested, source.expected,
        by rw [requests]; exact source.agent⟩
    refine ⟨rule, request, still, ?_⟩
    split
    next named => cases only listed named; exact stillTyped _ _ source before
    · exact before
  · simpa [effects, Function.comp_def, same] using typed.ordinals
  · simp only [State.effectAt, List.findSome?_singleton] at found ⊢
    simp only [effects, List.find?_map, Function.comp_def, same, found, Option.map_some]
  · simp only [changed]
    split
    next named => cases only (State.effectAt_mem found).1 named; exact kept settled
    · rfl

end Whip
