import Whip.Spec.Effects
import Whip.Spec.Eval

/-! One block: evaluated against the state before it, and applied statement by statement to a draft. -/

namespace Whip

structure Draft where
  state : State
  /-- What the log will be told. -/
  commit : Commit
  /-- Every content that a `record` gave, new or not. -/
  contents : List (String × Value) := []
  cancels : List (List Nat) := []

def Fact.hasContent (fact : Fact) (name : String) (value : Value) : Bool :=
  fact.name == name && equal fact.value value

/-- The first reading of the clock at or after an instant. -/
def clockReading (nanos : Int) : Int := max (-2 ^ 63) (min (2 ^ 63 - 1) ((nanos + 999999) / 10 ^ 6))

/-- `record` and `record-live`. Nothing has been removed from the draft yet. -/
def Draft.record (draft : Draft) (name : String) (value : Value) : Draft :=
  let draft := { draft with contents := (name, value) :: draft.contents }
  if draft.state.facts.any (·.hasContent name value) then draft else
  let (state, fact) := draft.state.add name value
  { draft with state, commit.recorded := draft.commit.recorded ++ [fact] }

def Draft.request (draft : Draft) (request : Requested) : Draft :=
  let effect := { request, firing := draft.commit.block.firing, rule := draft.commit.block.rule }
  { draft with
    state.effects := draft.state.effects ++ [effect]
    commit.requested := draft.commit.requested ++ [request] }

/-- `consume`, `consume-gone` and `keep`: the facts that do go. -/
def Draft.consumed (draft : Draft) (before : State) : List Nat :=
  draft.commit.consumed.eraseDups.filter fun id =>
    (before.fact? id).any fun fact => !draft.contents.any fun (name, value) => fact.hasContent name value

def Live.cancel (firing : Nat) (live : Live) (sites : List Nat) : Live :=
  match live.state.effectAt firing sites with
  | some effect => live.interrupt .cancelled "cancelled by rule" effect.request.id
  | none => live

def Live.finish (live : Live) (rule : String) : Option Terminal → Live
  | some terminal =>
    live.write { live.state with terminal, status := terminal.ending.status } (.ended rule terminal)
  | none => live

mutual
/-- `branch`: the statements that run, given which guards hold. -/
def Statement.reached (test : Expr → Bool) : Statement → List Statement
  | .branch arms => reachedInArms test arms
  | other => [other]
def reachedInBody (test : Expr → Bool) : List Statement → List Statement
  | [] => []
  | first :: rest => first.reached test ++ reachedInBody test rest
def reachedInArms (test : Expr → Bool) : List (Expr × List Statement) → List Statement
  | [] => []
  | (guard, body) :: rest => if test guard then reachedInBody test body else reachedInArms test rest
end

namespace Kernel

variable (kernel : Kernel) (before : State) (scope : Scope) (now : Int)

def evaluate : Expr → Except Fault Value := eval kernel.mechanisms kernel.program before scope

def requested (draft : Draft) (request : Request) : Except Fault Requested := do
  let evaluate := kernel.evaluate before scope
  let target ← match request.target with
    | .nothing => pure none
    | .named name => pure (some name)
    | .agent name => pure (some (← agentNamed kernel.program (← evaluate name)).1)
  let input ← evaluate request.input
  unless input.withinLimits do throw .tooLarge
  let due ← request.due.mapM fun due => do
    match ← evaluate due with
    | .duration _ delay => pure (clockReading (now * 10 ^ 6 + delay))
    | .time _ instant => pure (clockReading instant)
    | _ => throw .wrongOperand
  let deadline := request.timeoutSeconds.map fun (seconds : Nat) =>
    clockReading (now * 10 ^ 6 + seconds * 10 ^ 9)
  let { rule, facts, .. } := draft.commit.block
  let key := kernel.keyOf { timeline := before.timeline, rule, facts, site := request.site }
  return { request with id := draft.state.effects.length + 1, key, target, input, due, deadline }

def contract (ending : Ending) (name : String) : Ty :=
  let contracts := if ending matches .complete then kernel.program.outputs else kernel.program.failures
  (contracts.find? (·.name == name)).elim (.union []) (·.type)

/-- A fault comes with the subject of its statement. -/
def perform (draft : Draft) : Statement → Except (String × Fault) Draft
  | .record name fields => do
    let value := kernel.evaluate before scope (.fit (.object fields) (.class name))
    return draft.record name (← value.mapError (name, ·))
  | .consume pattern =>
    let matched := scope.facts[pattern]?.toList.map (·.id)
    return { draft with commit.consumed := draft.commit.consumed ++ matched }
  | .request request => do
    return draft.request (← (kernel.requested before scope now draft request).mapError (request.kind, ·))
  | .cancel sites => return { draft with cancels := draft.cancels ++ [sites] }
  | .await block .. => return { draft with commit.armed := draft.commit.armed ++ [block] }
  | .branch _ => return draft
  | .terminal ending name payload => do
    let value := kernel.evaluate before scope (.fit payload (kernel.contract ending name))
    let payload ← value.mapError (name, ·)
    return { draft with commit.terminal := draft.commit.terminal.or (some { ending, name, payload }) }

/-- In `before` the block is already marked as tried. `firings` gives those after a commit. -/
def commit (live : Live) (block : Block) (body : List Statement) (firings : Commit → List Firing) :
    Live :=
  let statements := reachedInBody (holds kernel.mechanisms kernel.program before scope) body
  match statements.foldlM (kernel.perform before scope now) { state := before, commit := { block } } with
  | .error (subject, fault) =>
    if kernel.mechanisms.logDiscards then live.write before (.discarded block subject fault)
    else { live with state := before }
  | .ok draft =>
    let consumed := draft.consumed before
    let told := { draft.commit with consumed := if kernel.mechanisms.logConsumed then consumed else [] }
    let live := live.write { draft.state.without consumed with firings := firings told } (.committed told)
    (draft.cancels.foldl (Live.cancel block.firing) live).finish block.rule told.terminal

end Kernel

end Whip
