import Whip.Flow.Spec.Label
import Whip.Flow.Spec.Syntax

/-! The checker. It draws a graph of what may influence what, and judges each path into a sink. -/

namespace Whip.Flow

inductive Node where
  | source (handle : Handle)
  | sink (handle : Handle)
  | rule (position : Nat)
  | name (name : Name)
  /-- The disappearance of a fact. The checker does not follow it; a premise speaks of it. -/
  | gone (name : Name)
  deriving DecidableEq

abbrev Edge := Node × Node

/-- The providers whose outputs shape the enclosing selectors, and each variable. -/
structure Context where
  selectors : List Nat := []
  bindings : Nat → List Nat := fun _ => []

variable (m : Mechanisms)

def Expr.queries : Expr → List Name
  | .constant _ | .bound _ => []
  | .not operand => operand.queries
  | .binary _ left right => left.queries ++ right.queries
  | .count name filter => name :: filter.queries

def Expr.shapers (bindings : Nat → List Nat) : Expr → List Nat
  | .constant _ => []
  | .bound index => bindings index
  | .not operand => operand.shapers bindings
  | .binary _ left right => left.shapers bindings ++ right.shapers bindings
  | .count _ filter => filter.shapers (push [] bindings)

/-- What shapes the result, given what shapes the input. -/
def Effect.shapers (input : List Nat) : Effect → List Nat
  | .ask provider => provider :: given m.inputsShape input
  | _ => given m.inputsShape input

def Context.inside (context : Context) : Stmt → Part → Context
  | .branch selector _ _, _ =>
    { context with selectors := given m.selectorsShape (selector.shapers context.bindings) ++ context.selectors }
  | .request effect input _ _, .first =>
    { context with bindings := push (effect.shapers m (input.shapers context.bindings)) context.bindings }
  | .request _ input _ _, .input =>
    { context with bindings := push (input.shapers context.bindings) context.bindings }
  | _, _ => context

/-- All of a rule's sources flow into each of its targets, but an output only into those that it shapes. -/
def into (rule : Nat) (context : Context) (payload : List Nat) (target : Node) : List Edge :=
  (.rule rule, target) ::
    (context.selectors ++ given m.payloadsShape payload).map fun provider => (.source (.provider provider), target)

def reading (rule : Nat) (names : List Name) : List Edge := names.map fun name => (.name name, .rule rule)

def Effect.edges (rule : Nat) (context : Context) (input : List Nat) : Effect → List Edge
  | .read store => given m.readsAreSources [(.source (.store store), .rule rule)]
  | .write store => given m.writesAreSinks (into m rule context input (.sink (.store store)))
  | .ask provider => given m.promptsAreSinks (into m rule context input (.sink (.provider provider)))

def Stmt.edges (rule : Nat) (context : Context) (stmt : Stmt) : List Edge :=
  let queried (expr : Expr) := given m.queriesAreSources (reading rule expr.queries)
  match stmt with
  | .skip => []
  | .both first second => first.edges rule context ++ second.edges rule context
  | .record cls value =>
    queried value
      ++ given m.recordsInReach (into m rule context (value.shapers context.bindings) (.name (.cls cls)))
      ++ given m.recordsAreSinks (into m rule context (value.shapers context.bindings) (.sink (.fact cls)))
  | .consume name _ => into m rule context [] (.gone name)
  | .branch selector chosen otherwise =>
    let inner := context.inside m (.branch selector chosen otherwise)
    queried selector ++ (chosen.edges rule (inner .first) ++ otherwise.edges rule (inner .second))
  | .request effect input succeeded failed =>
    let inner := context.inside m (.request effect input succeeded failed)
    let shapers := input.shapers context.bindings
    queried input ++ effect.edges m rule context shapers
      ++ given m.outcomesInReach (into m rule context (effect.shapers m shapers) (.name (.outcome effect.kind)))
      ++ (succeeded.edges rule (inner .first) ++ failed.edges rule (inner .second))

def Rule.edges (position : Nat) (rule : Rule) : List Edge :=
  given m.patternsAreSources (reading position rule.patterns)
    ++ given m.guardsAreSources (reading position rule.guard.queries)
    ++ rule.body.edges m position {}

def Policy.edges (policy : Policy) : List Edge :=
  policy.grants.filterMap fun grant =>
    if let .fact cls := grant.handle then some (.source (.fact cls), .name (.cls cls)) else none

def graph (policy : Policy) (program : Program) : List Edge :=
  given m.labelsInReach policy.edges ++ program.zipIdx.flatMap fun (rule, position) => rule.edges m position

/-- With the closure of the graph: the sources of a rule, or the reach of a class. -/
def sources (paths : List Edge) (node : Node) : List Handle :=
  (before paths node).filterMap fun | .source handle => some handle | _ => none

def Policy.permits (policy : Policy) (axis : Axis) (source sink : Handle) : Bool :=
  let isChecked := match axis with | .confidentiality => m.checksReaders | .integrity => m.checksVouchers
  let delegations := if m.ownAxis then policy.delegations else policy.delegations.map ({ · with axis := none })
  !isChecked || { policy with delegations }.flowsOn m (policy.sourceLabel source) (policy.sinkLabel sink) axis

structure Denial where
  axis : Axis
  rule : Nat
  source : Handle
  sink : Handle
  deriving DecidableEq

def denials (policy : Policy) (program : Program) : List Denial :=
  let paths := closure (graph m policy program)
  program.zipIdx.flatMap fun (rule, position) => (rule.edges m position).flatMap fun
    | (origin, .sink sink) => (sources paths origin).flatMap fun source =>
      ([.confidentiality, .integrity].filter (!policy.permits m · source sink)).map (⟨·, position, source, sink⟩)
    | _ => []

/-- The checker has no denial on that axis. -/
def accepts (policy : Policy) (program : Program) (axis : Axis) : Bool :=
  (denials m policy program).all (·.axis ≠ axis)

end Whip.Flow
