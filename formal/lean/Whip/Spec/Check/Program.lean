import Whip.Spec.Check.Risks
import Whip.Spec.Effects

/-! The checker of whole programs: whether it accepts one, and the places that it lists. -/

namespace Whip

/-- A statement, and what is known where it stands. -/
structure Place where
  context : Context
  statement : Statement

variable (m : Mechanisms) (cert : Certificate) (rule : Rule)

/-- What lasts of the context of a site's request, if that is among these places. -/
def knownAt (places : List Place) (site : Nat) : Context :=
  (places.find? (·.statement.request?.any (·.site == site))).elim {} (·.context.lasting m)

/-- What was known wherever the effect from one of these sites was requested. -/
def knownAtAll (places : List Place) : List Nat → Context
  | [] => {}
  | site :: others =>
    let first := knownAt m places site
    let others := if m.everySite then others.map (knownAt m places) else []
    { atoms := first.atoms.filter fun atom => others.all (·.knows atom)
      readable := first.readable.filter fun block => others.all (·.readable.contains block) }

/-- `scope-await` and `earlier-block`: the context of the body of an await. -/
def Context.enter (context : Context) (earlier : List Place) (block : Nat) (trigger : Trigger) : Context :=
  let kept := context.lasting m
  match trigger.awaited with
  | none => { atoms := kept.atoms, readable := kept.readable }
  | some sites =>
    let inherited := knownAtAll m earlier sites
    { atoms := kept.atoms ++ inherited.atoms.filter (!kept.knows ·)
      readable := block :: kept.readable ++ inherited.readable.filter (!kept.readable.contains ·) }

mutual
/-- The places of a statement and of those inside it, in source order, given the places before it. -/
def Statement.places (earlier : List Place) (context : Context) (statement : Statement) : List Place :=
  ⟨context, statement⟩ :: match statement with
    | .act .. => []
    | .await block trigger body => placesInBody earlier (context.enter m earlier block trigger) body
    | .branch arms => placesInArms earlier context arms
def placesInBody (earlier : List Place) (context : Context) : List Statement → List Place
  | [] => []
  | first :: rest =>
    let own := first.places earlier context
    own ++ placesInBody (own ++ earlier) context rest
def placesInArms (earlier : List Place) (context : Context) : List (Expr × List Statement) → List Place
  | [] => []
  | (guard, body) :: rest =>
    let own := placesInBody earlier (context.assume (guard.when m)) body
    own ++ placesInArms (own ++ earlier) (context.assume (guard.whenNot m)) rest
end

def Rule.places : List Place := placesInBody m [] { atoms := whenAll m rule.guards } rule.body

def failureNames : List String := ["summary", "effect_id", "run_id", "reason", "kind"]

/-- The alias of a failure whose details are of this member. -/
def Member.asFailure (details : Member) : Member :=
  let overlaid (name : String) : Members :=
    let own := details.field cert name
    let under := if failureNames.contains name then Member.string else .null
    if own.kinds.contains .null then under :: own.present else own
  let names? := if details.kinds.contains .object then details.names? cert else some []
  names?.elim .json fun names => .object ((failureNames ++ names).map fun name => (name, overlaid name)) false

/-- Whether an outcome fact of this name will be taken for what it is. -/
def Program.expects (program : Program) (isTurn : Bool) (name : String) : Bool :=
  !m.outcomeFactsApart || (program.classes.lookup name).isNone && isTurnFact name == isTurn

def Request.leavesExpectedFacts (request : Request) : Bool :=
  request.internal ||
    Settled.all.all (fun status => cert.program.expects m request.isTurn (request.factName status)) &&
    [Settled.timedOut, .cancelled].all (cert.program.expects m false ·.factName)

def Place.isAccepted (place : Place) : Bool :=
  place.statement.expressions.all (!m.outcomesInScope || ·.readsWithin place.context.readable) &&
  match place.statement with
  | .act _ (.request request) => request.leavesExpectedFacts m cert
  | .act _ (.resolve site fails value) =>
    let type := typeOf m cert rule place.context value
    rule.requests[site]?.any (·.internal) && (!m.resolvesFit ||
      if fails then fits m cert (type.map (·.asFailure cert)) (aliasType cert rule site .failed)
      else fits m cert type (aliasType cert rule site .completed))
  | _ => true

def Rule.isAccepted : Bool :=
  rule.requests.map (·.site) == List.range rule.requests.length &&
    (0 :: rule.awaits.map (·.1)).Nodup &&
    rule.guards.all (·.readsWithin []) &&
    (rule.places m).all (·.isAccepted m cert rule)

def Program.isWellFormed (program : Program) : Bool :=
  let areDistinct (fields : List Field) : Bool := (fields.map (·.name)).Nodup
  areDistinct program.inputs && program.inputs.all (·.condition.isNone) &&
    program.classes.all (areDistinct ·.2) && program.enums.all fun (_, variants) =>
      (variants.map (·.name)).Nodup &&
        variants.all fun variant => variant.fields.all (areDistinct <| variant.tag :: ·)

def Certificate.isAccepted : Bool :=
  cert.program.isWellFormed && cert.program.assertions.all (·.readsWithin []) &&
    cert.program.rules.all (·.isAccepted m cert)

/-- An action that may discard its commit: its rule, its position, and why. -/
structure Warning where
  rule : String
  position : Nat
  risk : Risk
  deriving DecidableEq

def Place.warnings (place : Place) : List Warning :=
  match place.statement with
  | .act position action => (action.risks m cert rule place.context).map (⟨rule.name, position, ·⟩)
  | _ => []

def Certificate.warnings : List Warning :=
  cert.program.rules.flatMap fun rule => (rule.places m).flatMap (·.warnings m cert rule)

end Whip
