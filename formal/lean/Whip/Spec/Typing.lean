import Whip.Spec.HasType

/-! A type checker for the IR's expressions. -/

namespace Whip

variable (m : Mechanisms) (program : Program)

inductive Kind where
  | null | bool | int | float | string | time | duration | array | object
  deriving DecidableEq

/-- The kinds of value that a member of a union may have. -/
def Ty.memberKinds : Ty → List Kind
  | .null => [.null]
  | .bool => [.bool]
  | .int => [.int]
  | .float => [.float]
  | .string | .literal _ => [.string]
  | .time => [.time]
  | .duration => [.duration]
  | .class _ | .map _ => [.object]
  | .enum name => (program.variants name).map fun each => if each.fields.isSome then .object else .string
  | .array _ => [.array]
  | .union _ => []

/-- Whether every value of the type is of one of these kinds. -/
def Ty.isOnly (type : Ty) (kinds : List Kind) : Bool :=
  type.members.all fun member => (member.memberKinds program).all kinds.contains

/-- The compiler's constants are scalars; it builds the rest with `array` and `object`. -/
def constantType : Value → Option Ty
  | .null => some .null
  | .bool _ => some .bool
  | .int _ => some .int
  | .float _ => some .float
  | .string text => some (.literal text)
  | .time .. => some .time
  | .duration .. => some .duration
  | .array _ | .object _ => none

def declaredType (declared : List Field) (name : String) : Ty :=
  match declared.find? (·.name == name) with
  | some field => if field.condition.isSome then .union [field.type, .null] else field.type
  | none => .null

def memberFieldType (name : String) : Ty → Ty
  | .class owner => declaredType ((program.classes.lookup owner).getD []) name
  | .enum owner => .union <| (program.variants owner).map fun variant =>
    variant.fields.elim .null fun declared => declaredType (variant.tag :: declared) name
  | .map item => .union [item, .null]
  | _ => .null

def entryType : Ty → Option Ty
  | .map item => some (.union [item, .null])
  | .null => some .null
  | _ => none

def arithmeticType (op : ArithmeticOp) (left right : Ty) : Option Ty :=
  let are (lefts rights : List Kind) :=
    let absent := if m.presentOperands then [] else [Kind.null]
    left.isOnly program (absent ++ lefts) && right.isOnly program (absent ++ rights)
  let number := [Kind.int, .float]
  if are [.int] [.int] && (op != .divide || !m.inexactQuotient) then some .int
  else if are [.float] number || are number [.float] then some .float
  else if are number number then some (.union [.int, .float])
  else if (op == .add || op == .subtract) && are [.duration] [.duration] then some .duration
  else if op == .multiply && (are [.duration] number || are number [.duration]) then some .duration
  else none

def areOrdered (left right : Ty) : Bool :=
  [[Kind.null, .int, .float], [.null, .string], [.null, .time], [.null, .duration]].any fun kinds =>
    left.isOnly program kinds && right.isOnly program kinds

def namesAnAgent : Ty → Bool
  | .literal name => (program.agents.lookup name).isSome
  | _ => false

def Source.rowType : Source → Ty
  | .facts name => .class name
  | .effects _ => .map .string

def provided (condition : Bool) (type : Ty) : Option Ty := if condition then some type else none

mutual
def typeOf (context : Context) : Expr → Option Ty
  | .constant value => constantType value
  | .fact pattern => context.facts[pattern]?
  | .row level => context.rows[level]?
  | .outcome block => context.outcomes.lookup block
  | .field owner name => do
    return .union ((← typeOf context owner).members.map (memberFieldType program name))
  | .index map key => do
    let entries ← (← typeOf context map).members.mapM entryType
    provided ((← typeOf context key).isOnly program [.string, .null]) (.union entries)
  | .array items => do return .array (.union (← typesOfItems context items))
  | .object fields => do return .map (.union (← typesOfFields context fields))
  | .template parts => do
    let _ ← typesOfItems context parts
    return .string
  | .not operand => do provided ((← typeOf context operand).isOnly program [.bool]) .bool
  | .and operands | .or operands => do
    provided ((← typesOfItems context operands).all (·.isOnly program [.bool])) .bool
  | .arithmetic op left right => do
    arithmeticType m program op (← typeOf context left) (← typeOf context right)
  | .compare op left right => do
    let ordered := areOrdered program (← typeOf context left) (← typeOf context right)
    provided (op == .equal || op == .notEqual || ordered) .bool
  | .within item collection => do
    let _ ← typeOf context item
    provided ((← typeOf context collection).isOnly program [.array, .object, .null]) .bool
  | .length operand => do
    provided ((← typeOf context operand).isOnly program [.array, .object, .string, .null]) .int
  | .count source filter => do
    let verdict ← typeOf { context with rows := context.rows ++ [source.rowType] } filter
    provided (verdict.isOnly program [.bool]) .int
  | .available agent => do provided ((← typeOf context agent).members.all (namesAnAgent program)) .bool
  | .fit operand type => do
    let _ ← typeOf context operand
    return type
def typesOfItems (context : Context) : List Expr → Option (List Ty)
  | [] => some []
  | item :: rest => do return (← typeOf context item) :: (← typesOfItems context rest)
def typesOfFields (context : Context) : List (String × Expr) → Option (List Ty)
  | [] => some []
  | (_, value) :: rest => do return (← typeOf context value) :: (← typesOfFields context rest)
end

end Whip
