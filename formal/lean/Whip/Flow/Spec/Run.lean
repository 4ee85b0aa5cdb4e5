import Whip.Flow.Spec.Label
import Whip.Flow.Spec.Syntax

/-! How the calculus runs. Labels play no part. The names in backticks are those of docs/implementer/semantics.md. -/

namespace Whip.Flow

inductive Outcome where
  | succeeded (value : Nat) | failed (reason : Nat) | timedOut
  deriving DecidableEq

def Outcome.value? : Outcome → Option Nat
  | .succeeded value => value
  | _ => none

def Outcome.reason? : Outcome → Option Nat
  | .failed reason => reason
  | _ => none

/-- All that a run takes from outside, apart from its schedule. -/
structure World where
  /-- A store's files, the amounts spent from a shared counter, or the inputs of a class. -/
  contents : Handle → List Nat
  /-- How a provider ends a call with that prompt. -/
  reply : Nat → Nat → Outcome

abbrev Env := Nat → Nat

/-- The facts of each name by ordinal, with `none` for one that is gone. -/
abbrev Facts := Name → List (Option Nat)

/-- A rule's position, and the ordinal of a fact for each of its patterns. -/
structure Firing where
  rule : Nat
  tuple : List Nat
  deriving DecidableEq

structure State where
  facts : Facts
  contents : Resource → List Nat
  fired : Firing → Bool
  /-- The bindings of each ready block. At a request's input, those of its pending effect, after that input. -/
  frames : Firing → Site → Option Env
  /-- Each value that was sent to a store, a shared counter or a provider, or recorded in a class, oldest first. -/
  trace : List (Handle × Nat)

def largest : Nat := 2 ^ 63 - 1

/-- `none` is a fault. -/
def Operator.apply : Operator → Nat → Nat → Option Nat
  | .add, left, right => if left + right ≤ largest then left + right else none
  | .join, left, right => left + right
  | .equal, left, right => (left == right).toNat
  | .less, left, right => (left.blt right).toNat
  | .both, left, right => (left != 0 && right != 0).toNat

/-- A guard, a selector or a filter that faults does not hold. -/
def holds (value : Option Nat) : Bool := value.any (· != 0)

def Expr.eval (facts : Facts) (env : Env) : Expr → Option Nat
  | .constant value => value
  | .bound index => env index
  | .not operand => (operand.eval facts env).map fun value => (value == 0).toNat
  | .binary operator left right =>
    (left.eval facts env).bind fun left => (right.eval facts env).bind (operator.apply left)
  | .count name filter => (facts name).countP (·.any fun row => holds (filter.eval facts (push row env)))

def Resource.handle? : Resource → Option Handle
  | .store id => some (.store id)
  | .sharedCounter id => some (.counter id)
  | .privateCounter _ => none

namespace State

def emit (state : State) (sink : Handle) (value : Nat) : State :=
  { state with trace := state.trace ++ [(sink, value)] }

def change (state : State) (name : Name) (edit : List (Option Nat) → List (Option Nat)) : State :=
  { state with facts := fun it => if it = name then edit (state.facts it) else state.facts it }

def update (state : State) (resource : Resource) (edit : List Nat → List Nat) : State :=
  { state with contents := fun it => if it = resource then edit (state.contents it) else state.contents it }

def markFired (state : State) (firing : Firing) : State :=
  { state with fired := fun it => it = firing || state.fired it }

def setFrame (state : State) (firing : Firing) (site : Site) (frame : Option Env) : State :=
  { state with frames := fun one other => if one = firing ∧ other = site then frame else state.frames one other }

end State

/-- `record-live`: live content adds nothing. -/
def withContent (value : Nat) (facts : List (Option Nat)) : List (Option Nat) :=
  if some value ∈ facts then facts else facts ++ [some value]

def without (ordinal : Option Nat) (facts : List (Option Nat)) : List (Option Nat) :=
  ordinal.elim facts (facts.set · none)

/-- Whether a statement that the block reaches has a fault. -/
def Stmt.faults (facts : Facts) (env : Env) : Stmt → Bool
  | .skip | .consume _ _ => false
  | .both first second => first.faults facts env || second.faults facts env
  | .record _ value | .request _ value _ _ _ => (value.eval facts env).isNone
  | .branch selector chosen otherwise =>
    if holds (selector.eval facts env) then chosen.faults facts env else otherwise.faults facts env

/-- Applies a block that has no fault. Its expressions see the facts as they were before it. -/
def apply (facts : Facts) (firing : Firing) (env : Env) (site : Site) (state : State) : Stmt → State
  | .skip => state
  | .both first second =>
    apply facts firing env (.second :: site) (apply facts firing env (.first :: site) state first) second
  | .record cls value =>
    let value := (value.eval facts env).getD 0
    (state.change (.cls cls) (withContent value)).emit (.fact cls) value
  | .consume name pattern => state.change name (without firing.tuple[pattern]?)
  | .branch selector chosen otherwise =>
    if holds (selector.eval facts env) then apply facts firing env (.first :: site) state chosen
    else apply facts firing env (.second :: site) state otherwise
  | .request _ input _ _ _ => state.setFrame firing (.input :: site) (push ((input.eval facts env).getD 0) env)

/-- Commits a block in one move, or else `discard`s it. -/
def commit (firing : Firing) (env : Env) (site : Site) (block : Stmt) (state : State) : State :=
  if block.faults state.facts env then state else apply state.facts firing env site state block

/-- The values of a tuple, if it is one live fact for each pattern. -/
def matched (facts : Facts) : List Name → List Nat → Option Env
  | [], [] => some fun _ => 0
  | name :: patterns, ordinal :: tuple =>
    (facts name)[ordinal]?.join.bind fun value => (matched facts patterns tuple).map (push value)
  | _, _ => none

/-- `fire` and `refract`. -/
def fire (rule : Rule) (firing : Firing) (state : State) : State :=
  match matched state.facts rule.patterns firing.tuple with
  | none => state
  | some env =>
    if state.fired firing = false ∧ holds (rule.guard.eval state.facts env) then
      commit firing env [] rule.body (state.markFired firing)
    else state

/-- `continue`. -/
def resume (rule : Rule) (firing : Firing) (site : Site) (state : State) : State :=
  match rule.body.at site, state.frames firing site with
  | some block, some env => commit firing env site block (state.setFrame firing site none)
  | _, _ => state

def cap : Nat := 100

/-- A write is declined if the store has that file already, and gets a number if not. A counter says what remains. -/
def Operation.outcome (input : Nat) (contents : List Nat) : Operation → Outcome
  | .read => contents[input]?.elim (.failed input) .succeeded
  | .write => if input ∈ contents then .failed input else .succeeded contents.length
  | .spend => if contents.sum + input ≤ cap then .succeeded (cap - contents.sum - input) else .failed (cap - contents.sum)

def Operation.leaves (operation : Operation) (input : Nat) (contents : List Nat) : List Nat :=
  if (operation.outcome input contents).value?.isSome then contents ++ [input] else contents

def Effect.outcome (world : World) (state : State) (input : Nat) : Effect → Outcome
  | .use operation resource => operation.outcome input (state.contents resource)
  | .ask provider => world.reply provider input

/-- A sink sees even what it declines. -/
def Effect.act (input : Nat) (state : State) : Effect → State
  | .use operation resource =>
    if operation = .read then state
    else
      let state := state.update resource (operation.leaves input)
      resource.handle?.elim state (state.emit · input)
  | .ask provider => state.emit (.provider provider) input

/-- `settle`: ends the effect, and readies the blocks for its outcome. A success leaves an outcome fact. -/
def settle (effect : Effect) (firing : Firing) (site : Site) (env : Env) (outcome : Outcome) (state : State) : State :=
  state.change (.outcome effect.kind) (· ++ outcome.value?.toList.map some)
    |>.setFrame firing (.input :: site) none
    |>.setFrame firing (.first :: site) (outcome.value?.map (push · env))
    |>.setFrame firing (.second :: site) (outcome.reason?.map (push · env))
    |>.setFrame firing (.third :: site) env

/-- The effect that waits at a site, with its input and then its bindings. -/
def pending (rule : Rule) (firing : Firing) (site : Site) (state : State) : Option (Effect × Env) :=
  match rule.body.at site with
  | some (.request effect _ _ _ _) => (state.frames firing (.input :: site)).map (effect, ·)
  | _ => none

/-- Runs a pending effect. One that is lost fails, and does nothing. -/
def perform (world : World) (rule : Rule) (firing : Firing) (site : Site) (isLost : Bool) (state : State) : State :=
  match pending rule firing site state with
  | none => state
  | some (effect, frame) =>
    let env index := frame (index + 1)
    if isLost then settle effect firing site env (.failed 0) state
    else settle effect firing site env (effect.outcome world state (frame 0)) (effect.act (frame 0) state)

inductive Action where
  | fire | perform (site : Site) (isLost : Bool := false) | resume (site : Site)
  deriving DecidableEq

abbrev Move := Firing × Action

/-- The moves to try, in any order. One that is not ready does nothing. -/
abbrev Schedule := List Move

def step (program : Program) (world : World) (state : State) (move : Move) : State :=
  match program.rules[move.1.rule]?, move.2 with
  | none, _ => state
  | some rule, .fire => fire rule move.1 state
  | some rule, .perform site isLost => perform world rule move.1 site isLost state
  | some rule, .resume site => resume rule move.1 site state

/-- The facts of so many inputs. -/
def admitted (values : List Nat) : Nat → List (Option Nat)
  | 0 => []
  | count + 1 => withContent (values.getD count 0) (admitted values count)

def World.start (world : World) (program : Program) : State where
  facts | .cls id => admitted (world.contents (.fact id)) (program.inputs.count id) | .outcome _ => []
  contents resource := resource.handle?.elim [] world.contents
  fired _ := false
  frames _ _ := none
  trace := []

def run (program : Program) (world : World) (schedule : Schedule) : State :=
  schedule.foldl (step program world) (world.start program)

end Whip.Flow
