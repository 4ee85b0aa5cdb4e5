import Whip.Spec.Check.Program

/-! Finds an operand or a field that no value of its type can make right, even in a guard.

The compiler should refuse such a program, and not just warn. No theorem rests on this file. -/

namespace Whip

/-- An absent value is only a risk, so it is left out. -/
def Members.canBe (type : Members) (works : Kind → Bool) : Bool := type.present.isEmpty || type.present.kinds.any works

/-- Source takes a variant with fields for a string, as it does the other variants. -/
def Member.sourceKinds (member : Member) : List Kind :=
  if member matches .class (.variant ..) then [.string, .object] else member.kinds

variable (cert : Certificate) (rule : Rule) (context : Context)

def canFit (value : Expr) (wanted : Ty) : Bool :=
  let (given, wanted) := (typeOf {} cert rule context value, wanted.expand cert.program)
  match value with
  | .constant .null | .constant (.string _) => fits {} cert given wanted
  | _ =>
    given.present.isEmpty ||
      given.present.any fun member => member.sourceKinds.any (wanted.flatMap (·.sourceKinds)).contains

partial def Expr.canWork (context : Context) (expr : Expr) : Bool :=
  let type := typeOf {} cert rule context
  let can (kinds : List Kind) (operand : Expr) := (type operand).canBe kinds.contains && operand.canWork context
  let pair (works : Kind → Kind → Bool) (left right : Expr) :=
    (type left).canBe ((type right).canBe <| works ·) && left.canWork context && right.canWork context
  let inside (source : Source) := { context with rows := context.rows ++ [[cert.program.rowType source]] }
  match expr with
  | .constant _ | .fact _ | .row _ | .input _ | .outcome _ | .effect _ => true
  | .field inner _ | .fit inner _ => inner.canWork context
  | .index map key => can [.object] map && can [.string, .object] key
  | .array items | .template items => items.all (·.canWork context)
  | .object fields => fields.all (·.2.canWork context)
  | .not operand => can [.bool] operand
  | .and operands | .or operands => operands.all (can [.bool])
  | .arithmetic op left right => pair (op.takes {}) left right
  | .compare op left right => pair op.takes left right
  | .within item collection => item.canWork context && can [.array, .object] collection
  | .length operand => can [.array, .object, .string] operand
  | .round _ operand => can [.int, .float] operand
  | .available agent => can [.string] agent
  | .count source filter => (Expr.not filter).canWork (inside source)
  | .aggregate fold source filter value =>
    let each :=
      if let .sum zero := fold then Expr.arithmetic .add (.constant zero) value else .compare .less value value
    (Expr.not filter).canWork (inside source) && each.canWork (inside source)

def Statement.canWork (statement : Statement) : Bool :=
  statement.expressions.all (·.canWork cert rule context) && match statement with
    | .act _ (.record name fields) =>
      ((cert.program.classes.lookup name).getD []).all fun field =>
        canFit cert rule context ((fields.lookup field.name).getD (.constant .null)) <|
          if field.condition.isSome then .union [field.type, .null] else field.type
    | .act _ (.terminal ending name payload) => canFit cert rule context payload (cert.program.contract ending name)
    | .branch arms => arms.all fun (guard, _) => (Expr.not guard).canWork cert rule context
    | _ => true

/-- The rules that hold such a place. Nothing is narrowed, since source is not. -/
def Certificate.hopeless : List String :=
  cert.program.rules.filterMap fun rule =>
    let guardsCanWork := (Expr.and rule.guards).canWork cert rule {}
    let placeCanWork (place : Place) := place.statement.canWork cert rule { readable := place.context.readable }
    if guardsCanWork && (rule.places {}).all placeCanWork then none else some rule.name

end Whip
