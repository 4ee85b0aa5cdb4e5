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

def read (store : Nat) (succeeded : Stmt) : Stmt := .request (.read store) (.constant 0) succeeded .skip
def write (store : Nat) (body : Expr) : Stmt := .request (.write store) body .skip .skip
def ask (provider : Nat) (prompt : Expr) (succeeded : Stmt := .skip) : Stmt :=
  .request (.ask provider) prompt succeeded .skip

/-- Fires each rule in turn on the oldest facts, and follows its successes and chosen arms. -/
def inOrder (program : Program) : Schedule :=
  program.zipIdx.flatMap fun (rule, position) =>
    let sites := [[], [.first], [.first, .first]]
    (Action.fire :: sites.flatMap fun site => [.resume site, .perform site]).map
      ({ rule := position, tuple := rule.patterns.map fun _ => 0 }, ·)

/-- A world in which one handle gives `value`. Providers echo, and fussy ones fail on the prompt 0. -/
def world (varied : Handle) (value : Nat) (areFussy := false) : World where
  stores store := if .store store = varied then [value] else [5]
  facts cls := if .fact cls = varied then [value] else []
  answer provider prompt := if .provider provider = varied then value else prompt
  fails _ prompt := areFussy && prompt == 0

/-- Whether the premises let the handle differ between two worlds. -/
def mayVary (m : Mechanisms) (observer : Observer) : Handle → Bool
  | .store store => !m.sameStores || !observer.knows (.store store)
  | .fact cls => !m.sameFacts || observer.policy.labels (.fact cls) && !observer.knows (.fact cls)
  | .provider provider => !m.sameAnswers || !observer.knows (.provider provider)

theorem alike {m : Mechanisms} {observer : Observer} {varied value value' areFussy} (free : mayVary m observer varied)
    (calm : m.sameFailures → areFussy = false) :
    observer.Alike m (world varied value areFussy) (world varied value' areFussy) where
  stores premise store known := by
    have : .store store ≠ varied := by rintro rfl; simp [mayVary, premise, known] at free
    simp only [world, this, if_false]
  facts premise cls known := by
    have : .fact cls ≠ varied := by rintro rfl; simp [mayVary, premise] at free; simp [free] at known
    simp only [world, this, if_false]
  answers premise provider known := by
    have : .provider provider ≠ varied := by rintro rfl; simp [mayVary, premise, known] at free
    simp only [world, this, if_false]
  failures premise _ _ _ _ := calm premise ▸ rfl

/-- The clerk turns the payroll into a wage, which is archived. The stranger's words go to the
website, and once they have come, the books get a constant. -/
def program : Program := [
  { body := read payroll (ask clerk (.bound 0) (.record wage (.bound 0))) },
  { patterns := [.cls wage], body := .both (write archive (.bound 0)) (.consume (.cls wage) 0) },
  { guard := .not (.count (.cls note) (.constant 1))
    body := ask stranger (.constant 7) (.request (.write website) (.bound 0) (write books (.constant 1)) .skip) }]

def traceWith (varied : Handle) (value : Nat) (observer : Observer) :=
  observer.view (run program (world varied value) (inOrder program))

/-- The secret is read and handed on, as a director sees. An outsider sees the last three events. -/
theorem runs :
    traceWith (.store payroll) 90 { outsider with roles := [director] } =
      [(.provider clerk, 90), (.fact wage, 90), (.store archive, 90),
        (.provider stranger, 7), (.store website, 7), (.store books, 1)] ∧
    traceWith (.store payroll) 90 outsider = [(.provider stranger, 7), (.store website, 7), (.store books, 1)] ∧
    traceWith (.provider stranger) 66 outsider = [(.provider stranger, 7), (.store website, 66), (.store books, 1)] ∧
    traceWith (.provider stranger) 66 auditor = [(.store books, 1)] := by
  decide +kernel

theorem payroll_is_secret (value value' schedule) :
    outsider.view (run program (world (.store payroll) value) schedule) =
      outsider.view (run program (world (.store payroll) value') schedule) :=
  confidentiality policy program _ _ _ _ _ (by decide +kernel) (alike (by decide +kernel) fun _ => rfl)
    (fun _ => rfl) (by decide +kernel)

theorem books_are_sound (value value' schedule) :
    auditor.view (run program (world (.provider stranger) value) schedule) =
      auditor.view (run program (world (.provider stranger) value') schedule) :=
  integrity policy program _ _ _ _ _ (by decide +kernel) (alike (by decide +kernel) fun _ => rfl)
    (fun _ => rfl) (by decide +kernel)

end Whip.Flow.Office
