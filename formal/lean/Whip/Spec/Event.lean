import Whip.Spec.State

/-! Events, commands and refusals: `language/core/src/event.rs` and `language/core/src/command.rs`. -/

namespace Whip

inductive Origin where
  | input (name : String)
  | admitted (key : String)
  | outcome (effect : Nat)

/-- One block of one firing. The body is block 0. -/
structure Block where
  firing : Nat
  rule : String
  facts : List Nat
  id : Nat

structure Commit where
  block : Block
  recorded : List Fact := []
  consumed : List Nat := []
  requested : List Requested := []
  armed : List Nat := []
  terminal : Option Terminal := none

structure Unhandled where
  effect : Nat
  rule : String
  binding : String
  status : Settled

inductive Event where
  | created (instanceId version : String)
  | started (input : Value)
  | derived (fact : Fact) (origin : Origin)
  | committed (commit : Commit)
  | discarded (block : Block) (statement : Nat) (subject : String) (fault : Fault)
  | runStarted (effect attempt : Nat) (provider worker : String)
  | blocked (effect : Nat) (obstacle : Obstacle)
  | noticed (effect : Nat) (name : String) (value : Value)
  | settled (effect : Nat) (attempt : Option Nat) (outcome : Outcome)
  | ended (rule : String) (terminal : Terminal)
  | autoFailed (failure : Unhandled)
  | failureReported (failure : Unhandled)
  | assertionFailed (assertion : Nat)

inductive Command where
  | start (instanceId version : String) (input : Value)
  | step (now : Int) (limit : Nat)
  | claim (effect : Nat) (now : Int) (provider worker : String)
  | block (effect : Nat) (obstacle : Obstacle)
  | settle (effect attempt : Nat) (report : Outcome)
  | notify (effect : Nat) (name : String) (value : Value)
  | tick (now : Int)
  | admit (className : String) (value : Value) (key : String)
  | assert

inductive Refusal where
  | notStarted | alreadyStarted | finished | invalidValue | unknownEffect
  | notWaiting | notDue | atCapacity | staleRun

end Whip
