import Whip.Promises
import Whip.Proofs.Commit

/-! Every move and every command keeps the log faithful, so every run does. -/

namespace Whip

variable {program : Program} {keyOf : KeyParts → String} {live next : Live} {now : Int}

theorem Faithful.fire (faithful : Faithful program live) {rule ids}
    (done : Kernel.fire ⟨{}, program, keyOf⟩ live now rule ids = some next) :
    Faithful program next := by
  simp only [Kernel.fire, Option.bind_eq_bind, Option.bind_eq_some_iff] at done
  obtain ⟨_, _, facts, found, _, _, ⟨⟩⟩ := done
  refine faithful.commit faithful.fresh (by simp [replayAttempt, found, guard]) fun commit same => ?_
  simp only [replayFirings, same, if_true]
  exact Option.bind_eq_some_iff.mpr ⟨facts, found, rfl⟩

theorem Faithful.resume (faithful : Faithful program live) {id block}
    (done : Kernel.resume ⟨{}, program, keyOf⟩ live now id block = some next) :
    Faithful program next := by
  simp only [Kernel.resume, Option.bind_eq_bind, Option.bind_eq_some_iff] at done
  obtain ⟨firing, found, rule, named, ⟨trigger, body⟩, awaited, _, guarded, ⟨⟩⟩ := done
  have ⟨later, armed, _⟩ := guard_eq_some.mp guarded
  refine faithful.commit faithful.fresh ?_ fun commit same => ?_
  · simp [replayAttempt, later, found, armed, guard]
  · simp only [replayFirings, same, later, if_false, named, awaited, Option.bind_eq_bind, Option.bind_some]
    rfl

theorem Faithful.report (faithful : Faithful program live) {kernel : Kernel} {failure}
    (done : kernel.report live failure = some next) : Faithful program next := by
  have ⟨effect, found, done⟩ := Option.bind_eq_some_iff.mp done
  dsimp only at done
  split at done <;> cases done <;>
    exact faithful.write (Option.map_eq_some_iff.mpr ⟨effect, found, rfl⟩) faithful.fresh

theorem Faithful.make (faithful : Faithful program live) :
    ∀ {move}, Kernel.make ⟨{}, program, keyOf⟩ live now move = some next → Faithful program next
  | .fire .. => faithful.fire
  | .resume .. => faithful.resume
  | .unhandled _ => faithful.report

/-- A step keeps whatever each move keeps. -/
theorem Kernel.step_keeps {kernel : Kernel} {invariant : Live → Prop} {moves limit} (initially : invariant live)
    (kept : ∀ {live next move}, invariant live → kernel.make live now move = some next → invariant next) :
    invariant (kernel.step now moves limit live) := by
  induction moves generalizing live limit with
  | zero => exact initially
  | succ moves hypothesis =>
    have moved move limit : invariant <| (kernel.make live now move).elim live (kernel.step now moves limit) := by
      cases made : kernel.make live now move
      · exact initially
      · exact hypothesis (kept initially made)
    simp only [Kernel.step]
    (repeat' split) <;> first | exact initially | apply moved

theorem Faithful.seed (faithful : Faithful program live) {input contract} :
    Faithful program (live.seed input contract) := by
  fun_cases Live.seed input live contract <;> first | exact faithful | exact faithful.derive

theorem Faithful.start {kernel : Kernel} {instanceId version input}
    (done : kernel.start instanceId version input = .ok next) : Faithful program next := by
  unfold Kernel.start at done
  split at done <;> cases done
  have fresh : State.IsFresh { timeline := { instanceId, version } } := List.forall_mem_nil _
  refine foldl_keeps _ (.write ⟨rfl, ?_, fresh⟩ rfl fresh) fun _ _ faithful => faithful.seed
  rintro (_ | _) _ _ ⟨⟩
  rfl

theorem Faithful.admit (faithful : Faithful program live) {kernel : Kernel} {name value key}
    (done : kernel.admit live name value key = .ok next) : Faithful program next := by
  unfold Kernel.admit at done
  (repeat' split at done) <;> cases done
  · exact faithful
  · exact faithful.derive

theorem Faithful.execute {current : Option Live} (faithful : ∀ live ∈ current, Faithful program live)
    {command} (done : Kernel.execute ⟨{}, program, keyOf⟩ current command = .ok next) :
    Faithful program next := by
  obtain _ | live := current
  · cases command <;> first | exact .start done | cases done
  have faithful := faithful live rfl
  cases command <;> simp only [Kernel.execute, Except.ok.injEq, reduceCtorEq] at done
  case step => exact done ▸ Kernel.step_keeps faithful fun faithful => faithful.make
  case claim => exact faithful.claim done
  case block => exact faithful.block done
  case settle => exact Faithful.settle (kernel := ⟨{}, program, keyOf⟩) faithful done
  case notify => exact faithful.notify done
  case tick => exact done ▸ faithful.tick
  case admit => exact faithful.admit done
  case assert => exact done ▸ foldl_keeps _ faithful fun _ _ faithful => faithful.write rfl faithful.fresh

theorem rebuildGivesLive : RebuildGivesLive {} := by
  intro program keyOf commands live ran
  suffices always : ∀ live ∈ Kernel.run ⟨{}, program, keyOf⟩ commands, Faithful program live from
    ⟨(always live ran).whole, (always live ran).prefixes⟩
  refine foldl_keeps (invariant := fun current : Option Live => ∀ live ∈ current, Faithful program live)
    commands nofun fun current command faithful => ?_
  unfold Kernel.advance
  cases done : Kernel.execute _ current command
  · exact faithful
  · rintro _ ⟨⟩
    exact .execute faithful done

end Whip
