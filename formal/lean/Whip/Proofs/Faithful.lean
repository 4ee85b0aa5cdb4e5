import Whip.Proofs.Basic
import Whip.Spec.Effects
import Whip.Spec.Replay

/-! The invariant behind rebuilding, and that the changes to an effect keep it. -/

namespace Whip

variable {program : Program} {live next : Live}

/-- No live fact has an ordinal that is still to be given out. -/
def State.IsFresh (state : State) : Prop := ∀ fact ∈ state.facts, fact.id ≤ state.lastFact

structure Faithful (program : Program) (live : Live) : Prop where
  whole : rebuild program live.events = some live.state
  prefixes : ∀ position event state, live.log[position]? = some (event, state) →
    rebuild program (live.events.take (position + 1)) = some state
  fresh : live.state.IsFresh

theorem rebuild_append {events : List Event} {state : State} (event : Event)
    (rebuilt : rebuild program events = some state) :
    rebuild program (events ++ [event]) = replay program state event := by
  unfold rebuild at rebuilt
  split at rebuilt <;> simp_all [rebuild]

/-- What every write must show: replaying its event does what the live kernel did. -/
theorem Faithful.write (faithful : Faithful program live) {state : State} {event : Event}
    (replays : replay program live.state event = some state) (fresh : state.IsFresh) :
    Faithful program (live.write state event) := by
  have events : (live.write state event).events = live.events ++ [event] := by
    simp [Live.write, Live.events]
  have length : live.events.length = live.log.length := List.length_map _
  have whole := (rebuild_append event faithful.whole).trans replays
  refine ⟨events ▸ whole, fun position _ _ found => ?_, fresh⟩
  rw [events]
  rw [Live.write, List.getElem?_append] at found
  split at found
  · rw [List.take_append_of_le_length (by omega)]
    exact faithful.prefixes _ _ _ found
  · rw [List.take_of_length_le (by simp; omega)]
    grind

theorem State.IsFresh.add {state : State} (fresh : state.IsFresh) (name : String) (value : Value) :
    (state.add name value).1.IsFresh := by
  grind [State.IsFresh, State.add]

theorem Faithful.derive (faithful : Faithful program live) {name : String} {value : Value}
    {origin : Origin} : Faithful program (live.derive name value origin) :=
  faithful.write (by cases origin <;> simp [replay, replayFact]) (faithful.fresh.add name value)

theorem Faithful.conclude (faithful : Faithful program live) {id effect known outcome name record}
    (found : live.state.effect? id = some known) :
    Faithful program (live.conclude program id effect outcome name record) := by
  have settled : Faithful program (live.write (live.state.withEffect id ({ · with status := .settled outcome }))
      (.settled id effect.currentRun outcome)) :=
    faithful.write (by simp [replay, replayOnEffect, found]) faithful.fresh
  simp only [Live.conclude]
  split
  · exact settled
  · exact settled.derive

theorem Faithful.interrupt (faithful : Faithful program live) {status summary id} :
    Faithful program (live.interrupt program status summary id) := by
  fun_cases Live.interrupt program status summary live id <;> first | assumption | exact faithful.conclude ‹_›

theorem Faithful.tick (faithful : Faithful program live) {now : Int} :
    Faithful program (live.tick program now) := by
  simp only [Live.tick]
  split
  · exact foldl_keeps _ faithful fun _ _ faithful => faithful.interrupt
  · exact faithful

theorem State.waiting_found {state : State} {id : Nat} {effect : Effect}
    (waits : state.waiting id = .ok effect) : state.effect? id = some effect := by
  grind [State.waiting]

theorem Faithful.block (faithful : Faithful program live) {id obstacle}
    (done : live.block id obstacle = .ok next) : Faithful program next := by
  have ⟨effect, waits, done⟩ := bind_eq_ok.mp done
  have written : Faithful program (live.write
      (live.state.withEffect id ({ · with status := .blocked obstacle })) (.blocked id obstacle)) :=
    faithful.write (by simp [replay, replayOnEffect, State.waiting_found waits]) faithful.fresh
  dsimp only at done
  (repeat' split at done) <;> cases done <;> assumption

theorem Faithful.notify (faithful : Faithful program live) {id name value}
    (done : live.notify id name value = .ok next) : Faithful program next := by
  unfold Live.notify at done
  (repeat' split at done) <;> cases done
  · exact faithful
  · exact faithful.write (Option.map_eq_some_iff.mpr ⟨_, ‹_›, rfl⟩) faithful.fresh

theorem State.effectAt_mem {state : State} {firing : Nat} {sites : List Nat} {effect : Effect}
    (found : state.effectAt firing sites = some effect) :
    effect ∈ state.effects ∧ effect.firing = firing ∧ effect.request.site ∈ sites := by
  have ⟨site, listed, found⟩ := List.exists_of_findSome?_eq_some found
  have := List.find?_some found
  exact ⟨List.mem_of_find?_eq_some found, by grind⟩

variable {kernel : Kernel}

theorem Faithful.claim (faithful : Faithful program live) {id now provider worker}
    (done : kernel.claim live id now provider worker = .ok next) : Faithful program next := by
  have ⟨effect, waits, done⟩ := bind_eq_ok.mp done
  dsimp only at done
  (repeat' split at done) <;> cases done
  exact faithful.write (by simp [replay, replayOnEffect, State.waiting_found waits]) faithful.fresh

theorem Faithful.settle (faithful : Faithful kernel.program live) {id attempt report}
    (done : kernel.settle live id attempt report = .ok next) : Faithful kernel.program next := by
  unfold Kernel.settle at done
  (repeat' split at done) <;> cases done
  exact faithful.conclude ‹_›

end Whip
