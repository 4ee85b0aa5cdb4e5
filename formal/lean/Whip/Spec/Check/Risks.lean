import Whip.Spec.Check.Typing

/-! The faults of an operand or a type that an expression or an action may have. -/

namespace Whip

inductive Risk where
  | operand | fit
  deriving DecidableEq

/-- The other faults come from a value's size, which no type bounds. -/
def Fault.risk? : Fault → Option Risk
  | .wrongOperand => some .operand
  | .invalidPayload _ => some .fit
  | .divisionByZero | .overflow | .tooLarge => none

def Risk.unless (risk : Risk) (isSure : Bool) : List Risk := if isSure then [] else [risk]

def Members.needs (type : Members) (kinds : List Kind) : List Risk :=
  Risk.operand.unless (type.kinds.all kinds.contains)

def Members.needWith (left right : Members) (works : Kind → Kind → Bool) : List Risk :=
  Risk.operand.unless (left.kinds.all fun kind => right.kinds.all (works kind))

def Kind.ordersWith (left right : Kind) : Bool :=
  left == .null || right == .null || left.family?.isSome && left.family? == right.family?

def CompareOp.takes (op : CompareOp) (left right : Kind) : Bool :=
  op == .equal || op == .notEqual || left.ordersWith right

variable (m : Mechanisms) (cert : Certificate) (rule : Rule)

def ArithmeticOp.takes (op : ArithmeticOp) (left right : Kind) : Bool :=
  (op.result m left right).isSome || !m.presentOperands && (left == .null || right == .null)

def Members.needsAgent (type : Members) : List Risk :=
  Risk.operand.unless <| type.all fun member =>
    if let .literal name := member then (cert.program.agents.lookup name).isSome else false

def Fold.risks (values : Members) (fold : Fold) : List Risk :=
  Members.needWith (fold.terms values) values.present <|
    if fold matches .sum _ then ArithmeticOp.add.takes m else Kind.ordersWith

mutual
def risksOf (context : Context) : Expr → List Risk
  | .constant _ | .input _ | .outcome _ | .effect _ | .count .. => []
  | .fact pattern => Risk.operand.unless (pattern < rule.patterns.length)
  | .row level => Risk.operand.unless (level < context.rows.length)
  | .field owner _ => risksOf context owner
  | .index map key =>
    risksOf context map ++ (risksOf context key ++
      ((typeOf m cert rule context map).needs [.null, .object] ++
        (typeOf m cert rule context key).needs [.null, .string]))
  | .array items | .template items => risksOfItems context items
  | .object fields => risksOfFields context fields
  | .not operand => risksOf context operand ++ (typeOf m cert rule context operand).needs [.bool]
  | .and operands => risksUntil context false operands
  | .or operands => risksUntil context true operands
  | .arithmetic op left right =>
    risksOf context left ++ (risksOf context right ++
      (typeOf m cert rule context left).needWith (typeOf m cert rule context right) (op.takes m))
  | .compare op left right =>
    risksOf context left ++ (risksOf context right ++
      (typeOf m cert rule context left).needWith (typeOf m cert rule context right) op.takes)
  | .within item collection =>
    risksOf context item ++ (risksOf context collection ++
      (typeOf m cert rule context collection).needs [.null, .array, .object])
  | .length operand =>
    risksOf context operand ++ (typeOf m cert rule context operand).needs [.null, .array, .object, .string]
  | .aggregate fold source filter value =>
    let inside := context.forRows m cert source filter
    risksOf inside value ++ fold.risks m (typeOf m cert rule inside value)
  | .round _ operand => risksOf context operand ++ (typeOf m cert rule context operand).needs [.int, .float]
  | .available agent => risksOf context agent ++ (typeOf m cert rule context agent).needsAgent cert
  | .fit operand type =>
    if context.knows ⟨.fit operand type, .present⟩ then []
    else risksOf context operand ++
      Risk.fit.unless (fits m cert (typeOf m cert rule context operand) (type.expand cert.program))
def risksOfItems (context : Context) : List Expr → List Risk
  | [] => []
  | item :: rest => risksOf context item ++ risksOfItems context rest
def risksOfFields (context : Context) : List (String × Expr) → List Risk
  | [] => []
  | (_, value) :: rest => risksOf context value ++ risksOfFields context rest
def risksUntil (context : Context) (deciding : Bool) : List Expr → List Risk
  | [] => []
  | operand :: rest =>
    risksOf context operand ++ ((typeOf m cert rule context operand).needs [.bool] ++
      risksUntil (context.assume (if deciding then operand.whenNot m else operand.when m)) deciding rest)
end

def Target.risks (context : Context) : Target → List Risk
  | .agent name => risksOf m cert rule context name ++ (typeOf m cert rule context name).needsAgent cert
  | _ => []

def dueRisks (context : Context) : Option Expr → List Risk
  | some due => risksOf m cert rule context due ++ (typeOf m cert rule context due).needs [.time, .duration]
  | none => []

def Action.risks (context : Context) : Action → List Risk
  | .record name fields => risksOf m cert rule context (.fit (.object fields) (.class name))
  | .terminal ending name payload => risksOf m cert rule context (.fit payload (cert.program.contract ending name))
  | .request { target, input, due, .. } =>
    target.risks m cert rule context ++ (risksOf m cert rule context input ++ dueRisks m cert rule context due)
  | .resolve _ _ value => risksOf m cert rule context value
  | .consume _ | .cancel _ => []

end Whip
