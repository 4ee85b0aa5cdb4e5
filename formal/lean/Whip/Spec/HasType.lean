import Whip.Spec.Eval

/-! What it means for a value to have a type, and for a scope to have a context's types. -/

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

/-- No class or variant names a field twice, and no variant has a field named `variant`. -/
structure Program.IsWellFormed (program : Program) : Prop where
  classes : ∀ name declared, program.classes.lookup name = some declared →
    (declared.map (·.name)).Nodup
  variants : ∀ name, ∀ variant ∈ program.variants name, ∀ declared, variant.fields = some declared →
    ((variant.tag :: declared).map (·.name)).Nodup

/-- The types of what an expression's positions refer to. -/
structure Context where
  facts : List Ty := []
  rows : List Ty := []
  outcomes : List (Nat × Ty) := []

structure Scope.Matches (program : Program) (scope : Scope) (context : Context) : Prop where
  facts : ∀ (pattern : Nat) type, context.facts[pattern]? = some type →
    ∃ fact, scope.facts[pattern]? = some fact ∧ HasType program fact.value type
  rows : ∀ (level : Nat) type, context.rows[level]? = some type →
    ∃ row, scope.rows[level]? = some row ∧ HasType program row type
  outcomes : ∀ block type, context.outcomes.lookup block = some type →
    HasType program (scope.outcome block) type

end Whip
