/-! Values, faults and the limits on a value's size: `language/core/src/value.rs`. -/

namespace Whip

inductive Value where
  | null
  | bool (truth : Bool)
  | int (number : Int)
  | float (number : Float)
  | string (text : String)
  | time (text : String) (nanos : Int)
  | duration (text : String) (nanos : Int)
  | array (items : List Value)
  | object (fields : List (String × Value))

inductive Fault where
  | divisionByZero
  | overflow
  | wrongOperand
  | tooLarge
  | invalidPayload (field : Option String)

/-- The fields of an object: sorted by name, and none of them null. -/
abbrev Fields := List (String × Value)

def Value.isNull : Value → Bool
  | .null => true
  | _ => false

def Value.text? : Value → Option String
  | .string text => some text
  | _ => none

/-- The field's value, or null. -/
def Fields.read : Fields → String → Value
  | [], _ => .null
  | (key, value) :: rest, name => if key = name then value else read rest name

/-- The names that read as something. -/
def Fields.names (fields : Fields) : List String :=
  (fields.map (·.1)).filter fun name => !(fields.read name).isNull

/-- Puts a field before the first one whose name is not less. -/
def Fields.place (name : String) (value : Value) : Fields → Fields
  | [] => [(name, value)]
  | first :: rest =>
    if first.1 < name then first :: place name value rest else (name, value) :: first :: rest

def Fields.assign (fields : Fields) (name : String) (value : Value) : Fields :=
  let others : Fields := fields.filter (·.1 != name)
  if value.isNull then others else others.place name value

/-- Of two fields with one name the later wins, and a null one is dropped. -/
def Fields.collect (given : List (String × Value)) : Fields :=
  given.foldl (fun fields (name, value) => fields.assign name value) []

def Value.ofFields (given : List (String × Value)) : Value := .object (Fields.collect given)

def Value.field : Value → String → Value
  | .object fields, name => Fields.read fields name
  | _, _ => .null

/-- These fields, overlaid with those of a value that may be an object. -/
def Fields.overlaid (under : Fields) : Value → Value
  | .object over =>
    .ofFields <| (under.names ++ Fields.names over).map fun name =>
      (name, if (Fields.read over name).isNull then under.read name else Fields.read over name)
  | _ => .object under

def nestingLimit : Nat := 128

def byteLimit : Nat := 16 * 2 ^ 20

mutual
def Value.bytes : Value → Nat
  | .string text => 8 + text.utf8ByteSize
  | .array items => 8 + bytesOfItems items
  | .object fields => 8 + bytesOfFields fields
  | _ => 8
def bytesOfItems : List Value → Nat
  | [] => 0
  | item :: rest => item.bytes + bytesOfItems rest
def bytesOfFields : List (String × Value) → Nat
  | [] => 0
  | (name, value) :: rest => name.utf8ByteSize + value.bytes + bytesOfFields rest
end

def Value.nestsWithin : Nat → Value → Bool
  | 0, .array _ | 0, .object _ => false
  | levels + 1, .array items => items.all (nestsWithin levels)
  | levels + 1, .object fields => fields.all (nestsWithin levels ·.2)
  | _, _ => true

def Value.withinLimits (value : Value) : Bool :=
  value.bytes ≤ byteLimit && value.nestsWithin nestingLimit

end Whip
