import Whip.Proofs.Check.Fits
import Whip.Proofs.Check.State

/-! Whatever happens to an effect, its alias, its notices and its outcome fact have their types. -/

namespace Whip

variable {cert : Certificate} {rule : Rule} {request : Request} {live next : Live} {effect : Effect} {id : Nat}
  {keyOf : KeyParts → String}

theorem Effect.IsFrom.requestOf (source : effect.IsFrom cert rule request) : cert.program.requestOf effect =
    some request := by
  simp [Program.requestOf, source.named, source.requested]

theorem Effect.IsFrom.expects (source : effect.IsFrom cert rule request) (outward : request.internal = false) :
    (∀ status, cert.program.expects {} request.isTurn (request.factName status)) ∧
      ∀ status ∈ [Settled.timedOut, .cancelled], cert.program.expects {} false status.factName := by
  have expected := source.expected
  simp only [Request.leavesExpectedFacts, outward, Bool.false_or, Bool.and_eq_true,
    List.all_eq_true] at expected
  exact ⟨fun status => expected.1 status status.mem_all, expected.2⟩

theorem Live.IsTyped.conclude {outcome : Outcome} {name : String} {record : Option Value}
    (typed : live.IsTyped cert) (found : live.state.effect? id = some effect) (pending : effect.outcome? = none)
    (turn : ∀ value ∈ record, Is cert value turnType)
    (fits : ∀ rule request, effect.IsFrom cert rule request →
      Has cert outcome.value (aliasType cert rule effect.request.site outcome.status) ∧
        (request.internal = false → cert.program.expects {} record.isSome name)) :
    Continues cert live (live.conclude cert.program id effect outcome name record) := by
  have ⟨changed, follows⟩ := typed.state.withEffect (change := ({ · with status := .settled outcome })) found
    (fun _ => ⟨rfl, rfl, rfl⟩) (by simp [pending])
    fun _ _ source before => ⟨by rintro _ ⟨⟩; exact (fits _ _ source).1, before.notices⟩
  have settled : Continues cert live (live.write _ (.settled id effect.currentRun outcome)) :=
    ⟨typed.write changed, follows⟩
  have ⟨_, _, source, _⟩ := typed.state.effects _ (List.mem_of_find?_eq_some found)
  simp only [Live.conclude, source.requestOf, Option.any_some]
  split
  · exact settled
  next outward =>
    have expected := (fits _ _ source).2 (by simpa using outward)
    simp only [Program.expects, Bool.not_true, Bool.false_or, Bool.and_eq_true, beq_iff_eq,
      Option.isNone_iff_eq_none] at expected
    refine settled.trans (settled.typed.derive ⟨?_, by simp only [expected.1]; nofun⟩)
    simp only [Program.factType, expected.1, expected.2]
    cases record
    · exact FieldsHave.record (by each_field)
    · exact turn _ rfl

theorem Live.IsTyped.interrupt {status : Settled} {summary : String} (typed : live.IsTyped cert)
    (cut : status ∈ [Settled.timedOut, .cancelled]) :
    Continues cert live (live.interrupt cert.program status summary id) := by
  fun_cases Live.interrupt cert.program status summary live id <;> try exact .refl typed
  next found pending _ =>
    refine typed.conclude found (by simpa using pending) nofun fun _ _ source =>
      ⟨?_, fun outward => (source.expects outward).2 _ cut⟩
    obtain rfl | rfl : status = .timedOut ∨ status = .cancelled := by simpa using cut
    all_goals exact (FieldsHave.record (by each_field)).has

theorem Live.IsTyped.tick {now : Int} (typed : live.IsTyped cert) :
    Continues cert live (live.tick cert.program now) := by
  simp only [Live.tick]
  split
  · exact .foldl typed _ fun _ _ _ sofar => sofar.typed.interrupt (by decide)
  · exact .refl typed

/-- Claiming and blocking take an effect that has not settled to another status of that kind. -/
theorem Live.IsTyped.waits {change : Effect → Effect} (typed : live.IsTyped cert)
    (waits : live.state.waiting id = .ok effect)
    (same : ∀ each, (change each).request = each.request ∧ (change each).firing = each.firing ∧
      (change each).rule = each.rule) (pending : (change effect).outcome? = none)
    (notices : (change effect).notices = effect.notices) :
    (live.state.withEffect id change).IsTyped cert ∧ Follows live.state (live.state.withEffect id change) := by
  have unsettled : effect.outcome? = none := by
    unfold State.waiting at waits
    (repeat' split at waits) <;> cases waits <;> simp_all [Effect.outcome?]
  exact typed.state.withEffect (State.waiting_found waits) same (by simp [unsettled])
    fun _ _ _ before => ⟨by simp [pending], notices ▸ (same effect).1 ▸ before.notices⟩

theorem Live.IsTyped.block {obstacle : Obstacle} (typed : live.IsTyped cert)
    (done : live.block id obstacle = .ok next) :
    Continues cert live next := by
  have ⟨effect, waits, done⟩ := bind_eq_ok.mp done
  have ⟨changed, follows⟩ :=
    typed.waits (change := ({ · with status := .blocked obstacle })) waits (fun _ => ⟨rfl, rfl, rfl⟩) rfl rfl
  dsimp only at done
  (repeat' split at done) <;> cases done <;> first | exact .refl typed | exact ⟨typed.write changed, follows⟩

theorem Live.IsTyped.claim {kernel : Kernel} {now provider worker} (typed : live.IsTyped cert)
    (done : kernel.claim live id now provider worker = .ok next) : Continues cert live next := by
  have ⟨effect, waits, done⟩ := bind_eq_ok.mp done
  have ⟨changed, follows⟩ :=
    typed.waits (change := ({ · with status := .running, attempts := effect.attempts + 1 })) waits
    (fun _ => ⟨rfl, rfl, rfl⟩) rfl rfl
  dsimp only at done
  (repeat' split at done) <;> cases done
  exact ⟨typed.write changed, follows⟩

theorem Live.IsTyped.notify {kernel : Kernel} {name value} (typed : live.IsTyped cert)
    (stated : (Command.notify id name value).IsAsStated cert kernel live.state)
    (done : live.notify id name value = .ok next) :
    Continues cert live next := by
  unfold Live.notify at done
  (repeat' split at done) <;> cases done
  · exact .refl typed
  next effect found _ fresh =>
    have ⟨changed, follows⟩ :=
      typed.state.withEffect (change := (·.noticed name value)) found (fun _ => ⟨rfl, rfl, rfl⟩)
      (fun settled => by simp [settled] at fresh) fun rule _ source before =>
        ⟨before.outcome, fun _ _ told => by
        obtain earlier | ⟨_, last⟩ := Option.or_eq_some_iff.mp (List.lookup_append.symm.trans told)
        · exact before.notices _ _ earlier
        obtain ⟨rfl, rfl⟩ := Prod.mk.inj (List.mem_singleton.mp (mem_of_lookup last))
        rw [noticeType, (Program.rule?_some source.named).2]
        cases listed : List.lookup _ (SiteTypes.notices _)
        · exact Is.json.has
        · exact stated _ _ found listed⟩
    exact ⟨typed.write changed, follows⟩

theorem turnRecord_typed {kernel : Kernel} {report : Outcome} : ∀ value ∈ kernel.turnRecord effect report,
    Is cert value turnType := by
  intro _ made
  obtain ⟨_, _, rfl⟩ := Option.map_eq_some_iff.mp made
  exact FieldsHave.record (by each_field)

theorem Effect.IsFrom.turn (source : effect.IsFrom cert rule request) (report : Outcome) :
    (Kernel.turnRecord ⟨{}, cert.program, keyOf⟩ effect report).isSome = request.isTurn := by
  cases turn : request.isTurn <;>
    simp only [Kernel.turnRecord, Option.isSome_map, Program.agentOf, source.requestOf]
  · simp [turn, guard, failure]
  · simpa [turn, guard] using source.agent turn

theorem Live.IsTyped.settle {attempt report} (wellFormed : cert.program.IsWellFormed)
    (typed : live.IsTyped cert)
    (stated : (Command.settle id attempt report).IsAsStated cert ⟨{}, cert.program, keyOf⟩ live.state)
    (done : Kernel.settle ⟨{}, cert.program, keyOf⟩ live id attempt report = .ok next) :
    Continues cert live next := by
  unfold Kernel.settle at done
  (repeat' split at done) <;> cases done
  next effect found running _ alias name accepted =>
    have pending : effect.outcome? = none := by
      cases status : effect.status <;> simp_all [Effect.currentRun, Effect.outcome?]
    refine typed.conclude found pending turnRecord_typed fun rule request source => ?_
    simp only [Kernel.accept, source.requestOf, Option.bind_eq_bind, Option.bind_some,
      Option.bind_eq_some_iff] at accepted
    obtain ⟨_, made, ⟨⟩⟩ := accepted
    refine ⟨?_, fun outward => source.turn report ▸ (source.expects outward).1 _⟩
    have stated := stated _ _ _ found source.requestOf made
    rw [← (Program.rule?_some source.named).2] at stated
    have ⟨_, made⟩ := Option.ite_none_left_eq_some.mp made
    cases status : report.status <;> simp only [status, aliasType, source.requested] at made stated ⊢
    case failed => exact stated.2 trivial
    case timedOut | cancelled => cases made; exact (FieldsHave.record (by each_field)).has
    split
    · exact stated.1 trivial ‹_›
    rw [← source.turn (keyOf := keyOf) report]
    cases turn : Kernel.turnRecord _ effect report <;> rw [turn] at made
    · exact (fittedWithin_sound wellFormed _ made).1.expand wellFormed
    · cases made
      exact (turnRecord_typed _ turn).has

theorem Effect.failureAlias_typed {details : Value} {member : Member} (typed : Is cert details member)
    (summary : String) :
    Is cert (effect.failureAlias summary details) (member.asFailure cert) := by
  simp only [Member.asFailure]
  cases closed : if member.kinds.contains .object then member.names? cert else some []
  · exact .json
  next names =>
    have known key (present : details.field key ≠ .null) : key ∈ names := by
      cases details <;> try exact absurd rfl present
      rw [if_pos (List.contains_iff_mem.mpr (show Kind.object ∈ _ from typed.kind))] at closed
      obtain ⟨_, ⟨⟩, known⟩ := typed.names closed
      exact known key present
    simp only [Effect.failureAlias]
    generalize made : Fields.collect (effect.commonFields summary ++
      [("reason", .string summary), ("kind", .string effect.request.kind)]) = under
    have own : Is cert (.object under) (.record (strings failureNames)) :=
      made ▸ FieldsHave.record (by each_field)
    replace own key : Is cert (under.read key) (if failureNames.contains key then .string else .null) := by
      have typed := own.field key
      simp only [Member.field, Member.record, entryOf, strings, ← List.map_reverse, lookup_tabulated,
        List.mem_reverse] at typed
      by_cases listed : key ∈ failureNames <;> simp [listed] at typed ⊢ <;> exact typed.single
    have reads := Fields.field_overlaid under details
    obtain ⟨object, overlaid⟩ : ∃ object, under.overlaid details = .object object := by
      cases details <;> exact ⟨_, rfl⟩
    simp only [overlaid] at reads ⊢
    refine .object fun key => ?_
    rw [show Fields.read object key = _ from reads key, entryOf, lookup_tabulated]
    have field := typed.field key
    by_cases absent : details.field key = .null
    · have kind : (member.field cert key).kinds.contains .null :=
        List.contains_iff_mem.mpr (absent ▸ field).kind
      rw [if_pos (Value.isNull_iff.mpr absent), if_pos kind]
      by_cases listed : key ∈ failureNames ++ names
      · exact if_pos listed ▸ (own key).first
      · simpa [(not_or.mp (mt List.mem_append.mpr listed))] using (own key).has
    · rw [if_neg (mt Value.isNull_iff.mp absent), if_pos (List.mem_append_right _ (known key absent)),
        Option.getD_some]
      split
      · exact (field.present absent).later
      · exact field

/-- A `resolve` is of an internal effect, and gives it an alias of its site's type. -/
def Settlement.IsTyped (cert : Certificate) (rule : Rule) : Settlement → Prop
  | .cancel _ => True
  | .resolve site fails value => rule.requests[site]?.any (·.internal) ∧
    ∀ effect : Effect, Has cert (effect.resolution fails value).value
      (aliasType cert rule site (effect.resolution fails value).status)

theorem Live.IsTyped.settleOwn {firing : Nat} {settlement : Settlement} (typed : live.IsTyped cert)
    (owned : ∀ effect ∈ live.state.effects, effect.firing = firing → cert.program.rule? effect.rule = some rule)
    (fits : settlement.IsTyped cert rule) :
    Continues cert live (live.settleOwn cert.program firing settlement) := by
  cases settlement <;> simp only [Live.settleOwn]
  case cancel sites =>
    cases live.state.effectAt firing sites
    · exact .refl typed
    · exact typed.interrupt (by decide)
  case resolve site _ _ =>
    cases pending : live.state.pendingAt firing [site]
    · exact .refl typed
    have ⟨found, unsettled⟩ := Option.filter_eq_some_iff.mp pending
    have ⟨listed, own, sited⟩ := State.effectAt_mem found
    cases List.mem_singleton.mp sited
    refine typed.conclude (typed.state.effect? listed) (by simpa using unsettled) nofun fun _ _ source => ?_
    cases source.named.symm.trans (owned _ listed own)
    exact ⟨fits.2 _, fun outward => by simpa [source.requested, outward] using fits.1⟩

end Whip
