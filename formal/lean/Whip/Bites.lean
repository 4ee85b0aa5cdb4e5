import Whip.Promises

/-! For each mechanism, a witness that breaks a promise once that mechanism is off. `TypeSoundness` has its own file. -/

namespace Whip

theorem emptyProgram_wellFormed : Program.IsWellFormed {} := ⟨nofun, nofun, fun _ => .nil, .nil, nofun⟩

def State.blank : State := { timeline := { instanceId := "", version := "" } }

/-- `1` stays an int in a float's place. -/
theorem bite_fitWidens : ¬FitSoundness { fitWidens := false } := fun sound =>
  nomatch sound {} (.int 1) .float (.int 1) emptyProgram_wellFormed rfl

/-- `{extra: true}` passes for a class with no fields. -/
theorem bite_fitRefusesUndeclared : ¬FitSoundness { fitRefusesUndeclared := false } := fun sound => by
  let program : Program := { classes := [("Empty", [])] }
  let value : Value := .object [("extra", .bool true)]
  have wellFormed : program.IsWellFormed := ⟨by grind, nofun, fun _ => .nil, .nil, nofun⟩
  cases sound program value (.class "Empty") (.object [("extra", .bool true)]) wellFormed rfl
  next fields found =>
    cases found
    have ⟨known, _⟩ := fields
    nomatch known "extra" nofun

/-- One rule that fires on an admitted fact, after which a count differs between log and kernel. -/
theorem unfaithful_of {m : Mechanisms} (action : Action) (count : State → Nat)
    (witness :
      let program := { classes := [("A", [])], rules := [{ name := "r", patterns := ["A"], body := [.act 0 action] }] }
      let commands := [.start "" "" (.object []), .admit "A" (.object []) "key", .step 0 1]
      (Kernel.run ⟨m, program, fun _ => ""⟩ commands).any fun live =>
        (rebuild program live.events).any (count · != count live.state)) :
    ¬RebuildGivesLive m := fun faithful => by
  have ⟨live, ran, differs⟩ := (Option.any_eq_true _ _).mp witness
  simp [(faithful _ _ _ live ran).1] at differs

/-- The rebuilt instance would try the tuple again. -/
theorem bite_logDiscards : ¬RebuildGivesLive { logDiscards := false } :=
  unfaithful_of (.record "A" [("x", .not (.constant .null))]) (·.fired.length) (by decide +kernel)

/-- The consumed fact comes back. -/
theorem bite_logConsumed : ¬RebuildGivesLive { logConsumed := false } :=
  unfaithful_of (.consume 0) (·.facts.length) (by decide +kernel)

deriving instance DecidableEq for Timeline, KeyParts

theorem collision_of {m : Mechanisms} (left right : KeyParts)
    (witness : left.IsBounded ∧ right.IsBounded ∧ left.preimage m = right.preimage m ∧ left ≠ right :=
      by unfold KeyParts.IsBounded; decide +kernel) : ¬DistinctKeys m := fun distinct =>
  witness.2.2.2 (distinct left right witness.1 witness.2.1 witness.2.2.1)

def someKey : KeyParts := { timeline := { instanceId := "i", version := "v" }, rule := "r", facts := [1], site := 0 }

/-- A byte slides from the version through the epoch, all of whose bytes are zero, to the rule. -/
theorem bite_keyLengths : ¬DistinctKeys { keyLengths := false } :=
  collision_of { someKey with timeline.version := "v\x00" } { someKey with rule := "\x00r" }

/-- A restored timeline takes the key of the one that it replaced. -/
theorem bite_keyGeneration : ¬DistinctKeys { keyGeneration := false } :=
  collision_of someKey { someKey with timeline.generation := 1 }

/-- Two firings of one rule share a key. -/
theorem bite_keyFacts : ¬DistinctKeys { keyFacts := false } :=
  collision_of someKey { someKey with facts := [2] }

/-- Two effects of one firing share a key. -/
theorem bite_keySite : ¬DistinctKeys { keySite := false } :=
  collision_of someKey { someKey with site := 1 }

/-- Facts with these values, on which the join of `a == b` picks other ordinals than the loops. -/
theorem misjoin_of {m : Mechanisms} (left : Value) (rights : List Value)
    (witness :
      let facts := ⟨0, "A", left⟩ :: rights.zipIdx.map fun (value, place) => ⟨place + 1, "B", value⟩
      let state := { State.blank with facts }
      let rule := { name := "r", patterns := ["A", "B"], guards := [.compare .equal (.fact 0) (.fact 1)] }
      (firstByIndex m {} state rule).map (·.map (·.id)) ≠ (firstByLoops m {} state rule).map (·.map (·.id)) :=
      by decide +kernel) : ¬SeekFindsFirst m := fun same => witness (by rw [same])

/-- `2` does not find `2.0`. -/
theorem bite_hashByValue : ¬SeekFindsFirst { hashByValue := false } :=
  misjoin_of (.int 2) [.float (.ofInt 2)]

/-- The newer of two matches is taken. -/
theorem bite_bucketsOldestFirst : ¬SeekFindsFirst { bucketsOldestFirst := false } :=
  misjoin_of (.int 1) [.int 1, .int 1]

/-- `1` joins `-1`, which has the same hash. -/
theorem bite_recheckGuards : ¬SeekFindsFirst { recheckGuards := false } :=
  misjoin_of (.int 1) [.int (-1)]

end Whip
