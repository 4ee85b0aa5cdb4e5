import Whip.Spec.Effects
import Whip.Spec.Eval

/-! One block: evaluated against the state before it, and applied statement by statement to a draft. -/

namespace Whip

/-- What a `cancel` or a `resolve` does once the commit is applied. -/
inductive Settlement where
  | cancel (sites : List Nat)
  | resolve (site : Nat) (fails : Bool) (value : Value)

structure Draft where
  state : State
  /-- What the log will be told. -/
  commit : Commit
  /-- Every content that a `record` gave, new or not. -/
  contents : List (String × Value) := []
  settlements : List Settlement := []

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

/-- `resolve`. -/
def Effect.resolution (effect : Effect) (fails : Bool) (value : Value) : Outcome :=
  if fails then
    let summary := (value.field "summary").text?.getD "failed by rule"
    { status := .failed, summary, value := effect.failureAlias summary value }
  else { status := .completed, summary := "resolved by rule", value }

def Live.settleOwn (program : Program) (firing : Nat) (live : Live) : Settlement → Live
  | .cancel sites =>
    (live.state.effectAt firing sites).elim live fun effect =>
      live.interrupt program .cancelled "cancelled by rule" effect.request.id
  | .resolve site fails value =>
    (live.state.pendingAt firing [site]).elim live fun effect =>
      let outcome := effect.resolution fails value
      let name := (program.requestOf effect).elim "" (·.factName outcome.status)
      live.conclude program effect.request.id effect outcome name none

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

/-- What a discard calls the action that faulted. -/
def Action.subject : Action → String
  | .record name _ | .terminal _ name _ => name
  | .request { kind, .. } => kind
  | .resolve .. => "resolve"
  | .consume _ | .cancel _ => ""

def limited (value : Value) : Except Fault Value :=
  if value.withinLimits then .ok value else .error .tooLarge

def dueTime (now : Int) : Value → Except Fault Int
  | .duration _ delay => .ok (clockReading (now * 10 ^ 6 + delay))
  | .time _ instant => .ok (clockReading instant)
  | _ => .error .wrongOperand

namespace Kernel

variable (kernel : Kernel) (state : State) (scope : Scope) (now : Int)

def evaluate : Expr → Except Fault Value := eval kernel.mechanisms kernel.program state scope

def targetOf : Target → Except Fault (Option String)
  | .nothing => .ok none
  | .named name => .ok (some name)
  | .agent name => do return some (← agentNamed kernel.program (← kernel.evaluate state scope name)).1

def dueOf : Option Expr → Except Fault (Option Int)
  | none => .ok none
  | some due => do return some (← dueTime now (← kernel.evaluate state scope due))

def requested (draft : Draft) (request : Request) : Except Fault Requested := do
  let target ← kernel.targetOf state scope request.target
  let input ← limited (← kernel.evaluate state scope request.input)
  let due ← kernel.dueOf state scope now request.due
  let deadline := request.timeoutSeconds.map fun (seconds : Nat) =>
    clockReading (now * 10 ^ 6 + seconds * 10 ^ 9)
  let block := draft.commit.block
  let key := kernel.keyOf { timeline := state.timeline, rule := block.rule, facts := block.facts, site := request.site }
  return { request with id := draft.state.effects.length + 1, key, target, input, due, deadline }

def act (draft : Draft) : Action → Except Fault Draft
  | .record name fields => do
    return draft.record name (← kernel.evaluate state scope (.fit (.object fields) (.class name)))
  | .consume pattern =>
    let matched := scope.facts[pattern]?.toList.map (·.id)
    return { draft with commit.consumed := draft.commit.consumed ++ matched }
  | .request request => do return draft.request (← kernel.requested state scope now draft request)
  | .cancel sites => return { draft with settlements := draft.settlements ++ [.cancel sites] }
  | .resolve site fails value => do
    let value ← kernel.evaluate state scope value >>= limited
    return { draft with settlements := draft.settlements ++ [.resolve site fails value] }
  | .terminal ending name payload => do
    let payload ← kernel.evaluate state scope (.fit payload (kernel.program.contract ending name))
    return { draft with commit.terminal := draft.commit.terminal.or (some { ending, name, payload }) }

/-- A fault comes with the position and the subject of its action. -/
def perform (draft : Draft) : Statement → Except (Nat × String × Fault) Draft
  | .act position action => (kernel.act state scope now draft action).mapError (position, action.subject, ·)
  | .await block .. => return { draft with commit.armed := draft.commit.armed ++ [block] }
  | .branch _ => return draft

/-- `tried` is the live state with the block marked as tried. `firings` gives those after a commit. -/
def commit (live : Live) (tried : State) (block : Block) (body : List Statement)
    (firings : Commit → List Firing) : Live :=
  let statements := reachedInBody (holds kernel.mechanisms kernel.program live.state scope) body
  match statements.foldlM (kernel.perform live.state scope now) { state := tried, commit := { block } } with
  | .error (position, subject, fault) =>
    if kernel.mechanisms.logDiscards then live.write tried (.discarded block position subject fault)
    else { live with state := tried }
  | .ok draft =>
    let consumed := draft.consumed tried
    let told := { draft.commit with consumed := if kernel.mechanisms.logConsumed then consumed else [] }
    let live := live.write { draft.state.without consumed with firings := firings told } (.committed told)
    (draft.settlements.foldl (Live.settleOwn kernel.program block.firing) live).finish block.rule told.terminal

end Kernel

end Whip
