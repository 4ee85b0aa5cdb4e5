import Whip.Flow.Spec.Graph

/-! The checker. It judges each path of the graph from a source into a sink. -/

namespace Whip.Flow

/-- With the closure of a graph: the sources that lead to a node. -/
def sources (paths : List Edge) (node : Node) : List Handle :=
  (before paths node).filterMap fun | .source handle => some handle | _ => none

/-- The graph is walked twice: for every source as far as the waits, and for all but models' outputs through them. -/
inductive Walk where
  | toWaits | throughWaits

def Walk.follows : Walk → Handle → Bool
  | .toWaits, _ => true
  | .throughWaits, source => !source.isProvider

def Node.on (walk : Walk) : Node → Node
  | .waited node => match walk with | .toWaits => .waited node | .throughWaits => node.on walk
  | node => node

def Walk.edges (walk : Walk) (edges : List Edge) : List Edge :=
  (edges.map fun edge => (edge.1.on walk, edge.2.on walk)).eraseDups

variable (m : Mechanisms)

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

def Walk.denials (walk : Walk) (policy : Policy) (program : Program) : List Denial :=
  let paths := closure (walk.edges (graph m policy program))
  program.rules.zipIdx.flatMap fun (rule, position) => (walk.edges (rule.edges m)).flatMap fun
    | (origin, .sink sink) => ((sources paths origin).filter walk.follows).flatMap fun source =>
      ([.confidentiality, .integrity].filter (!policy.permits m · source sink)).map (⟨·, position, source, sink⟩)
    | _ => []

def denials (policy : Policy) (program : Program) : List Denial :=
  [Walk.toWaits, .throughWaits].flatMap (·.denials m policy program)

/-- The checker has no denial on that axis. -/
def accepts (policy : Policy) (program : Program) (axis : Axis) : Bool :=
  (denials m policy program).all (·.axis ≠ axis)

end Whip.Flow
