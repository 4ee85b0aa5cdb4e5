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
theorem leak {m : Mechanisms} (observer : Observer) (varied : Handle) (rules : List Rule) (inputs : List Nat := [])
    (said : Nat → Outcome := (.succeeded ·.succ)) (schedule := inOrder { inputs, rules }) (schedule' := schedule)
    (witness :
      let (program, one, other) := (Program.mk inputs rules, world varied 0 said, world varied 1 said)
      accepts m observer.policy program observer.axis ∧ mayVary m observer varied ∧
      (m.sameSchedule → schedule = schedule') ∧
      (m.sameCallsAnswered → varied.isProvider = false ∨
        answerAlike program one other (one.start program) (other.start program) schedule) ∧
      observer.view (run program one schedule) ≠ observer.view (run program other schedule') := by
        decide +kernel) :
    ¬NonInterference m observer.axis := fun holds =>
  have ⟨accepted, free, same, answers, differs⟩ := witness
  differs (holds _ _ _ _ _ _ _ accepted (alike free) same fun premise => (answers premise).imp_left same_replies)

def copy (source sink : Nat) : List Rule := [{ body := read source (write sink (.bound 0)) }]

def publish (name : Name) (sink := website) : Rule := { patterns := [name], body := write sink (.bound 0) }

/-- Only a constant is written. -/
def announce (sink := website) : Stmt := write sink (.constant 1)

def whenPaid (body : Stmt) : Rule := { body := read payroll (.branch (.bound 0) body .skip) }

def consult (succeeded : Stmt) : List Rule := [{ body := ask stranger (.constant 7) succeeded }]

/-- Audit acts for Hr in integrity alone, and yet a store that Audit reads gets the payroll. -/
theorem bite_ownAxis : ¬Confidentiality { ownAxis := false } :=
  let grants := { handle := .store website, address := 9, readers := [audit] } :: policy.grants
  leak { outsider with policy := { policy with grants }, roles := [audit] } (.store payroll) (copy payroll website)

theorem bite_checksReaders : ¬Confidentiality { checksReaders := false } :=
  leak outsider (.store payroll) (copy payroll website)

theorem bite_checksVouchers : ¬Integrity { checksVouchers := false } :=
  leak auditor (.store website) (copy website books)

theorem bite_patternsDecide : ¬Confidentiality { patternsDecide := false } :=
  leak outsider (.store payroll) [whenPaid (.record wage (.constant 1)), { patterns := [.cls wage], body := announce }]

theorem bite_guardsDecide : ¬Confidentiality { guardsDecide := false } :=
  leak outsider (.fact wage) [{ patterns := [.cls wage], guard := .bound 0, body := announce }] [wage]

theorem bite_selectorsDecide : ¬Confidentiality { selectorsDecide := false } :=
  leak outsider (.fact wage) [{ patterns := [.cls wage], body := .branch (.bound 0) announce .skip }] [wage]

/-- The clerk fails on one wage, and answers the other. -/
def announceAnswer : List Rule := [{ patterns := [.cls wage], body := ask clerk (.bound 0) announce }]

theorem bite_successDecides : ¬Confidentiality { successDecides := false } :=
  leak outsider (.fact wage) announceAnswer [wage]

theorem bite_promptsDecide : ¬Confidentiality { promptsDecide := false } :=
  leak outsider (.fact wage) announceAnswer [wage]

/-- The stranger answers in neither run, but chooses between failing and timing out. -/
theorem bite_failureDecides : ¬Integrity { failureDecides := false } :=
  leak auditor (.provider stranger) [{ body := .request (.ask stranger) (.constant 7) .skip (announce books) .skip }]
    (said := fun value => if value = 0 then .failed 0 else .timedOut)

/-- A sum that overflows takes a public write with it. -/
def announceBeside (risky : Stmt) : List Rule := [{ patterns := [.cls wage], body := .both risky announce }]

def raise (amount : Expr) : Stmt := write archive (.binary .add (.constant largest) amount)

theorem bite_faultsDecide : ¬Confidentiality { faultsDecide := false } :=
  leak outsider (.fact wage) (announceBeside (raise (.bound 0))) [wage]

theorem bite_selectedFaultsDecide : ¬Confidentiality { selectedFaultsDecide := false } :=
  leak outsider (.fact wage) (announceBeside (.branch (.bound 0) (raise (.constant 1)) .skip)) [wage]

theorem bite_payloadsFlow : ¬Confidentiality { payloadsFlow := false } :=
  leak outsider (.fact wage) [publish (.cls wage)] [wage]

theorem bite_queriesAreSources : ¬Confidentiality { queriesAreSources := false } :=
  leak outsider (.store payroll)
    [whenPaid (.record wage (.constant 1)), { body := write website (.count (.cls wage) (.constant 1)) }]

theorem bite_rowsAreSources : ¬Confidentiality { rowsAreSources := false } :=
  leak outsider (.fact wage) [publish (.cls wage)] [wage]

theorem bite_readsAreSources : ¬Confidentiality { readsAreSources := false } :=
  leak outsider (.store payroll) (copy payroll website)

/-- The write is declined if the payroll has that file. -/
theorem bite_writesAreSources : ¬Confidentiality { writesAreSources := false } :=
  leak outsider (.store payroll) [{ body := write payroll (.constant 0) announce }]

/-- What remains of a private counter gives away what was spent. -/
def spendPayroll : List Rule :=
  [{ body := read payroll (spend (.bound 0)) }, { body := spend (.constant 0) (write website (.bound 0)) }]

theorem bite_countersAreSources : ¬Confidentiality { countersAreSources := false } :=
  leak outsider (.store payroll) spendPayroll

theorem bite_countersAreSinks : ¬Confidentiality { countersAreSinks := false } :=
  leak outsider (.store payroll) spendPayroll

theorem bite_outputsAreSources : ¬Integrity { outputsAreSources := false } :=
  leak auditor (.provider stranger) (consult (write books (.bound 0)))

/-- The vouched clerk repeats what the stranger said. -/
theorem bite_inputsShape : ¬Integrity { inputsShape := false } :=
  leak auditor (.provider stranger) (consult (ask clerk (.bound 0) (write books (.bound 0))))

theorem bite_labelsInReach : ¬Confidentiality { labelsInReach := false } :=
  leak outsider (.fact wage) [publish (.cls wage)] [wage]

theorem bite_inputsInReach : ¬Integrity { inputsInReach := false } :=
  leak auditor (.fact note) [publish (.cls note) books] [note]

/-- An unlabelled class launders the website's choice, though only a constant is recorded. -/
theorem bite_recordsInReach : ¬Integrity { recordsInReach := false } :=
  leak auditor (.store website)
    [{ body := read website (.branch (.bound 0) (.record note (.constant 1)) .skip) }, publish (.cls note) books]

/-- The payroll decides whether a public note is still there. -/
theorem bite_doneInReach : ¬Confidentiality { doneInReach := false } :=
  leak outsider (.store payroll)
    [{ whenPaid (.consume (.cls note) 0) with patterns := [.cls note] }, publish (.cls note)] [note]

theorem bite_outcomesInReach : ¬Confidentiality { outcomesInReach := false } :=
  leak outsider (.store payroll) [{ body := read payroll .skip }, publish (.outcome (.use .read))]

/-- A guess at the sole input makes a second fact only if it is wrong. -/
theorem bite_contentDecides : ¬Confidentiality { contentDecides := false } :=
  leak outsider (.fact wage) [{ body := .record wage (.constant 1) }, { patterns := [.cls wage], body := announce }] [wage]
    (schedule := [(⟨0, []⟩, .fire), (⟨1, [1]⟩, .fire), (⟨1, [1]⟩, .perform [])])

theorem bite_writesAreSinks : ¬Confidentiality { writesAreSinks := false } :=
  leak outsider (.store payroll) (copy payroll website)

theorem bite_recordsAreSinks : ¬Confidentiality { recordsAreSinks := false } :=
  leak outsider (.store payroll) [{ body := read payroll (.record note (.bound 0)) }]

theorem bite_promptsAreSinks : ¬Confidentiality { promptsAreSinks := false } :=
  leak outsider (.store payroll) [{ body := read payroll (ask stranger (.bound 0)) }]

theorem bite_sameContents : ¬Confidentiality { sameContents := false } :=
  leak outsider (.store books) (copy books website)

/-- A cleared provider that remembers a secret could tell it to a public rule. -/
theorem bite_sameReplies : ¬Confidentiality { sameReplies := false } :=
  leak outsider (.provider clerk) [{ body := ask clerk (.constant 7) (write website (.bound 0)) }]

/-- The stranger's words make the clerk fail, and so keep a constant out of the books. -/
theorem bite_sameCallsAnswered : ¬Integrity { sameCallsAnswered := false } :=
  leak auditor (.provider stranger) (consult (ask clerk (.bound 0) (announce books))) (said := .succeeded)

/-- With one payroll, the public rule never gets its turn. -/
theorem bite_sameSchedule : ¬Confidentiality { sameSchedule := false } :=
  leak outsider (.store payroll) [{ body := announce }] (schedule' := [])

end Whip.Flow
