import Whip.Flow.Spec.Label
import Whip.Flow.Spec.Syntax

/-! The graph of what may influence what. A statement depends on its control and its payload, and on nothing else. -/

namespace Whip.Flow

inductive Node where
  | source (handle : Handle)
  | sink (handle : Handle)
  /-- Which facts of that name are live, and all that the rules have put in them. -/
  | present (name : Name)
  /-- What those facts hold that came from outside. -/
  | content (name : Name)
  | privateCounter (id : Nat)
  /-- That node, as it decides whether a model call is answered. No model's output comes this way. -/
  | waited (node : Node)
  deriving DecidableEq

abbrev Edge := Node × Node

def into (origins : List Node) (target : Node) : List Edge := origins.map (·, target)

/-- What each variable depends on. -/
abbrev Bindings := Nat → List Node

structure Context where
  /-- What decides that a statement here is committed. -/
  control : List Node
  bindings : Bindings

def Resource.origin : Resource → Node
  | .store id => .source (.store id)
  | .sharedCounter id => .source (.counter id)
  | .privateCounter id => .privateCounter id

def Resource.target : Resource → Node
  | .store id => .sink (.store id)
  | .sharedCounter id => .sink (.counter id)
  | .privateCounter id => .privateCounter id

def Expr.canFault : Expr → Bool
  | .constant _ | .bound _ | .count _ _ => false
  | .not operand => operand.canFault
  | .binary operator left right => operator = .add || left.canFault || right.canFault

/-- An `after` block is a commit of its own. -/
def Stmt.canFault : Stmt → Bool
  | .skip | .consume _ _ => false
  | .both first second | .branch _ first second => first.canFault || second.canFault
  | .record _ value | .request _ value _ _ _ => value.canFault

variable (m : Mechanisms)

def Name.row (name : Name) : List Node := given m.rowsAreSources [.content name]

def Expr.reads (bindings : Bindings) : Expr → List Node
  | .constant _ => []
  | .bound index => bindings index
  | .not operand => operand.reads bindings
  | .binary _ left right => left.reads bindings ++ right.reads bindings
  | .count name filter =>
    given m.queriesAreSources [.present name, .content name] ++ filter.reads (push (name.row m) bindings)

/-- What decides that a block is discarded. -/
def Stmt.risks (bindings : Bindings) : Stmt → List Node
  | .skip | .consume _ _ => []
  | .both first second => first.risks bindings ++ second.risks bindings
  | .record _ value | .request _ value _ _ _ => given (m.faultsDecide && value.canFault) (value.reads m bindings)
  | .branch selector chosen otherwise =>
    given (m.selectedFaultsDecide && (chosen.canFault || otherwise.canFault)) (selector.reads m bindings)
      ++ (chosen.risks bindings ++ otherwise.risks bindings)

def Operation.isSource : Operation → Bool
  | .read => m.readsAreSources
  | .write => m.writesAreSources
  | .spend => m.countersAreSources

def Operation.isSink : Operation → Bool
  | .read => false
  | .write => m.writesAreSinks
  | .spend => m.countersAreSinks

/-- What decides how an effect ends, and with what value or reason, given what its input depends on. -/
def Effect.ending (input : List Node) : Effect → List Node
  | .use operation resource => given (operation.isSource m) [resource.origin] ++ given m.inputsShape input
  | .ask provider => given m.outputsAreSources [.source (.provider provider)] ++ given m.inputsShape input

/-- What decides that it succeeds. A provider can always withhold its answer, so that is a matter of time. -/
def Effect.success (input : List Node) : Effect → List Node
  | .ask _ => given m.promptsDecide (input.map .waited)
  | effect => effect.ending m input

/-- Beside a block for its answer, a model call's ending without one is more than a wait. -/
def Effect.completion (input : List Node) : Effect → Stmt → List Node
  | .use _ _, _ | _, .skip => []
  | effect, _ => effect.ending m input

def Effect.edges (behind : List Node) : Effect → List Edge
  | .use operation resource => given (operation.isSink m) (into behind resource.target)
  | .ask provider => given m.promptsAreSinks (into behind (.sink (.provider provider)))

/-- The context of a commit, where `deciding` adds to what decides it. -/
def Context.commit (context : Context) (deciding : List Node) (bindings : Bindings) (block : Stmt) : Context :=
  { control := block.risks m bindings ++ (deciding ++ context.control), bindings }

def Context.inside (context : Context) : Stmt → Part → Context
  | .branch selector _ _, _ =>
    { context with control := given m.selectorsDecide (selector.reads m context.bindings) ++ context.control }
  | .request effect input succeeded failed completed, part =>
    let input := input.reads m context.bindings
    let ended := push (effect.ending m input) context.bindings
    match part with
    | .first => context.commit m (given m.successDecides (effect.success m input)) ended succeeded
    | .second => context.commit m (given m.failureDecides (effect.ending m input)) ended failed
    | .third => context.commit m (effect.completion m input succeeded) context.bindings completed
    | .input => { context with bindings := push input context.bindings }
  | _, _ => context

def Context.behind (context : Context) (payload : Expr) : List Node :=
  context.control ++ given m.payloadsFlow (payload.reads m context.bindings)

def Stmt.edges (context : Context) (stmt : Stmt) : List Edge :=
  match stmt with
  | .skip => []
  | .both first second => first.edges context ++ second.edges context
  | .record cls value =>
    given m.contentDecides [(.content (.cls cls), .present (.cls cls))]
      ++ given m.recordsInReach (into (context.behind m value) (.present (.cls cls)))
      ++ given m.recordsAreSinks (into (context.behind m value) (.sink (.fact cls)))
  | .consume name _ => given m.doneInReach (into context.control (.present name))
  | .branch selector chosen otherwise =>
    let inner := context.inside m (.branch selector chosen otherwise)
    chosen.edges (inner .first) ++ otherwise.edges (inner .second)
  | .request effect input succeeded failed completed =>
    let inner := context.inside m (.request effect input succeeded failed completed)
    let ending := effect.ending m (input.reads m context.bindings)
    effect.edges m (context.behind m input)
      ++ given m.outcomesInReach (into (context.control ++ ending) (.present (.outcome effect.kind)))
      ++ (succeeded.edges (inner .first) ++ failed.edges (inner .second) ++ completed.edges (inner .third))

def rows : List Name → Bindings
  | [] => fun _ => []
  | name :: patterns => push (name.row m) (rows patterns)

def Rule.context (rule : Rule) : Context :=
  let bindings := rows m rule.patterns
  let matching : Context := { control := given m.patternsDecide (rule.patterns.map .present), bindings }
  matching.commit m (given m.guardsDecide (rule.guard.reads m bindings)) bindings rule.body

def Rule.edges (rule : Rule) : List Edge := rule.body.edges m (rule.context m)

def Policy.classes (policy : Policy) : List Nat :=
  policy.grants.filterMap fun grant => if let .fact cls := grant.handle then some cls else none

/-- What a class holds that no rule put there. That a sole input exists tells nothing. -/
def classEdges (policy : Policy) (program : Program) (cls : Nat) : List Edge :=
  given (if cls ∈ policy.classes then m.labelsInReach else m.inputsInReach) [(.source (.fact cls), .content (.cls cls))]
    ++ given (m.contentDecides && program.inputs.count cls ≠ 1) [(.content (.cls cls), .present (.cls cls))]

def graph (policy : Policy) (program : Program) : List Edge :=
  (program.inputs ++ policy.classes).flatMap (classEdges m policy program) ++ program.rules.flatMap (·.edges m)

end Whip.Flow
