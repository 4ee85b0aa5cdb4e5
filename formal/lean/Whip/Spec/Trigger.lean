import Whip.Spec.Eval

/-! When an armed block is ready: `reference/src/trigger.rs`. -/

namespace Whip

variable (m : Mechanisms) (program : Program) (rule : Rule) (state : State) (firing : Firing)

def Statement.requests (site : Nat) (statement : Statement) : Bool := statement.request?.any (·.site == site)

def Statement.arms (block : Nat) (statement : Statement) : Bool := statement.await?.any (·.1 == block)

def Statement.bodies : Statement → List (List Statement)
  | .act .. => []
  | .await _ _ body => [body]
  | .branch arms => arms.map (·.2)

/-- Whether the block is armed no later than the site is requested. -/
def Rule.covers (block site : Nat) : Bool :=
  (rule.body :: (flattenBody rule.body).flatMap (·.bodies)).any fun body =>
    body.any (·.arms block) && (flattenBody body).any (·.requests site)

/-- `stranded`: the statements that stand directly in the blocks that can still run. -/
def Rule.ahead : List Statement :=
  rule.awaits.foldl (init := []) fun ahead (block, trigger, body) =>
    let isComing (sites : List Nat) :=
      (state.pendingAt firing.id sites).isSome || sites.any fun site => ahead.any (·.requests site)
    let canCome := match trigger with
      | .outcome sites _ | .notice sites _ => (state.observation firing.id trigger).isSome || isComing sites
      | .broken site _ => isComing [site]
      | .quiet .. => true
      | .unhandledFailure => false
    if (firing.armed.contains block || ahead.any (·.arms block)) && canCome then ahead ++ directInBody body
    else ahead

/-- How the effect ended badly, if no `after` has taken that outcome and none still can. -/
def Rule.unmatched (effect : Effect) : Option Settled := do
  let { status, .. } ← effect.outcome?
  let site := effect.request.site
  let takes : Trigger → Bool
    | .outcome sites predicate => sites.contains site && predicate.takes status
    | _ => false
  let isAtHand (block : Nat) :=
    firing.armed.contains block || (firing.observed.lookup block).isSome || rule.covers block site ||
      (rule.ahead state firing).any (·.arms block)
  guard (status != .completed && !rule.awaits.any fun (block, trigger, _) => takes trigger && isAtHand block)
  return status

/-- The binding of an effect that has failed or timed out, unmatched, and which of the two it did. -/
def Rule.unanswered (effect : Effect) : Option (String × Settled) := do
  let status ← (rule.unmatched state firing effect).filter (· != .cancelled)
  return (← (← rule.requests[effect.request.site]?).binding, status)

def State.effectsOf (id : Nat) : List Effect := state.effects.filter (·.firing == id)

/-- `quiet`: nothing more is to come from these sites and blocks. -/
def Rule.isQuiet (sites blocks : List Nat) : Bool :=
  let isBusy (effect : Effect) :=
    sites.contains effect.request.site && (effect.outcome?.isNone || (rule.unanswered state firing effect).isSome)
  let isExpected (trigger : Trigger) :=
    (state.observation firing.id trigger).isSome || (trigger.awaited.bind (state.pendingAt firing.id)).isSome
  !(state.effectsOf firing.id).any isBusy && !rule.awaits.any fun (block, trigger, _) =>
    blocks.contains block && firing.armed.contains block && isExpected trigger

/-- `continue`, `notice`, `on-failure`, `quiet` and `lapse`. -/
def Trigger.isReady : Trigger → Bool
  | trigger@(.outcome ..) | trigger@(.notice ..) => (state.observation firing.id trigger).isSome
  | .unhandledFailure => (state.effectsOf firing.id).any fun effect => (rule.unmatched state firing effect).isSome
  | .quiet sites blocks => rule.isQuiet state firing sites blocks
  | .broken site condition =>
    (state.pendingAt firing.id [site]).isSome && !holds m program state firing.scope condition

def Trigger.isUrgent (trigger : Trigger) : Bool := trigger matches .notice .. | .quiet .. | .broken ..

end Whip
