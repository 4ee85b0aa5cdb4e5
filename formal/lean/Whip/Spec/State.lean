import Whip.Spec.Ir

/-! An instance's state: `language/core/src/state.rs`. Every list is in the order of its making. -/

namespace Whip

structure Timeline where
  instanceId : String
  generation : Nat := 0
  version : String
  epoch : Nat := 0

inductive InstanceStatus where
  | running | completed | failed
  deriving DecidableEq

structure Terminal where
  ending : Ending
  name : String
  payload : Value

structure Fact where
  id : Nat
  name : String
  value : Value

inductive Settled where
  | completed | failed | timedOut | cancelled
  deriving DecidableEq

structure Outcome where
  status : Settled
  summary : String
  value : Value

structure Firing where
  id : Nat
  rule : String
  facts : List Fact
  armed : List Nat
  observed : List (Nat × Outcome)

structure Requested where
  id : Nat
  site : Nat
  key : String
  kind : String
  target : Option String
  input : Value
  due : Option Int
  deadline : Option Int

structure Obstacle where
  category : String
  detail : String
  deriving DecidableEq

inductive EffectStatus where
  | queued
  | blocked (obstacle : Obstacle)
  | running
  | settled (outcome : Outcome)

structure Effect where
  request : Requested
  firing : Nat
  rule : String
  status : EffectStatus := .queued
  attempts : Nat := 0
  reported : Bool := false
  notices : List (String × Value) := []

structure State where
  timeline : Timeline
  status : InstanceStatus := .running
  terminal : Option Terminal := none
  input : Value := .null
  lastFact : Nat := 0
  lastFiring : Nat := 0
  facts : List Fact := []
  admitted : List String := []
  /-- A rule's name and a fact for each of its patterns. -/
  fired : List (String × List Nat) := []
  firings : List Firing := []
  effects : List Effect := []

def Ending.status : Ending → InstanceStatus
  | .complete => .completed
  | .fail => .failed

def Settled.name : Settled → String
  | .completed => "completed"
  | .failed => "failed"
  | .timedOut => "timed_out"
  | .cancelled => "cancelled"

def Settled.tag : Settled → String
  | .completed => "Completed"
  | .failed => "Failed"
  | .timedOut => "TimedOut"
  | .cancelled => "Cancelled"

def Predicate.takes : Predicate → Settled → Bool
  | .succeeds, .completed | .fails, .failed | .timesOut, .timedOut | .cancelled, .cancelled => true
  | .completes, _ => true
  | _, _ => false

/-- The name of the fact that a report or a `resolve` leaves. -/
def Request.factName (request : Request) (status : Settled) : String :=
  request.familyPrefix ++ "." ++ if status = .completed then request.familySuccess else status.name

def EffectStatus.name : EffectStatus → String
  | .queued => "queued"
  | .blocked { category, .. } => if category = "provider" then "blocked" else s!"blocked_by_{category}"
  | .running => "running"
  | .settled outcome => outcome.status.name

def Effect.outcome? (effect : Effect) : Option Outcome :=
  if let .settled outcome := effect.status then some outcome else none

def Effect.currentRun (effect : Effect) : Option Nat :=
  if effect.status matches .running then some effect.attempts else none

/-- The statement that requested an effect. -/
def Program.requestOf (program : Program) (effect : Effect) : Option Request := do
  (← program.rule? effect.rule).requests[effect.request.site]?

/-- The effect's agent, if it is a turn. -/
def Program.agentOf (program : Program) (effect : Effect) : Option (String × Agent) := do
  guard (← program.requestOf effect).isTurn
  program.agents.find? (some ·.1 == effect.request.target)

namespace State

variable (state : State)

def fact? (id : Nat) : Option Fact := state.facts.find? (·.id == id)

def isLive (id : Nat) : Bool := state.facts.any (·.id == id)

def factsNamed (name : String) : List Fact := state.facts.filter (·.name == name)

def firing? (id : Nat) : Option Firing := state.firings.find? (·.id == id)

def effect? (id : Nat) : Option Effect := state.effects.find? (·.request.id == id)

/-- The firing's effect from the first of these sites that it has requested. -/
def effectAt (firing : Nat) (sites : List Nat) : Option Effect :=
  sites.findSome? fun site =>
    state.effects.find? fun effect => effect.firing == firing && effect.request.site == site

def pendingAt (firing : Nat) (sites : List Nat) : Option Effect :=
  (state.effectAt firing sites).filter (·.outcome?.isNone)

def unsettledTurns (program : Program) (agent : String) : List Effect :=
  state.effects.filter fun effect =>
    effect.outcome?.isNone && (program.agentOf effect).any (·.1 == agent)

/-- The outcome that an `after` or a notice block reads, once it is ready. -/
def observation (firing : Nat) : Trigger → Option Outcome
  | .outcome sites predicate => do (← state.effectAt firing sites).outcome?.filter (predicate.takes ·.status)
  | .notice sites name => do
    return { status := .completed, summary := name, value := ← (← state.effectAt firing sites).notices.lookup name }
  | _ => none

/-- What a block adds to its firing's observations. -/
def seen (firing block : Nat) (trigger : Trigger) : List (Nat × Outcome) :=
  (state.observation firing trigger).toList.map (block, ·)

def withEffect (id : Nat) (change : Effect → Effect) : State :=
  { state with effects := state.effects.map fun each =>
      if each.request.id = id then change each else each }

def withFiring (id : Nat) (change : Firing → Firing) : State :=
  { state with firings := state.firings.map fun each => if each.id = id then change each else each }

/-- Removes facts, and forgets the fired tuples that hold one of them. -/
def without (gone : List Nat) : State :=
  { state with
    facts := state.facts.filter (!gone.contains ·.id)
    fired := state.fired.filter (!·.2.any gone.contains) }

end State

end Whip
