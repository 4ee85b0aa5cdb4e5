import Whip.Proofs.Faithful
import Whip.Spec.Commit

/-! A draft changes in source order and removes last; replay removes first. The two end alike. -/

namespace Whip

variable {kernel : Kernel} {before : State} {block : Block} {draft : Draft}

/-- The draft's commit tells all that has been done to its state. -/
structure Draft.Tells (draft : Draft) (before : State) (block : Block) : Prop where
  sameBlock : draft.commit.block = block
  numbered : draft.commit.recorded.map (·.id) =
    List.range' (before.lastFact + 1) draft.commit.recorded.length
  changes : draft.state = { before with
    lastFact := before.lastFact + draft.commit.recorded.length
    facts := before.facts ++ draft.commit.recorded
    effects := before.effects ++ draft.commit.requested.map
      fun request => { request, firing := block.firing, rule := block.rule } }

theorem Draft.Tells.record (tells : draft.Tells before block) {name : String} {value : Value} :
    (draft.record name value).Tells before block := by
  have ⟨sameBlock, numbered, changes⟩ := tells
  simp only [Draft.record]
  split
  · exact ⟨sameBlock, numbered, changes⟩
  · refine ⟨sameBlock, ?_, by simp [State.add, changes, Nat.add_assoc]⟩
    simp [State.add, changes, numbered, List.range'_concat, Nat.add_right_comm]

theorem Draft.Tells.act (tells : draft.Tells before block) {state scope now action next}
    (done : kernel.act state scope now draft action = .ok next) : next.Tells before block := by
  have ⟨sameBlock, numbered, changes⟩ := tells
  cases action
  case record =>
    obtain ⟨_, _, ⟨⟩⟩ := bind_eq_ok.mp done
    exact tells.record
  case request =>
    obtain ⟨_, _, ⟨⟩⟩ := bind_eq_ok.mp done
    exact ⟨sameBlock, numbered, by simp [Draft.request, changes, sameBlock]⟩
  case terminal | resolve =>
    obtain ⟨_, _, ⟨⟩⟩ := bind_eq_ok.mp done
    exact ⟨sameBlock, numbered, changes⟩
  all_goals
    cases done
    exact ⟨sameBlock, numbered, changes⟩

theorem Draft.Tells.perform (tells : draft.Tells before block) {state scope now statement next}
    (done : kernel.perform state scope now draft statement = .ok next) : next.Tells before block := by
  cases statement
  case act => exact tells.act (mapError_eq_ok.mp done)
  all_goals
    cases done
    exact ⟨tells.sameBlock, tells.numbered, tells.changes⟩

theorem replayFacts {recorded : List Fact} {state : State}
    (numbered : recorded.map (·.id) = List.range' (state.lastFact + 1) recorded.length) :
    recorded.foldlM replayFact state = some { state with
      lastFact := state.lastFact + recorded.length, facts := state.facts ++ recorded } := by
  induction recorded generalizing state with
  | nil => simp
  | cons fact rest hypothesis =>
    have ⟨first, others⟩ : fact.id = _ ∧ _ := List.cons.inj numbered
    simp only [List.foldlM_cons, replayFact, first, if_true, Option.bind_eq_bind, Option.bind_some]
    rw [hypothesis others]
    simp [Nat.add_assoc, Nat.add_comm 1]

theorem Draft.consumed_live {id : Nat} (consumed : id ∈ draft.consumed before) :
    ∃ fact ∈ before.facts, fact.id = id := by
  have ⟨fact, found, _⟩ := (Option.any_eq_true _ _).mp (List.mem_filter.mp consumed).2
  exact ⟨fact, List.mem_of_find?_eq_some found, by simpa using List.find?_some found⟩

theorem Draft.Tells.ordinal (tells : draft.Tells before block) {fact : Fact}
    (recorded : fact ∈ draft.commit.recorded) :
    before.lastFact < fact.id ∧ fact.id ≤ before.lastFact + draft.commit.recorded.length := by
  have := List.mem_range'_1.mp (tells.numbered ▸ List.mem_map_of_mem (f := Fact.id) recorded)
  omega

theorem Draft.Tells.fresh (tells : draft.Tells before block) (fresh : before.IsFresh)
    {gone : List Nat} : (draft.state.without gone).IsFresh := by
  rw [tells.changes]
  intro fact member
  obtain old | new := List.mem_append.mp (List.mem_filter.mp member).1
  · exact Nat.le_add_right_of_le (fresh fact old)
  · exact (tells.ordinal new).2

theorem Draft.Tells.replays (tells : draft.Tells before block) (fresh : before.IsFresh)
    {program : Program} {state : State} {firings : List Firing}
    (attempted : replayAttempt state block = some before)
    (remembered : replayFirings program before { draft.commit with consumed := draft.consumed before }
      = some firings) :
    replayCommit program state { draft.commit with consumed := draft.consumed before } =
      some { draft.state.without (draft.consumed before) with firings } := by
  have live : (draft.consumed before).all before.isLive := by
    simpa [State.isLive] using fun _ => Draft.consumed_live
  -- A new fact has a new ordinal, so removing last takes none of them.
  have spared : ∀ fact ∈ draft.commit.recorded, fact.id ∉ draft.consumed before := by
    intro fact recorded consumed
    have ⟨old, member, _⟩ := Draft.consumed_live consumed
    have := fresh old member
    have := tells.ordinal recorded
    omega
  cases tells.sameBlock
  simp only [replayCommit, attempted, Option.bind_eq_bind, Option.bind_some, remembered, live]
  rw [replayFacts (state := before.without _) tells.numbered, tells.changes]
  simpa [guard, State.without, eq_comm (a := draft.commit.recorded)] using spared

variable {program : Program} {live : Live}

theorem Faithful.settleOwn (faithful : Faithful program live) {firing settlement} :
    Faithful program (live.settleOwn program firing settlement) := by
  cases settlement <;> simp only [Live.settleOwn]
  case cancel sites =>
    cases live.state.effectAt firing sites
    · exact faithful
    · exact faithful.interrupt
  case resolve site _ _ =>
    cases pending : live.state.pendingAt firing [site]
    · exact faithful
    next effect =>
      have member := (State.effectAt_mem (Option.filter_eq_some_iff.mp pending).1).1
      have ⟨_, found⟩ := Option.isSome_iff_exists.mp <|
        (List.find?_isSome (p := (·.request.id == effect.request.id))).mpr ⟨effect, member, by simp⟩
      exact faithful.conclude found

theorem Faithful.finish (faithful : Faithful program live) {rule} :
    ∀ {terminal}, Faithful program (live.finish rule terminal)
  | none => faithful
  | some _ => faithful.write rfl faithful.fresh

theorem Faithful.commit (faithful : Faithful program live) {keyOf scope now body firings}
    (fresh : before.IsFresh) (attempted : replayAttempt live.state block = some before)
    (remembered : ∀ commit, commit.block = block →
      replayFirings program before commit = some (firings commit)) :
    Faithful program (Kernel.commit ⟨{}, program, keyOf⟩ scope now live before block body firings) := by
  simp only [Kernel.commit, if_true]
  split
  next => exact faithful.write attempted fresh
  next draft folded =>
    have tells : draft.Tells before block := foldlM_keeps (invariant := (·.Tells before block)) folded
      ⟨rfl, rfl, by simp⟩ fun _ _ _ _ tells => tells.perform
    refine .finish (foldl_keeps _ ?_ fun _ _ faithful => faithful.settleOwn)
    exact faithful.write (tells.replays fresh attempted (remembered _ tells.sameBlock)) (tells.fresh fresh)

end Whip
