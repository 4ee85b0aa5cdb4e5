import Whip.Spec.Fit

/-! What it means for a value to have a type of the IR. -/

namespace Whip

mutual
inductive HasType (program : Program) : Value → Ty → Prop where
  | null : HasType program .null .null
  | bool {truth} : HasType program (.bool truth) .bool
  | int {number} : HasType program (.int number) .int
  | float {number} : HasType program (.float number) .float
  | string {text} : HasType program (.string text) .string
  | time {text nanos} : HasType program (.time text nanos) .time
  | duration {text nanos} : HasType program (.duration text nanos) .duration
  | json {value} : HasType program value .json
  | literal {text} : HasType program (.string text) (.literal text)
  | instance {name declared object} : program.classes.lookup name = some declared →
    HasFields program object declared → HasType program (.object object) (.class name)
  | bare {name variant} : variant ∈ program.variants name → variant.fields = none →
    HasType program (.string variant.name) (.enum name)
  | tagged {name variant declared object} : variant ∈ program.variants name →
    variant.fields = some declared → HasFields program object (variant.tag :: declared) →
    HasType program (.object object) (.enum name)
  | array {items item} : (∀ value ∈ items, HasType program value item) →
    HasType program (.array items) (.array item)
  | map {entries item} :
    (∀ key, Fields.read entries key ≠ .null → HasType program (Fields.read entries key) item) →
    HasType program (.object entries) (.map item)
  | union {value member members} : member ∈ members → HasType program value member →
    HasType program value (.union members)

/-- No field is undeclared, and each declared one has its type unless it is waived and absent. -/
inductive HasFields (program : Program) : Fields → List Field → Prop where
  | intro {object : Fields} {declared : List Field} :
    (∀ name, object.read name ≠ .null → ∃ field ∈ declared, field.name = name) →
    (∀ field ∈ declared, ¬(field.isWaived object ∧ object.read field.name = .null) →
      HasType program (object.read field.name) field.type) →
    HasFields program object declared
end

/-- No name is declared twice in one list, no variant has a field named `variant`, and no input is conditional. -/
structure Program.IsWellFormed (program : Program) : Prop where
  classes : ∀ name declared, program.classes.lookup name = some declared →
    (declared.map (·.name)).Nodup
  variants : ∀ name, ∀ variant ∈ program.variants name, ∀ declared, variant.fields = some declared →
    ((variant.tag :: declared).map (·.name)).Nodup
  enums : ∀ name, ((program.variants name).map (·.name)).Nodup
  inputs : (program.inputs.map (·.name)).Nodup ∧ ∀ input ∈ program.inputs, input.condition = none

end Whip
