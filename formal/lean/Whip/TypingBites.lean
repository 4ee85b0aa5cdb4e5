import Whip.Promises

/-! For each mechanism behind `TypeSoundness`, a program that breaks it once that mechanism is off. -/

namespace Whip.Witness

def literal (value : Value) : Expr := .constant value

def matched (name : String) : Expr := .field (.fact 0) name

def isPresent (expr : Expr) : Expr := .compare .notEqual expr (literal .null)

def scope (site : Nat) : Statement :=
  .act 1 (.request { site, kind := "scope", familyPrefix := "scope", internal := true })

def after (sites : List Nat) (body : Statement) : Statement := .await 1 (.outcome sites .completes) [body]

/-- Puts a value in an int's place. -/
def wantsInt (value : Expr) : Statement := .act 0 (.record "Out" [("n", value)])

/-- One rule matches an `In`, which is `{ n 1, mode "b" }`. Its scopes are stated to give ints. -/
def certificate (body : List Statement) (guards : List Expr := []) : Certificate where
  sites _ _ := { success := [.int] }
  program := {
    classes := [
      ("Out", [{ name := "n", type := .int }]),
      ("In", [
        { name := "n", type := .int },
        { name := "mode", type := .union [.literal "a", .literal "b"] },
        { name := "optional", type := .union [.int, .null] },
        { name := "conditional", type := .int, condition := ("mode", "a") }])]
    rules := [{ name := "r", patterns := ["In"], guards, body }] }

def isUnlisted (warnings : List Warning) : Event → Bool
  | .discarded block position _ fault => fault.risk?.any (⟨block.rule, position, ·⟩ ∉ warnings)
  | _ => false

def given : Value := .object [("mode", .string "b"), ("n", .int 1)]

/-- The checker accepts the program, and yet it discards a commit at a place that is not listed. -/
theorem unsound_of {m : Mechanisms} (cert : Certificate)
    (witness :
      let kernel : Kernel := ⟨m, cert.program, fun _ => ""⟩
      cert.isAccepted m ∧ (kernel.start "" "" (.object [])).toOption.any fun started =>
        (kernel.admit started "In" given "").toOption.any fun admitted =>
          (kernel.step 0 (2 ^ 32) 2 admitted).events.any (isUnlisted (cert.warnings m)) := by decide +kernel) :
    ¬TypeSoundness m := fun sound => by
  have ok {result : Except Refusal Live} {test} (passes : result.toOption.any test) : ∃ live, result =
      .ok live ∧ test live := by
    cases result <;> first | exact ⟨_, rfl, passes⟩ | cases passes
  have ⟨_, started, ran⟩ := ok witness.2
  have ⟨_, admitted, ran⟩ := ok ran
  have ⟨event, logged, unlisted⟩ := List.any_eq_true.mp ran
  have listed := (sound cert _ _ witness.1 <|
    .next (command := .step 0 2) (.next (command := .admit ..)
      (.start (command := .start ..) started) trivial admitted) trivial rfl).2.2
  cases event <;> try contradiction
  have ⟨_, risk, unlisted⟩ := (Option.any_eq_true _ _).mp unlisted
  exact of_decide_eq_true unlisted (listed _ _ _ _ _ logged risk)

/-- An absent value is added to. -/
theorem bite_presentOperands : ¬TypeSoundness { presentOperands := false } :=
  unsound_of (certificate [wantsInt (.arithmetic .add (matched "optional") (literal (.int 1)))])

/-- `null < 1` faults. -/
theorem bite_nullOrdersFalse : ¬TypeSoundness { nullOrdersFalse := false } :=
  unsound_of (certificate [wantsInt (.length (.array [.compare .less (literal .null) (literal (.int 1))]))])

def half : Expr := .arithmetic .divide (literal (.int 7)) (literal (.int 2))

/-- `7 / 2` is taken for an int. -/
theorem bite_inexactQuotient : ¬TypeSoundness { inexactQuotient := false } :=
  unsound_of (certificate [wantsInt half])

/-- `7 / 2` is known to be a float, which is taken to fit an int's place. -/
theorem bite_wholeNumbers : ¬TypeSoundness { wholeNumbers := false } := unsound_of (certificate [wantsInt half])

/-- A key that is not there is taken to find an int. -/
theorem bite_absentEntries : ¬TypeSoundness { absentEntries := false } :=
  unsound_of (certificate [wantsInt (.index (.object [("a", literal (.int 1))]) (literal (.string "b")))])

/-- A field of the other mode is read. -/
theorem bite_absentFields : ¬TypeSoundness { absentFields := false } :=
  unsound_of (certificate [wantsInt (matched "conditional")])

def least : Expr := .aggregate .min (.facts "In") (literal (.bool true)) (matched "n")

/-- There was a least `n` when the rule fired, and there is none once it has consumed the only fact. -/
theorem bite_queriesExpire : ¬TypeSoundness { queriesExpire := false } :=
  unsound_of (certificate [.act 2 (.consume 0), scope 0, .act 3 (.cancel [0]), after [0] (wantsInt least)]
    [isPresent least])

def misfit : Expr := .fit (matched "mode") .int

/-- `misfit == null` does not hold, but only because it faults. -/
theorem bite_faultsShowNothing : ¬TypeSoundness { faultsShowNothing := false } :=
  unsound_of (certificate
    [.branch [(.compare .equal misfit (literal .null), []), (literal (.bool true), [wantsInt misfit])]])

/-- The value was present where the first site stands, but the second one was requested. -/
theorem bite_everySite : ¬TypeSoundness { everySite := false } :=
  unsound_of (certificate
    [.branch [(isPresent (matched "optional"), [scope 0]), (literal (.bool true), [scope 1])],
    .act 2 (.cancel [1]), after [0, 1] (wantsInt (matched "optional"))])

/-- A scope that is stated to give an int is resolved with null. -/
theorem bite_resolvesFit : ¬TypeSoundness { resolvesFit := false } :=
  unsound_of (certificate [scope 0, .act 2 (.resolve 0 false (literal .null)),
    .await 1 (.outcome [0] .succeeds) [wantsInt (.field (.outcome 1) "value")]])

def cancelling : Program :=
  let job := { site := 0, kind := "job", familyPrefix := "job" }
  (certificate [.act 0 (.request job), .act 1 (.cancel [0])]).program

def reading : Rule := { name := "s", patterns := ["effect.cancelled"], body := [wantsInt (matched "n")] }

/-- A cancellation leaves a fact that a second rule takes for one of a class with an `n`. -/
theorem bite_outcomeFactsApart : ¬TypeSoundness { outcomeFactsApart := false } :=
  unsound_of { program := { cancelling with
    classes := ("effect.cancelled", [{ name := "n", type := .int }]) :: cancelling.classes
    rules := reading :: cancelling.rules } }

/-- A rule's body reads the outcome that a block inside it has yet to see. -/
theorem bite_outcomesInScope : ¬TypeSoundness { outcomesInScope := false } := fun sound =>
  let cert := certificate [scope 0, after [0] (.act 2 (.consume 0)), wantsInt (.outcome 1)]
  absurd ((sound cert (fun _ => "") _ (by decide +kernel)
    (.start (command := .start "" "" (.object [])) rfl)).2.1.1 _ (.head _))
    (by decide +kernel)

end Whip.Witness
