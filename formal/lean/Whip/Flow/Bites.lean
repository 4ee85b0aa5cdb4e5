import Whip.Flow.Example

/-! For each mechanism or premise, a witness that breaks a promise without it. -/

namespace Whip.Flow

open Office

/-- 1 acts for 2, and 2 for 3, but 1 not for 3. -/
theorem bite_followsChains : ¬ActsForLaws { followsChains := false } := fun laws =>
  absurd ((laws { delegations := [⟨1, 2, none⟩, ⟨2, 3, none⟩] } .integrity).2.1 1 2 3) (by decide)

theorem bite_publicIsLeast : ¬ActsForLaws { publicIsLeast := false } := fun laws =>
  absurd ((laws { delegations := [⟨publicRole, 1, none⟩] } .integrity).2.2.1 1) (by decide)

/-- One role covers a union, and not both of its parts. -/
theorem bite_coversEach : ¬LatticeLaws { coversEach := false } := fun laws =>
  absurd ((laws {} .integrity).1 [1] [1] [2]) (by decide)

/-- An accepted program that shows whether the handle gives 0 or 1, under every premise that is left. -/
theorem leak {m : Mechanisms} (observer : Observer) (varied : Handle) (program : Program)
    (areFussy := false) (schedule' := inOrder program)
    (witness : accepts m observer.policy program observer.axis ∧ mayVary m observer varied ∧
      (m.sameFailures → areFussy = false) ∧ (m.sameSchedule → inOrder program = schedule') ∧
      (m.harmlessDone → observer.doneIsHarmless program) ∧
      observer.view (run program (world varied 0 areFussy) (inOrder program)) ≠
        observer.view (run program (world varied 1 areFussy) schedule') := by decide +kernel) :
    ¬NonInterference m observer.axis := fun holds =>
  have ⟨accepted, free, calm, same, harmless, differs⟩ := witness
  differs (holds _ _ _ _ _ _ _ accepted (alike free calm) same harmless)

def copy (source sink : Nat) : Program := [{ body := read source (write sink (.bound 0)) }]

def publish (name : Name) (sink := website) : Rule := { patterns := [name], body := write sink (.bound 0) }

def paidWages : Expr := .count (.cls wage) (.bound 0)

/-- Audit acts for Hr in integrity alone, and yet a store that Audit reads gets the payroll. -/
theorem bite_ownAxis : ¬Confidentiality { ownAxis := false } :=
  let grants := { handle := .store website, address := 9, readers := [audit] } :: policy.grants
  leak { outsider with policy := { policy with grants }, roles := [audit] } (.store payroll) (copy payroll website)

theorem bite_checksReaders : ¬Confidentiality { checksReaders := false } :=
  leak outsider (.store payroll) (copy payroll website)

theorem bite_checksVouchers : ¬Integrity { checksVouchers := false } :=
  leak auditor (.store website) (copy website books)

theorem bite_readsAreSources : ¬Confidentiality { readsAreSources := false } :=
  leak outsider (.store payroll) (copy payroll website)

theorem bite_patternsAreSources : ¬Confidentiality { patternsAreSources := false } :=
  leak outsider (.fact wage) [publish (.cls wage)]

/-- Only a constant is written. -/
theorem bite_guardsAreSources : ¬Confidentiality { guardsAreSources := false } :=
  leak outsider (.fact wage) [{ guard := .not paidWages, body := write website (.constant 1) }]

theorem bite_queriesAreSources : ¬Confidentiality { queriesAreSources := false } :=
  leak outsider (.fact wage) [{ body := write website paidWages }]

theorem bite_labelsInReach : ¬Confidentiality { labelsInReach := false } :=
  leak outsider (.fact wage) [publish (.cls wage)]

/-- An unlabelled class launders the website's choice, though only a constant is recorded. -/
theorem bite_recordsInReach : ¬Integrity { recordsInReach := false } :=
  leak auditor (.store website)
    [{ body := read website (.branch (.bound 0) (.record note (.constant 1)) .skip) }, publish (.cls note) books]

theorem bite_outcomesInReach : ¬Confidentiality { outcomesInReach := false } :=
  leak outsider (.store payroll) [{ body := read payroll .skip }, publish (.outcome .read)]

theorem bite_writesAreSinks : ¬Confidentiality { writesAreSinks := false } :=
  leak outsider (.store payroll) (copy payroll website)

theorem bite_recordsAreSinks : ¬Confidentiality { recordsAreSinks := false } :=
  leak outsider (.store payroll) [{ body := read payroll (.record note (.bound 0)) }]

theorem bite_promptsAreSinks : ¬Confidentiality { promptsAreSinks := false } :=
  leak outsider (.store payroll) [{ body := read payroll (ask stranger (.bound 0)) }]

def consult (succeeded : Stmt) : Program := [{ body := ask stranger (.constant 7) succeeded }]

theorem bite_payloadsShape : ¬Integrity { payloadsShape := false } :=
  leak auditor (.provider stranger) (consult (write books (.bound 0)))

theorem bite_selectorsShape : ¬Integrity { selectorsShape := false } :=
  leak auditor (.provider stranger) (consult (.branch (.bound 0) (write books (.constant 1)) .skip))

/-- The vouched clerk repeats what the stranger said. -/
theorem bite_inputsShape : ¬Integrity { inputsShape := false } :=
  leak auditor (.provider stranger) (consult (ask clerk (.bound 0) (write books (.bound 0))))

theorem bite_sameStores : ¬Confidentiality { sameStores := false } :=
  leak outsider (.store books) (copy books website)

/-- An unlabelled class that only the input fills has no sources, so it is trusted. -/
theorem bite_sameFacts : ¬Integrity { sameFacts := false } :=
  leak auditor (.fact note) [publish (.cls note) books]

/-- A cleared provider that remembers a secret could tell it to a public rule. -/
theorem bite_sameAnswers : ¬Confidentiality { sameAnswers := false } :=
  leak outsider (.provider clerk) [{ body := ask clerk (.constant 7) (write website (.bound 0)) }]

/-- The stranger's words make the clerk fail, and so keep a constant out of the books. -/
theorem bite_sameFailures : ¬Integrity { sameFailures := false } :=
  leak auditor (.provider stranger) (consult (ask clerk (.bound 0) (write books (.constant 1)))) (areFussy := true)

/-- With one payroll, the public rule never gets its turn. -/
theorem bite_sameSchedule : ¬Confidentiality { sameSchedule := false } :=
  leak outsider (.store payroll) [{ body := write website (.constant 1) }] (schedule' := [])

/-- The payroll decides whether a public note is still there. -/
theorem bite_harmlessDone : ¬Confidentiality { harmlessDone := false } :=
  leak outsider (.store payroll) [
    { body := .record note (.constant 1) },
    { patterns := [.cls note], body := read payroll (.branch (.bound 0) (.consume (.cls note) 0) .skip) },
    publish (.cls note)]

end Whip.Flow
