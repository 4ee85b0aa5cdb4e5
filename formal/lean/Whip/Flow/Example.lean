import Whip.Flow.Proofs.NonInterference

/-! An office, whose program shows that the premises can all be met by runs that do something. -/

namespace Whip.Flow.Office

def hr : Role := 1
def audit : Role := 2
def director : Role := 3

def payroll := 0
def website := 1
def books := 2
def archive := 3

def wage := 0
def note := 1

def stranger := 0
def clerk := 1

def policy : Policy where
  grants := [
    { handle := .store payroll, address := 0, readers := [hr], vouchers := [audit] },
    { handle := .store books, address := 1, vouchers := [audit] },
    { handle := .store archive, address := 2, readers := [director] },
    { handle := .fact wage, address := 3, readers := [hr] },
    { handle := .provider clerk, address := 4, readers := [hr], vouchers := [audit] }]
  delegations := [⟨director, hr, some .confidentiality⟩, ⟨audit, hr, some .integrity⟩]

def outsider : Observer := { policy, axis := .confidentiality, roles := [] }
def auditor : Observer := { policy, axis := .integrity, roles := [audit] }

def onSuccess (effect : Effect) (input : Expr) (succeeded : Stmt) : Stmt := .request effect input succeeded .skip .skip
def read (store : Nat) (succeeded : Stmt) : Stmt := onSuccess (.use .read (.store store)) (.constant 0) succeeded
def write (store : Nat) (body : Expr) (succeeded : Stmt := .skip) : Stmt := onSuccess (.use .write (.store store)) body succeeded
def spend (amount : Expr) (succeeded : Stmt := .skip) : Stmt := onSuccess (.use .spend (.privateCounter 0)) amount succeeded
def ask (provider : Nat) (prompt : Expr) (succeeded : Stmt := .skip) : Stmt := onSuccess (.ask provider) prompt succeeded

/-- Runs each effect and each block, in the order of the text. -/
def actions (site : Site) : Stmt → List Action
  | .both first second | .branch _ first second => actions (.first :: site) first ++ actions (.second :: site) second
  | .request _ _ succeeded failed completed =>
    .perform site :: .resume (.first :: site) :: actions (.first :: site) succeeded
      ++ .resume (.second :: site) :: actions (.second :: site) failed
      ++ .resume (.third :: site) :: actions (.third :: site) completed
  | _ => []

/-- Fires each rule in turn on the oldest facts. -/
def inOrder (program : Program) : Schedule :=
  program.rules.zipIdx.flatMap fun (rule, position) =>
    (.fire :: actions [] rule.body).map ({ rule := position, tuple := rule.patterns.map fun _ => 0 }, ·)

/-- A world in which one handle gives `value`. If that is a provider, it replies as `said` has it.
The other providers echo, but fail on the prompt 0. -/
def world (varied : Handle) (value : Nat) (said : Nat → Outcome := (.succeeded ·.succ)) : World where
  contents handle := if handle = varied then [value] else [5]
  reply provider prompt :=
    if .provider provider = varied then said value else if prompt = 0 then .failed 0 else .succeeded prompt

/-- Whether the premises let the handle differ between two worlds. -/
def mayVary (m : Mechanisms) (observer : Observer) (handle : Handle) : Bool :=
  !(if handle.isProvider then m.sameReplies else m.sameContents) || !observer.knows handle

theorem alike {m : Mechanisms} {observer : Observer} {varied value value' said} (free : mayVary m observer varied) :
    observer.Alike m (world varied value said) (world varied value' said) where
  contents premise handle isData known := by
    have : handle ≠ varied := by rintro rfl; simp [mayVary, premise, isData, known] at free
    simp only [world, this, if_false]
  replies premise provider known := by
    have : .provider provider ≠ varied := by rintro rfl; simp [mayVary, Handle.isProvider, premise, known] at free
    simp only [world, this, if_false]

theorem same_replies {varied : Handle} {value value' said} (isData : varied.isProvider = false) :
    (world varied value said).reply = (world varied value' said).reply := by
  cases varied <;> first | rfl | cases isData

/-- The clerk turns the payroll into a wage, which is archived and done with. The same rule tells the website
that the payroll is being read, and that the read is over. The stranger's words go to the website too, and
once they have come, the books get a constant. -/
def program : Program where
  rules := [
    { body := .both (write website (.constant 2)) <|
        .request (.use .read (.store payroll)) (.constant 0) (ask clerk (.bound 0) (.record wage (.bound 0))) .skip
          (write website (.constant 3)) },
    { patterns := [.cls wage], body := .both (write archive (.bound 0)) (.consume (.cls wage) 0) },
    { guard := .not (.count (.cls note) (.constant 1))
      body := ask stranger (.constant 7) (.both (write website (.bound 0)) (write books (.constant 1))) }]

def traceWith (varied : Handle) (value : Nat) (observer : Observer) :=
  observer.view (run program (world varied value) (inOrder program))

/-- The secret is read and handed on, as a director sees. An outsider sees the rest. -/
theorem runs :
    traceWith (.store payroll) 90 { outsider with roles := [director] } =
      [(.store website, 2), (.provider clerk, 90), (.fact wage, 90), (.store website, 3), (.store archive, 90),
        (.provider stranger, 7), (.store website, 7), (.store books, 1)] ∧
    traceWith (.store payroll) 90 outsider =
      [(.store website, 2), (.store website, 3), (.provider stranger, 7), (.store website, 7), (.store books, 1)] ∧
    (.store website, 67) ∈ traceWith (.provider stranger) 66 outsider ∧
    traceWith (.provider stranger) 66 auditor = [(.store books, 1)] := by
  decide +kernel

/-- Even a payroll of 0, on which the clerk fails. -/
theorem payroll_is_secret (value value' schedule) :
    outsider.view (run program (world (.store payroll) value) schedule) =
      outsider.view (run program (world (.store payroll) value') schedule) :=
  confidentiality policy program _ _ _ _ _ (by decide +kernel) (alike (by decide +kernel)) (fun _ => rfl)
    fun _ => .inl (same_replies rfl)

/-- The stranger may say anything, so long as it answers. -/
theorem books_are_sound (value value' schedule) :
    let (one, other) := (world (.provider stranger) value, world (.provider stranger) value')
    answerAlike program one other (one.start program) (other.start program) schedule →
      auditor.view (run program one schedule) = auditor.view (run program other schedule) := fun answers =>
  integrity policy program _ _ _ _ _ (by decide +kernel) (alike (by decide +kernel)) (fun _ => rfl) fun _ => .inr answers

theorem stranger_answers :
    let (one, other) := (world (.provider stranger) 1, world (.provider stranger) 66)
    answerAlike program one other (one.start program) (other.start program) (inOrder program) := by
  decide +kernel

end Whip.Flow.Office
