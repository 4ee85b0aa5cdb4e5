import Whip.Spec.Ir
import Whip.Spec.Mechanisms
import Whip.Spec.Number

/-! The rule `fit`: a value in its type's own form, or why it has none. -/

namespace Whip

variable (m : Mechanisms) (program : Program)

def Fields.belies (object : Fields) (condition : String × String) : Bool :=
  (object.read condition.1).text? != some condition.2

/-- Whether the field's condition lets this object leave it out. -/
def Field.isWaived (field : Field) (object : Fields) : Bool := field.condition.any object.belies

section Level

-- Fits the values that lie one level further in.
variable (inner : Value → Ty → Option Value)

def fittedField (object : Fields) (field : Field) : Option Value :=
  let value := object.read field.name
  if field.isWaived object && value.isNull then some .null else inner value field.type

def fittedFields (object : Fields) (declared : List Field) : Option Value :=
  let isDeclared (name : String) := declared.any (·.name == name)
  if object.names.all isDeclared then
    let fitted (field : Field) := (fittedField inner object field).map (field.name, ·)
    (declared.mapM fitted).map .ofFields
  else if m.fitRefusesUndeclared then none
  else some (.object object)

def fittedVariant (value : Value) (variant : Variant) : Option Value :=
  match variant.fields, value with
  | none, .string text => if text = variant.name then some value else none
  | some declared, .object object => fittedFields m inner object (variant.tag :: declared)
  | _, _ => none

def fittedMember (value : Value) (member : Ty) : Option Value :=
  match member, value with
  | .null, .null | .bool, .bool _ | .int, .int _ | .string, .string _ => some value
  | .time, .time .. | .duration, .duration .. | .json, _ => some value
  | .int, .float number => (exactInt number).map .int
  | .float, .float number => some (.float (if floatUnits number = 0 then .ofBits 0 else number))
  | .float, .int number => some (if m.fitWidens then .float (.ofInt number) else value)
  | .literal literal, .string text => if text = literal then some value else none
  | .class name, .object object => (program.classes.lookup name).bind (fittedFields m inner object)
  | .enum name, _ => (program.variants name).findSome? (fittedVariant m inner value)
  | .array item, .array items => (items.mapM (inner · item)).map .array
  | .map item, .object entries =>
    ((Fields.names entries).mapM fun key => (inner (Fields.read entries key) item).map (key, ·)).map .ofFields
  | _, _ => none

end Level

def fittedWithin : Nat → Value → Ty → Option Value
  | 0, _, _ => none
  | levels + 1, value, type =>
    type.members.findSome? (fittedMember m program (fittedWithin levels) value)

/-- For a value within the limits, whose innermost items lie one level past its nesting. -/
def fitted : Value → Ty → Option Value := fittedWithin m program (nestingLimit + 1)

/-- The first declared field that does not fit. -/
def culprit : Value → Ty → Option String
  | .object object, .class name => do
    let declared ← program.classes.lookup name
    (← declared.find? fun field => (fittedField (fitted m program) object field).isNone).name
  | _, _ => none

def fit (value : Value) (type : Ty) : Except Fault Value :=
  if value.withinLimits then
    match fitted m program value type with
    | some result => .ok result
    | none => .error (.invalidPayload (culprit m program value type))
  else .error .tooLarge

end Whip
