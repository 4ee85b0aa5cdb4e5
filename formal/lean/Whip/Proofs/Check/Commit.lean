import Whip.Proofs.Check.Effects
import Whip.Proofs.Check.Firings
import Whip.Proofs.Check.Risks
import Whip.Proofs.Commit

/-! A block that starts in a context that holds keeps the invariant, whether it commits or is discarded. -/

namespace Whip

/-- What a block of this rule can rely on while it runs. -/
structure Running (cert : Certificate) (rule : Rule) (state : State) (scope : Scope) : Prop where
  accepted : cert.isAccepted {}
  named : cert.program.rule? rule.name = some rule
  typed : state.IsTyped cert
  effects : ∀ effect ∈ state.effects, scope.firing = some effect.firing → effect.IsTyped cert rule
  captured : scope.IsTyped cert rule
  rows : scope.rows = []

structure Draft.IsSound (cert : Certificate) (rule : Rule) (state : State) (scope : Scope) (draft : Draft) :
  Prop where
  named : draft.commit.block.rule = rule.name
  typed : draft.state.IsTyped cert
  requested : ∀ request ∈ draft.commit.requested, ∃ statement,
    Placed cert.program rule state scope statement ∧ statement.requests request.site
  armed : ∀ block ∈ draft.commit.armed, ∃ trigger body,
    Placed cert.program rule state scope (.await block trigger body)
  settlements : ∀ settlement ∈ draft.settlements, settlement.IsTyped cert rule

variable {cert : Certificate} {rule : Rule} {state : State} {scope : Scope} {context : Context}
  {draft next : Draft}
  {keyOf : KeyParts → String} {now : Int}

theorem Running.rule_accepted (running : Running cert rule state scope) : rule.IsAccepted cert :=
  Certificate.rule_accepted running.accepted (Program.rule?_some running.named).1

theorem Running.situated (running : Running cert rule state scope)
    (holds : context.Holds cert.program state scope) (rows : context.rows = []) :
    Situated cert rule state scope context :=
  ⟨Certificate.wellFormed running.accepted, running.typed.input,
    fun _ listed => (running.typed.facts _ listed).checked,
    running.effects, running.captured, holds, by simp [running.rows, rows], by simp [rows]⟩

theorem targetOf_agent {kernel : Kernel} {request : Request} {target : Option String}
    (done : kernel.targetOf state scope request.target = .ok target) (turn : request.isTurn) :
    (kernel.program.agents.find? (some ·.1 == target)).isSome := by
  cases shape : request.target <;> simp only [Request.isTurn, shape, Bool.false_eq_true] at turn
  simp only [shape, Kernel.targetOf, bind_eq_ok] at done
  obtain ⟨value, _, _, named, ⟨⟩⟩ := done
  cases value <;> try contradiction
  next name _ =>
    cases found : kernel.program.agents.lookup name <;> simp only [agentNamed, found] at named <;> cases named
    exact List.find?_isSome.mpr ⟨_, mem_of_lookup found, by simp⟩

theorem Draft.IsSound.act {position : Nat} {action : Action} (running : Running cert rule state scope)
    (sound : draft.IsSound cert rule state scope)
    (placed : Placed cert.program rule state scope (.act position action))
    (done : Kernel.act ⟨{}, cert.program, keyOf⟩ state scope now draft action = .ok next) :
    next.IsSound cert rule state scope := by
  have ⟨_, context, owns, holds, rows⟩ := placed
  have situated := running.situated holds rows
  have accepted := (Bool.and_eq_true_iff.mp (running.rule_accepted.places _ owns.place)).2
  cases action
  case consume => cases done; exact { sound with }
  case terminal =>
    obtain ⟨_, _, ⟨⟩⟩ := bind_eq_ok.mp done
    exact { sound with }
  case cancel =>
    cases done
    exact { sound with settlements := List.forall_mem_append.mpr ⟨sound.settlements,
      List.forall_mem_singleton.mpr trivial⟩ }
  case record =>
    obtain ⟨_, evaluated, ⟨⟩⟩ := bind_eq_ok.mp done
    have ⟨_, _, fits⟩ := bind_eq_ok.mp evaluated
    simp only [Draft.record]
    split
    · exact { sound with }
    · have typed := fitSoundness _ _ _ _ situated.wellFormed fits
      exact { sound with typed := sound.typed.add (.of_class situated.wellFormed typed) }
  case resolve site fails expr =>
    obtain ⟨value, made, ⟨⟩⟩ := bind_eq_ok.mp done
    have ⟨_, evaluated, small⟩ := bind_eq_ok.mp made
    unfold limited at small
    split at small <;> cases small
    have typed := typeOf_sound situated expr evaluated
    have ⟨internal, fits⟩ := Bool.and_eq_true_iff.mp accepted
    refine { sound with settlements := List.forall_mem_append.mpr ⟨sound.settlements,
      List.forall_mem_singleton.mpr ⟨internal, fun _ => ?_⟩⟩ }
    cases fails
    · exact typed.fits fits
    · have ⟨_, listed, typed⟩ := typed.elim
      exact Has.fits ⟨List.mem_map_of_mem listed, Effect.failureAlias_typed typed _⟩ fits
  case request request =>
    obtain ⟨_, made, ⟨⟩⟩ := bind_eq_ok.mp done
    simp only [Kernel.requested, bind_eq_ok] at made
    obtain ⟨_, target, _, _, _, _, _, _, ⟨⟩⟩ := made
    refine ⟨sound.named, ⟨sound.typed.input, sound.typed.facts, ?_, ?_⟩, ?_, sound.armed, sound.settlements⟩
    · exact List.forall_mem_append.mpr ⟨sound.typed.effects, List.forall_mem_singleton.mpr ⟨rule, request,
        ⟨sound.named ▸ running.named, running.rule_accepted.request owns.place rfl, accepted,
          targetOf_agent target⟩, nofun, nofun⟩⟩
    · simp [Draft.request, sound.typed.ordinals, List.range'_concat, Nat.add_comm]
    · exact List.forall_mem_append.mpr ⟨sound.requested,
        List.forall_mem_singleton.mpr ⟨_, placed, beq_self_eq_true _⟩⟩

theorem Draft.IsSound.perform {statement : Statement} (running : Running cert rule state scope)
    (sound : draft.IsSound cert rule state scope) (placed : Placed cert.program rule state scope statement)
    (done : Kernel.perform ⟨{}, cert.program, keyOf⟩ state scope now draft statement = .ok next) :
    next.IsSound cert rule state scope := by
  cases statement
  case act => exact sound.act running placed (mapError_eq_ok.mp done)
  case branch => cases done; exact sound
  case await =>
    cases done
    exact { sound with armed := List.forall_mem_append.mpr ⟨sound.armed,
      List.forall_mem_singleton.mpr ⟨_, _, placed⟩⟩ }

theorem Running.listed {statement : Statement} {position subject fault risk}
    (running : Running cert rule state scope) (placed : Placed cert.program rule state scope statement)
    (faulted : Kernel.perform ⟨{}, cert.program, keyOf⟩ state scope now draft statement =
      .error (position, subject, fault)) (named : fault.risk? = some risk) :
    ⟨rule.name, position, risk⟩ ∈ cert.warnings {} := by
  have ⟨_, context, owns, holds, rows⟩ := placed
  cases statement <;> try contradiction
  next action =>
    cases done : Kernel.act ⟨{}, cert.program, keyOf⟩ state scope now draft action <;>
      simp only [Kernel.perform, done] at faulted <;> cases faulted
    exact List.mem_flatMap.mpr ⟨rule, (Program.rule?_some running.named).1, List.mem_flatMap.mpr
      ⟨_, owns.place, List.mem_map_of_mem ((running.situated holds rows).act action _ _ done named)⟩⟩

theorem Placed.lasts {statement : Statement} {after : State} {scope' : Scope}
    (placed : Placed cert.program rule state scope statement) (rows : scope.rows = [])
    (later : Later state scope after scope') :
    ∃ earlier context, rule.Owns earlier (statement.places {} earlier context) ∧
      (context.lasting {}).Lasts cert.program after scope' :=
  have ⟨earlier, context, owns, holds, outside⟩ := placed
  ⟨earlier, context, owns, (holds.lasts (by simp [rows, outside])).later later⟩

/-- The firing whose block has committed, in the state after that. -/
theorem Firing.IsSound.committed {own : Firing} {after : State} (sound : own.IsSound cert rule state)
    (drafted : draft.IsSound cert rule state scope) (rows : scope.rows = [])
    (later : Later state scope state own.scope) (input : after.input = state.input)
    (effects : after.effects = state.effects ++
      draft.commit.requested.map fun request => { request, firing := own.id, rule := own.rule }) :
    { own with armed := own.armed ++ draft.commit.armed }.IsSound cert rule after := by
  have grown : Later state own.scope after own.scope := .of_append input effects
  refine ⟨sound.named, sound.captured, List.forall_mem_append.mpr ⟨fun _ listed => ?_, fun _ listed => ?_⟩,
    effects ▸ List.forall_mem_append.mpr ⟨fun _ listed mine => ?_,
      List.forall_mem_map.mpr fun _ listed _ => ⟨rfl, ?_⟩⟩⟩
  · have ⟨earlier, context, trigger, body, owns, lasts⟩ := sound.armed _ listed
    exact ⟨earlier, context, trigger, body, owns, lasts.later grown⟩
  · have ⟨trigger, body, placed⟩ := drafted.armed _ listed
    have ⟨earlier, context, found⟩ := placed.lasts rows (later.trans grown)
    exact ⟨earlier, context, trigger, body, found⟩
  · have ⟨named, place, among, requests, lasts⟩ := sound.effects _ listed mine
    exact ⟨named, place, among, requests, lasts.later grown⟩
  · have ⟨_, placed, requests⟩ := drafted.requested _ listed
    have ⟨_, _, owns, lasts⟩ := placed.lasts rows (later.trans grown)
    exact ⟨_, owns.place, requests, lasts⟩

theorem Live.IsTyped.finish {live : Live} {name : String} (typed : live.IsTyped cert) :
    ∀ terminal, Continues cert live (live.finish name terminal)
  | none => .refl typed
  | some _ => ⟨typed.write { typed.state with }, .of_same⟩

/-- `own` is the block's firing, as it will be but for the blocks that the commit arms. -/
theorem Live.IsSound.commit {live : Live} {own : Firing}
    {earlier body ids block lastFiring fired untried firings} (sound : live.IsSound cert)
    (running : Running cert rule live.state scope)
    (owns : rule.Owns earlier (placesInBody {} earlier context body))
    (holds : context.Holds cert.program live.state scope) (rows : context.rows = [])
    (ownSound : own.IsSound cert rule live.state) (begun : own.id ≤ lastFiring)
    (later : Later live.state scope live.state own.scope)
    (tried : { live.state with lastFiring, fired, firings := untried }.FiringsAreSound cert)
    (kept : ∀ commit : Commit, ∀ firing ∈ firings commit,
      firing ∈ untried ∧ firing.id ≠ own.id ∨ firing = { own with armed := own.armed ++ commit.armed }) :
    (Kernel.commit ⟨{}, cert.program, keyOf⟩ scope now live
      { live.state with lastFiring, fired, firings := untried }
      ⟨own.id, own.rule, ids, block⟩ body firings).IsSound cert := by
  have placed := reachedInBody_placed holds rows body owns
  have named := (Program.rule?_some ownSound.named).2
  simp only [Kernel.commit, if_true]
  split
  next faulted =>
    have ⟨_, listed, _, faulted⟩ := foldlM_error faulted
    refine ⟨sound.typed.write { sound.typed.state with } ?_, tried⟩
    rintro _ _ _ _ _ ⟨⟩ risk
    exact named ▸ running.listed (placed _ listed) faulted risk
  next draft folded =>
    have ⟨_, _, changes⟩ :
        draft.Tells { live.state with lastFiring, fired, firings := untried } ⟨own.id, own.rule, ids, block⟩ :=
      foldlM_keeps (invariant := (Draft.Tells · _ _)) folded ⟨rfl, rfl, by simp⟩ fun _ _ _ _ tells =>
        tells.perform
    have drafted : draft.IsSound cert rule live.state scope :=
      foldlM_keeps folded ⟨named.symm, { sound.typed.state with }, nofun, nofun, nofun⟩
        fun _ _ _ listed drafted => drafted.perform running (placed _ listed)
    generalize draft.consumed _ = consumed
    generalize made : live.write _ _ = written
    have input : written.state.input = live.state.input := made ▸ (congrArg (·.input) changes :)
    have last : written.state.lastFiring = lastFiring := made ▸ (congrArg (·.lastFiring) changes :)
    have effects : written.state.effects = live.state.effects ++ draft.commit.requested.map
        fun request => { request, firing := own.id, rule := own.rule } :=
          made ▸ (congrArg (·.effects) changes :)
    have typed : written.IsTyped cert := made ▸ sound.typed.write
      { drafted.typed with facts := fun _ listed => drafted.typed.facts _ (List.mem_filter.mp listed).1 }
    replace kept : ∀ firing ∈ written.state.firings, firing ∈ untried ∧ firing.id ≠ own.id ∨
      firing = { own with armed := own.armed ++ draft.commit.armed } := made ▸ kept _
    have committed := ownSound.committed drafted running.rows later input effects
    have afterwards : written.IsSound cert := by
      refine ⟨typed, fun firing listed => last ▸ ?_, fun first listed second among same => ?_,
        last ▸ effects ▸ List.forall_mem_append.mpr ⟨tried.begun, List.forall_mem_map.mpr fun _ _ => begun⟩⟩
      · obtain ⟨listed, other⟩ | rfl := kept firing listed
        · have ⟨begun, rule, each⟩ := tried.each firing listed
          refine ⟨begun, rule,
            each.later (.of_append input effects) (effects ▸ List.forall_mem_append.mpr ⟨?_, ?_⟩)⟩
          · exact fun effect listed _ => ⟨effect, listed, rfl, rfl, rfl⟩
          · exact List.forall_mem_map.mpr fun _ _ same => absurd same.symm other
        · exact ⟨begun, rule, committed⟩
      · obtain ⟨listed, other⟩ | rfl := kept first listed <;> obtain ⟨among, another⟩ | rfl := kept second among
        · exact tried.distinct _ listed _ among same
        · exact absurd same other
        · exact absurd same.symm another
        · rfl
    have settled := Continues.foldl (f := Live.settleOwn cert.program own.id) typed draft.settlements
      fun _ listed _ sofar =>
      sofar.typed.settleOwn
        (fun _ listed mine => ((committed.follows sofar.follows).effects _ listed mine).1 ▸ ownSound.named)
        (drafted.settlements _ listed)
    exact afterwards.continues (settled.trans (settled.typed.finish _))

end Whip
