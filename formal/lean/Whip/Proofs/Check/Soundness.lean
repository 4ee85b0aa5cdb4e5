import Whip.Proofs.Check.Commit
import Whip.Proofs.Rebuild

/-! Every move and every command keeps the invariant, which gives the three parts of the promise. -/

namespace Whip

variable {cert : Certificate} {keyOf : KeyParts → String} {live next : Live} {now : Int}

theorem Rule.owns_body (rule : Rule) :
    rule.Owns [] (placesInBody {} [] { atoms := whenAll {} rule.guards } rule.body) :=
  ⟨nofun, fun _ => id⟩

theorem Live.IsSound.fire {name ids} (accepted : cert.isAccepted {}) (sound : live.IsSound cert)
    (done : Kernel.fire ⟨{}, cert.program, keyOf⟩ live now name ids = some next) : next.IsSound cert := by
  simp only [Kernel.fire, Option.bind_eq_bind, Option.bind_eq_some_iff, guard_eq_some] at done
  obtain ⟨rule, named, facts, found, _, ⟨patterns, ready⟩, ⟨⟩⟩ := done
  have typed fact (listed : fact ∈ facts) :=
    have ⟨_, _, found⟩ := mapM_source found listed
    (sound.typed.state.facts fact (List.mem_of_find?_eq_some found)).checked
  refine sound.commit (own := ⟨live.state.lastFiring + 1, name, facts, [], []⟩)
    ⟨accepted, (Program.rule?_some named).2 ▸ named, sound.typed.state, nofun, ⟨patterns, typed, nofun⟩, rfl⟩
    rule.owns_body ⟨guards_sound (Bool.and_eq_true_iff.mp ready).2, nofun⟩ rfl
    ⟨named, ⟨patterns, typed, nofun⟩, nofun, fun _ listed own => ?_⟩ (Nat.le_refl _)
    ⟨rfl, rfl, List.prefix_rfl, nofun, fun _ tagged => absurd rfl tagged⟩
    ⟨fun firing listed => ?_, sound.firings.distinct,
      fun _ listed => Nat.le_succ_of_le (sound.firings.begun _ listed)⟩
    fun commit firing listed => ?_
  · exact absurd (own ▸ sound.firings.begun _ listed) (Nat.not_succ_le_self _)
  · have ⟨begun, rule, each⟩ := sound.firings.each firing listed
    exact ⟨Nat.le_succ_of_le begun, rule, each.same⟩
  · have old (listed : firing ∈ live.state.firings) : firing ∈ live.state.firings ∧
      firing.id ≠ live.state.lastFiring + 1 :=
      ⟨listed, Nat.ne_of_lt (Nat.lt_succ_of_le (sound.firings.each _ listed).1)⟩
    split at listed
    · exact .inl (old listed)
    · exact (List.mem_append.mp listed).imp old List.mem_singleton.mp

theorem Live.IsSound.resume {id block} (accepted : cert.isAccepted {}) (sound : live.IsSound cert)
    (done : Kernel.resume ⟨{}, cert.program, keyOf⟩ live now id block = some next) : next.IsSound cert := by
  simp only [Kernel.resume, Option.bind_eq_bind, Option.bind_eq_some_iff, guard_eq_some] at done
  obtain ⟨firing, found, rule, named, ⟨trigger, body⟩, awaited, _, ⟨_, armed, ready⟩, ⟨⟩⟩ := done
  have listed := List.mem_of_find?_eq_some found
  obtain rfl : firing.id = id := by simpa using List.find?_some found
  have ⟨begun, _, own⟩ := sound.firings.each firing listed
  cases named.symm.trans own.named
  have ⟨_, _, owns, rows, holds⟩ :=
    own.enter (Certificate.rule_accepted accepted (Program.rule?_some named).1) armed awaited ready
  have seeing := own.seeing sound.typed.state awaited
  have only {each} (among : each ∈ live.state.firings) := sound.firings.distinct each among firing listed
  refine sound.commit (own := { firing.seeing live.state block trigger with armed := firing.armed.erase block })
    ⟨accepted, (Program.rule?_some named).2 ▸ named, sound.typed.state,
      fun _ listed same => own.effect sound.typed.state listed (Option.some.inj same).symm, seeing.captured,
        rfl⟩
    owns holds rows (seeing.disarm block) begun .refl
    ⟨List.forall_mem_map.mpr fun each among => ?_, List.forall_mem_map.mpr fun first among =>
      List.forall_mem_map.mpr fun second again same => ?_, sound.firings.begun⟩
    fun commit => List.forall_mem_map.mpr (List.forall_mem_map.mpr fun each among => ?_)
  · have ⟨begun, rule, each⟩ := sound.firings.each each among
    split
    · exact ⟨begun, rule, (each.disarm block).same⟩
    · exact ⟨begun, rule, each.same⟩
  · rw [sound.firings.distinct first among second again (by split at same <;> split at same <;> exact same)]
  · by_cases same : each.id = firing.id
    · cases only among same
      exact .inr (by simp [Firing.seeing])
    · simp only [same, if_false]
      exact .inl ⟨List.mem_map.mpr ⟨each, among, if_neg same⟩, same⟩

theorem Live.IsTyped.report {kernel : Kernel} {failure} (typed : live.IsTyped cert)
    (done : kernel.report live failure = some next) : Continues cert live next := by
  have ⟨effect, found, done⟩ := Option.bind_eq_some_iff.mp done
  have ⟨changed, follows⟩ :=
    typed.state.withEffect (change := ({ · with reported := true })) found (fun _ => ⟨rfl, rfl, rfl⟩)
    (fun _ => rfl) fun _ _ _ before => ⟨before.outcome, before.notices⟩
  dsimp only at done
  split at done <;> cases done <;> exact ⟨typed.write { changed with }, follows.trans .of_same⟩

theorem Live.IsSound.make (accepted : cert.isAccepted {}) (sound : live.IsSound cert) :
    ∀ {move}, Kernel.make ⟨{}, cert.program, keyOf⟩ live now move = some next → next.IsSound cert
  | .fire .. => sound.fire accepted
  | .resume .. => sound.resume accepted
  | .unhandled _ => fun done => sound.continues (sound.typed.report done)

theorem Live.IsTyped.seed {input : Fields} {contract : Field} (wellFormed : cert.program.IsWellFormed)
    (typed : live.IsTyped cert) (fitted : HasType cert.program (input.read contract.name) contract.type) :
    Continues cert live (live.seed (.object input) contract) := by
  fun_cases Live.seed (.object input) live contract <;> try exact .refl typed
  next shape _ => exact typed.derive (.of_class wellFormed (shape ▸ fitted))

theorem Live.IsSound.start {instanceId version input} (wellFormed : cert.program.IsWellFormed)
    (done : Kernel.start ⟨{}, cert.program, keyOf⟩ instanceId version input = .ok next) :
    next.IsSound cert := by
  unfold Kernel.start at done
  split at done <;> cases done
  next fits =>
    cases input <;> try contradiction
    have ⟨_, _, fits⟩ := Option.bind_eq_some_iff.mp fits
    obtain ⟨object, rfl, ⟨known, typed⟩⟩ :=
      fittedFields_sound (fittedWithin_sound wellFormed _) wellFormed.inputs.1 fits
    replace typed field listed :=
      typed field listed (by simp [Field.isWaived, wellFormed.inputs.2 field listed])
    generalize made : Live.write _ _ _ = started
    have sound : started.IsSound cert := by
      cases made
      refine ⟨⟨⟨.instance rfl (fun key present => ?_) ?_, nofun, nofun,
        rfl⟩, by simp [Live.DiscardsAreListed, Live.events, Live.write]⟩,
        nofun, nofun, nofun⟩
      · have ⟨field, listed, named⟩ := known key present
        exact ⟨_, List.mem_map_of_mem listed, named⟩
      · exact List.forall_mem_map.mpr fun field listed _ => (typed field listed).expand wellFormed
    exact sound.continues
      (.foldl sound.typed _ fun field listed _ sofar => sofar.typed.seed wellFormed (typed field listed))

theorem Live.IsTyped.admit {name value key} (wellFormed : cert.program.IsWellFormed) (typed : live.IsTyped cert)
    (done : Kernel.admit ⟨{}, cert.program, keyOf⟩ live name value key = .ok next) :
    Continues cert live next := by
  unfold Kernel.admit at done
  (repeat' split at done) <;> cases done
  · exact .refl typed
  · exact typed.derive (.of_class wellFormed (fitSoundness _ _ _ _ wellFormed ‹_›))

theorem Reachable.sound (accepted : cert.isAccepted {})
    (reachable : Reachable cert ⟨{}, cert.program, keyOf⟩ live) :
    live.IsSound cert := by
  have wellFormed := Certificate.wellFormed accepted
  induction reachable with
  | @start command _ done => cases command <;> first | exact .start wellFormed done | cases done
  | @next command _ _ _ stated done sound =>
    cases command <;> simp only [Kernel.execute, Except.ok.injEq, reduceCtorEq] at done
    case step =>
      exact done ▸ Kernel.step_keeps (invariant := (·.IsSound cert)) sound fun sound =>
        sound.make accepted
    case claim => exact sound.continues (sound.typed.claim done)
    case block => exact sound.continues (sound.typed.block done)
    case settle => exact sound.continues (sound.typed.settle wellFormed stated done)
    case notify => exact sound.continues (sound.typed.notify stated done)
    case tick => exact done ▸ sound.continues sound.typed.tick
    case admit => exact sound.continues (sound.typed.admit wellFormed done)
    case assert =>
      exact done ▸ sound.continues
        (.foldl sound.typed _ fun _ _ _ sofar => ⟨sofar.typed.write sofar.typed.state, .of_same⟩)

theorem typeSoundness : TypeSoundness {} := by
  intro cert keyOf live accepted reachable
  have sound := reachable.sound accepted
  refine ⟨fun _ listed => (sound.typed.state.facts _ listed).declared, ⟨fun rule listed => ?_, ?_⟩,
    sound.typed.listed⟩
  · exact List.all_eq_true.mpr (directInBody_reads (Certificate.rule_accepted accepted listed) _ rule.owns_body)
  · intro firing listed block armed rule trigger body named awaited ready
    have ⟨_, _, own⟩ := sound.firings.each firing listed
    cases named.symm.trans own.named
    have accepted := Certificate.rule_accepted accepted (Program.rule?_some named).1
    have ⟨_, context, owns, _, holds⟩ := own.enter accepted armed awaited ready
    exact ⟨context.readable, List.all_eq_true.mpr (directInBody_reads accepted _ owns), holds.readable⟩

end Whip
