import Whip.Flow.Spec.Label
import Whip.Flow.Spec.Syntax

/-! How the calculus runs. Labels play no part. The names in backticks are those of docs/implementer/semantics.md. -/

namespace Whip.Flow

/-- All that a run takes from outside, apart from its schedule. -/
structure World where
  stores : Nat → List Nat
  /-- The initial facts of each class. -/
  facts : Nat → List Nat
  /-- What a provider answers to a prompt, and whether it fails on it. -/
  answer : Nat → Nat → Nat
  fails : Nat → Nat → Bool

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
  stores : Nat → List Nat
  fired : Firing → Bool
  /-- The bindings of each ready block. At a request's input, those of its pending effect, after that input. -/
  frames : Firing → Site → Option Env
  /-- Each value that was written to a store, recorded in a class or sent to a provider, oldest first. -/
  trace : List (Handle × Nat)

def Operator.apply : Operator → Nat → Nat → Nat
  | .add, left, right => left + right
  | .equal, left, right => (left == right).toNat
  | .less, left, right => (left.blt right).toNat
  | .both, left, right => (left != 0 && right != 0).toNat

def Expr.eval (facts : Facts) (env : Env) : Expr → Nat
  | .constant value => value
  | .bound index => env index
  | .not operand => (operand.eval facts env == 0).toNat
  | .binary operator left right => operator.apply (left.eval facts env) (right.eval facts env)
  | .count name filter => (facts name).countP (·.any fun row => filter.eval facts (push row env) != 0)

namespace State

def emit (state : State) (sink : Handle) (value : Nat) : State :=
  { state with trace := state.trace ++ [(sink, value)] }

def change (state : State) (name : Name) (edit : List (Option Nat) → List (Option Nat)) : State :=
  { state with facts := fun it => if it = name then edit (state.facts it) else state.facts it }

def append (state : State) (store value : Nat) : State :=
  { state with stores := fun it => if it = store then state.stores it ++ [value] else state.stores it }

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

/-- Commits a block in one move. Its expressions see the facts as they were before it. -/
def commit (facts : Facts) (firing : Firing) (env : Env) (site : Site) (state : State) : Stmt → State
  | .skip => state
  | .both first second =>
    commit facts firing env (.second :: site) (commit facts firing env (.first :: site) state first) second
  | .record cls value =>
    (state.change (.cls cls) (withContent (value.eval facts env))).emit (.fact cls) (value.eval facts env)
  | .consume name pattern => state.change name (without firing.tuple[pattern]?)
  | .branch selector chosen otherwise =>
    if selector.eval facts env ≠ 0 then commit facts firing env (.first :: site) state chosen
    else commit facts firing env (.second :: site) state otherwise
  | .request _ input _ _ => state.setFrame firing (.input :: site) (push (input.eval facts env) env)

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
    if state.fired firing = false ∧ rule.guard.eval state.facts env ≠ 0 then
      commit state.facts firing env [] (state.markFired firing) rule.body
    else state

/-- `continue`. -/
def resume (rule : Rule) (firing : Firing) (site : Site) (state : State) : State :=
  match rule.body.at site, state.frames firing site with
  | some block, some env => commit state.facts firing env site (state.setFrame firing site none) block
  | _, _ => state

def Effect.act (input : Nat) (state : State) : Effect → State
  | .read _ => state
  | .write store => (state.append store input).emit (.store store) input
  | .ask provider => state.emit (.provider provider) input

/-- `none` is a failure. -/
def Effect.result (world : World) (stores : Nat → List Nat) (input : Nat) : Effect → Option Nat
  | .read store => if stores store = [] then none else (stores store).getD input 0
  | .write _ => input
  | .ask provider => if world.fails provider input then none else world.answer provider input

/-- `settle`: ends the effect, and readies the block for its outcome. A success leaves an outcome fact. -/
def settle (effect : Effect) (firing : Firing) (site : Site) (frame : Env) (state : State) : Option Nat → State
  | some value =>
    ((state.setFrame firing (.input :: site) none).change (.outcome effect.kind) (· ++ [some value])).setFrame
      firing (.first :: site) (push value fun index => frame (index + 1))
  | none =>
    (state.setFrame firing (.input :: site) none).setFrame
      firing (.second :: site) (some fun index => frame (index + 1))

/-- Runs a pending effect. One that is lost fails, and does nothing. -/
def perform (world : World) (rule : Rule) (firing : Firing) (site : Site) (isLost : Bool) (state : State) : State :=
  match rule.body.at site with
  | some (.request effect _ _ _) =>
    match state.frames firing (.input :: site) with
    | none => state
    | some frame =>
      if isLost then settle effect firing site frame state none
      else settle effect firing site frame (effect.act (frame 0) state) (effect.result world state.stores (frame 0))
  | _ => state

inductive Action where
  | fire | perform (site : Site) (isLost : Bool := false) | resume (site : Site)
  deriving DecidableEq

/-- The moves to try, in any order. One that is not ready does nothing. -/
abbrev Schedule := List (Firing × Action)

def step (program : Program) (world : World) (state : State) (move : Firing × Action) : State :=
  match program[move.1.rule]?, move.2 with
  | none, _ => state
  | some rule, .fire => fire rule move.1 state
  | some rule, .perform site isLost => perform world rule move.1 site isLost state
  | some rule, .resume site => resume rule move.1 site state

def World.start (world : World) : State where
  facts | .cls id => (world.facts id).map some | .outcome _ => []
  stores := world.stores
  fired _ := false
  frames _ _ := none
  trace := []

def run (program : Program) (world : World) (schedule : Schedule) : State :=
  schedule.foldl (step program world) world.start

end Whip.Flow
