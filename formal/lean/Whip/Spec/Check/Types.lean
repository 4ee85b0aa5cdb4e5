import Whip.Spec.Fit

/-! The checker's types, which are finer than the IR's, and which values have them. -/

namespace Whip

inductive ClassName where
  | declared (name : String)
  | variant (enum name : String)
  /-- A class of a child workflow. -/
  | foreign (name : String)
  /-- The object that `start` is given. -/
  | inputs
  deriving DecidableEq

/-- A type is a list of these, and a value has the type if it is of one of them. -/
inductive Member where
  | null | bool | int | string | time | duration | json
  /-- An int or a float, since either fits a float's place. -/
  | number
  | literal (text : String)
  | class (name : ClassName)
  | array (item : List Member)
  | map (item : List Member)
  /-- Only an open one can have other fields. -/
  | object (fields : List (String × List Member)) (isOpen : Bool)

abbrev Members := List Member

/-- A field of a class, with the checker's type. -/
structure Slot where
  name : String
  type : Members
  condition : Option (String × String)

/-- What the IR does not say about the effect from one site. -/
structure SiteTypes where
  /-- Counts only where the request's output is `json`, and it is no turn. -/
  success : Members := [.json]
  failure : Members := [.json]
  notices : List (String × Members) := []

/-- A program, with the types that the compiler states for it. -/
structure Certificate where
  program : Program
  foreign : List (String × List Slot) := []
  /-- By the rule's name and the site. -/
  sites : String → Nat → SiteTypes := fun _ _ => {}

def Variant.member (enum : String) (variant : Variant) : Member :=
  if variant.fields.isSome then .class (.variant enum variant.name) else .literal variant.name

mutual
def Ty.expand (program : Program) : Ty → Members
  | .null => [.null]
  | .bool => [.bool]
  | .int => [.int]
  | .float => [.number]
  | .string => [.string]
  | .time => [.time]
  | .duration => [.duration]
  | .json => [.json]
  | .literal text => [.literal text]
  | .class name => [.class (.declared name)]
  | .enum name => (program.variants name).map (·.member name)
  | .array item => [.array (item.expand program)]
  | .map item => [.map (item.expand program)]
  | .union members => expandAll program members
def expandAll (program : Program) : List Ty → Members
  | [] => []
  | first :: rest => first.expand program ++ expandAll program rest
end

def Field.slot (program : Program) (field : Field) : Slot := { field with type := field.type.expand program }

def Certificate.slots? (cert : Certificate) : ClassName → Option (List Slot)
  | .declared name => (cert.program.classes.lookup name).map (·.map (·.slot cert.program))
  | .variant enum name => do
    let variant ← (cert.program.variants enum).find? (·.name == name)
    return (variant.tag :: (← variant.fields)).map (·.slot cert.program)
  | .foreign name => cert.foreign.lookup name
  | .inputs => some (cert.program.inputs.map (·.slot cert.program))

def entryOf (fields : List (String × Members)) (isOpen : Bool) (name : String) : Members :=
  (fields.lookup name).getD [if isOpen then .json else .null]

mutual
inductive Is (cert : Certificate) : Value → Member → Prop where
  | null : Is cert .null .null
  | bool {truth} : Is cert (.bool truth) .bool
  | int {number} : Is cert (.int number) .int
  | whole {number} : Is cert (.int number) .number
  | float {number} : Is cert (.float number) .number
  | string {text} : Is cert (.string text) .string
  | time {text nanos} : Is cert (.time text nanos) .time
  | duration {text nanos} : Is cert (.duration text nanos) .duration
  | json {value} : Is cert value .json
  | literal {text} : Is cert (.string text) (.literal text)
  | instance {name slots} {object : Fields} : cert.slots? name = some slots →
    (∀ key, object.read key ≠ .null → ∃ slot ∈ slots, slot.name = key) →
    (∀ slot ∈ slots, ¬(slot.condition.any object.belies ∧ object.read slot.name = .null) →
      Has cert (object.read slot.name) slot.type) →
    Is cert (.object object) (.class name)
  | array {items item} : (∀ value ∈ items, Has cert value item) → Is cert (.array items) (.array item)
  | map {item} {object : Fields} : (∀ key, object.read key ≠ .null → Has cert (object.read key) item) →
    Is cert (.object object) (.map item)
  | object {fields isOpen} {object : Fields} : (∀ key, Has cert (object.read key) (entryOf fields isOpen key)) →
    Is cert (.object object) (.object fields isOpen)

inductive Has (cert : Certificate) : Value → Members → Prop where
  | intro {value member type} : member ∈ type → Is cert value member → Has cert value type
end

/-- A closed object. Of two fields with one name the later wins, as in a value. -/
def Member.record (fields : List (String × Members)) : Member := .object fields.reverse false

/-- It tells only members with no parts to be the same, which keeps unions small enough. -/
def Member.repeats : Member → Member → Bool
  | .null, .null | .bool, .bool | .int, .int | .number, .number | .string, .string => true
  | .time, .time | .duration, .duration | .json, .json => true
  | .literal left, .literal right => left == right
  | .class left, .class right => left == right
  | _, _ => false

def Members.distinct : Members → Members
  | [] => []
  | first :: rest =>
    let others := distinct rest
    if others.any first.repeats then others else first :: others

def Member.isNull (member : Member) : Bool := member matches .null

def Members.present (type : Members) : Members := type.filter (!·.isNull)

def Members.isOnly (type : Members) (literal : String) : Bool := type.all (Member.literal literal).repeats

variable (cert : Certificate)

/-- The type of a field. A conditional one may be absent if its condition `mayFail`. -/
def Member.field (member : Member) (name : String) (mayFail : String × String → Bool := fun _ => true) : Members :=
  match member with
  | .class owner =>
    match ((cert.slots? owner).getD []).find? (·.name == name) with
    | some slot => if slot.condition.any mayFail then .null :: slot.type else slot.type
    | none => [.null]
  | .object fields isOpen => entryOf fields isOpen name
  | .map item => .null :: item
  | .json => [.json]
  | _ => [.null]

def Members.field (type : Members) (name : String) (mayFail : String × String → Bool := fun _ => true) : Members :=
  Members.distinct (type.flatMap (·.field cert name mayFail))

/-- The names of the fields of a class or a closed object. -/
def Member.names? : Member → Option (List String)
  | .class owner => some (((cert.slots? owner).getD []).map (·.name))
  | .object fields false => some (fields.map (·.1))
  | _ => none

/-- The type of what any key finds, when it finds something. -/
def Member.entries (member : Member) : Members :=
  match member.names? cert, member with
  | some names, _ => names.flatMap (member.field cert ·)
  | none, .map item => item
  | none, .object .. | none, .json => [.json]
  | none, _ => []

inductive Kind where
  | null | bool | int | float | string | time | duration | array | object
  deriving DecidableEq

def Kind.all : List Kind := [.null, .bool, .int, .float, .string, .time, .duration, .array, .object]

def Value.kind : Value → Kind
  | .null => .null
  | .bool _ => .bool
  | .int _ => .int
  | .float _ => .float
  | .string _ => .string
  | .time .. => .time
  | .duration .. => .duration
  | .array _ => .array
  | .object _ => .object

def Member.kinds : Member → List Kind
  | .null => [.null]
  | .bool => [.bool]
  | .int => [.int]
  | .number => [.int, .float]
  | .string | .literal _ => [.string]
  | .time => [.time]
  | .duration => [.duration]
  | .array _ => [.array]
  | .class _ | .map _ | .object .. => [.object]
  | .json => Kind.all

/-- The kinds that a value of the type may be of. -/
def Members.kinds (type : Members) : List Kind := Kind.all.filter fun kind => type.any (·.kinds.contains kind)

end Whip
