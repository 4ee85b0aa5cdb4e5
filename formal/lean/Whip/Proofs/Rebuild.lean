import Whip.Promises
import Whip.Proofs.Commit

/-! Every move and every command keeps the log faithful, so every run does. -/

namespace Whip

variable {program : Program} {keyOf : KeyParts → String} {live next : Live} {now : Int}

theorem Faithful.fire (faithful : Faithful program live) {rule ids}
    (done : Kernel.fire ⟨{}, program, keyOf⟩ live now rule ids = some next) :
    Faithful program next := by
  obtain ⟨facts, found, ⟨⟩⟩ := Option.bind_eq_some_iff.mp done
  refine faithful.commit faithful.fresh (by simp [replayAttempt, found, guard]) fun commit same => ?_
  simp only [replayFirings, same, if_true]
  exact Option.bind_eq_some_iff.mpr ⟨facts, found, rfl⟩

theorem Faithful.resume (faithful : Faithful program live) {id block}
    (done : Kernel.resume ⟨{}, program, keyOf⟩ live now id block = some next) :
    Faithful program next := by
  simp only [Kernel.resume, Option.bind_eq_bind, Option.bind_eq_some_iff] at done
  obtain ⟨firing, found, _, guarded, rule, named, ⟨trigger, body⟩, awaited, seen, observed, ⟨⟩⟩ := done
  have ⟨later, armed⟩ : block ≠ 0 ∧ block ∈ firing.armed := by simpa [guard] using guarded
  refine faithful.commit faithful.fresh ?_ fun commit same => ?_
  · simp [replayAttempt, later, found, armed, guard]
  · simp [replayFirings, same, later, named, awaited, observed]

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

theorem Faithful.step (faithful : Faithful program live) {moves limit} :
    Faithful program (Kernel.step ⟨{}, program, keyOf⟩ now moves limit live) := by
  induction moves generalizing live limit with
  | zero => exact faithful
  | succ moves hypothesis =>
    have moved move limit : Faithful program <| (Kernel.make ⟨{}, program, keyOf⟩ live now move).elim
        live (Kernel.step ⟨{}, program, keyOf⟩ now moves limit) := by
      cases made : Kernel.make _ live now move
      · exact faithful
      · exact hypothesis (faithful.make made)
    simp only [Kernel.step]
    (repeat' split) <;> first | exact faithful | apply moved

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
  case step => exact done ▸ faithful.step
  case claim => exact faithful.claim done
  case block => exact faithful.block done
  case settle => exact faithful.settle done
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
