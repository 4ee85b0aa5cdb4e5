import Lean.Data.Json
import Whip.Spec.Event
import Whip.Spec.Keys

/-! Reads the JSON forms of programs and commands. `tie/src/wire.rs` says how values travel. -/

namespace Whip

open Lean (Json FromJson fromJson?)

abbrev Decoded := Except String

/-- An absent field reads as null. -/
def get {α : Type} [FromJson α] (json : Json) (key : String) : Decoded α := json.getObjValAs? α key

def each {α : Type} (decode : Json → Decoded α) (json : Json) : Decoded (List α) := do
  (← json.getArr?).toList.mapM decode

def entries {α : Type} (decode : Json → Decoded α) (json : Json) : Decoded (List (String × α)) := do
  (← json.getObj?).toList.mapM fun (key, value) => do return (key, ← decode value)

/-- A Rust enum: the name of its variant, and what that holds. -/
def variantOf (json : Json) : Decoded (String × Json) := do
  if let .str name := json then return (name, .null)
  let [only] ← entries pure json | throw s!"not a variant: {json}"
  return only

@[instance_reducible] def named {α : Type} (options : List (String × α)) : FromJson α where
  fromJson? json := do (options.lookup (← json.getStr?)).elim (throw s!"unknown name: {json}") pure

instance : FromJson ArithmeticOp :=
  named [("add", .add), ("subtract", .subtract), ("multiply", .multiply), ("divide", .divide),
    ("remainder", .remainder)]

instance : FromJson Rounding := named [("floor", .floor), ("nearest", .nearest)]

instance : FromJson CompareOp :=
  named [("equal", .equal), ("not_equal", .notEqual), ("less", .less), ("greater", .greater),
    ("less_or_equal", .lessOrEqual), ("greater_or_equal", .greaterOrEqual)]

instance : FromJson Ending := named [("complete", .complete), ("fail", .fail)]

instance : FromJson Predicate :=
  named [("succeeds", .succeeds), ("fails", .fails), ("times_out", .timesOut),
    ("cancelled", .cancelled), ("completes", .completes)]

instance : FromJson Settled :=
  named ([.completed, .failed, .timedOut, .cancelled].map fun status : Settled => (status.name, status))

partial def decodeValue : Json → Decoded Value
  | .null => return .null
  | .bool truth => return .bool truth
  | .str text => return .string text
  | .arr items => return .array (← items.toList.mapM decodeValue)
  | json@(.num _) => return .int (← json.getInt?)
  | json@(.obj _) => do
    match ← entries decodeValue json with
    | [("$float", .int bits)] => return .float (.ofBits (.ofInt bits))
    | [("$duration", .string text), ("$nanos", .string nanos)] => return .duration text nanos.toInt!
    | [("$nanos", .string nanos), ("$time", .string text)] => return .time text nanos.toInt!
    | fields => return .ofFields (fields.map fun (key, value) => ((key.dropPrefix "$").copy, value))

instance : FromJson Value := ⟨decodeValue⟩

partial def decodeType (json : Json) : Decoded Ty := do
  match ← variantOf json with
  | ("null", _) => return .null
  | ("bool", _) => return .bool
  | ("int", _) => return .int
  | ("float", _) => return .float
  | ("string", _) => return .string
  | ("time", _) => return .time
  | ("duration", _) => return .duration
  | ("json", _) => return .json
  | ("literal", .str text) => return .literal text
  | ("class", .str name) => return .class name
  | ("enum", .str name) => return .enum name
  | ("array", item) => return .array (← decodeType item)
  | ("map", item) => return .map (← decodeType item)
  | ("union", members) => return .union (← each decodeType members)
  | _ => throw s!"not a type: {json}"

instance : FromJson Ty := ⟨decodeType⟩

instance : FromJson Source where
  fromJson? json := .facts <$> get json "facts" <|> .effects <$> get json "effects"

instance : FromJson Fold where
  fromJson? json := (named [("min", Fold.min), ("max", .max)]).fromJson? json <|> .sum <$> get json "sum"

partial def decodeExpr (json : Json) : Decoded Expr := do
  let _ : FromJson Expr := ⟨decodeExpr⟩
  let (name, inner) ← variantOf json
  let whole {α} [FromJson α] : Decoded α := fromJson? inner
  let part {α} [FromJson α] (position : Nat) : Decoded α := inner.getArrVal? position >>= fromJson?
  let filterOf (query : Json) : Decoded Expr := do return Option.getD (← get query "filter") (.constant (.bool true))
  match name with
  | "constant" => .constant <$> whole
  | "fact" => .fact <$> whole
  | "row" => .row <$> whole
  | "input" => .input <$> whole
  | "outcome" => .outcome <$> whole
  | "effect" => .effect <$> whole
  | "field" => .field <$> part 0 <*> part 1
  | "index" => .index <$> part 0 <*> part 1
  | "array" => .array <$> whole
  | "object" => .object <$> whole
  | "template" => .template <$> whole
  | "not" => .not <$> whole
  | "and" => .and <$> whole
  | "or" => .or <$> whole
  | "arithmetic" => .arithmetic <$> part 0 <*> part 1 <*> part 2
  | "compare" => .compare <$> part 0 <*> part 1 <*> part 2
  | "in" => .within <$> part 0 <*> part 1
  | "length" => .length <$> whole
  | "count" => .count <$> get inner "source" <*> filterOf inner
  | "aggregate" => return .aggregate (← part 0) (← get (← part 1) "source") (← filterOf (← part 1)) (← part 2)
  | "round" => .round <$> part 0 <*> part 1
  | "available" => .available <$> whole
  | "fit" => .fit <$> part 0 <*> part 1
  | _ => throw s!"not an expression: {json}"

instance : FromJson Expr := ⟨decodeExpr⟩

instance : FromJson Target where
  fromJson? json := do
    match ← variantOf json with
    | ("none", _) => return .nothing
    | ("named", .str name) => return .named name
    | ("agent", name) => .agent <$> fromJson? name
    | _ => throw s!"not a target: {json}"

instance : FromJson Request where
  fromJson? json := do
    let family ← get json "family"
    return {
      site := ← get json "site", binding := ← get json "binding", kind := ← get json "kind"
      target := ← get json "target", input := ← get json "input", output := ← get json "output"
      familyPrefix := ← get family "prefix", familySuccess := ← get family "success"
      due := ← get json "due", timeoutSeconds := ← get json "timeout_seconds"
      internal := Option.getD (← get json "internal") false, rows := ← get json "rows" }

def decodeRange (json : Json) : Decoded (List Nat) := do
  let start ← get json "start"
  return List.range' start ((← get json "end") - start)

instance : FromJson Trigger where
  fromJson? json := do
    match ← variantOf json with
    | ("outcome", inner) => .outcome <$> get inner "sites" <*> get inner "predicate"
    | ("unhandled_failure", _) => return .unhandledFailure
    | ("notice", inner) => .notice <$> get inner "sites" <*> get inner "name"
    | ("quiet", inner) => .quiet <$> (get inner "sites" >>= decodeRange) <*> (get inner "blocks" >>= decodeRange)
    | ("broken", inner) => .broken <$> get inner "site" <*> get inner "condition"
    | _ => throw s!"not a trigger: {json}"

def decodeAction : String × Json → Decoded Action
  | ("record", inner) => .record <$> get inner "class" <*> get inner "fields"
  | ("consume", pattern) => .consume <$> fromJson? pattern
  | ("request", request) => .request <$> fromJson? request
  | ("cancel", sites) => .cancel <$> fromJson? sites
  | ("resolve", inner) => .resolve <$> get inner "site" <*> get inner "fails" <*> get inner "value"
  | ("terminal", inner) => .terminal <$> get inner "ending" <*> get inner "name" <*> get inner "payload"
  | (other, _) => throw s!"not a statement: {other}"

/-- The state is the position of the next action. -/
partial def decodeBody (body : Json) : StateT Nat Decoded (List Statement) := do
  (← each variantOf body).mapM fun
    | ("await", inner) =>
      return .await (← Whip.get inner "block") (← Whip.get inner "trigger")
        (← decodeBody (inner.getObjValD "body"))
    | ("branch", arms) => do
      return .branch (← (← each pure arms).mapM fun arm =>
        return (← Whip.get arm "guard", ← decodeBody (arm.getObjValD "body")))
    | action => return .act (← getModify (· + 1)) (← decodeAction action)

instance : FromJson Rule where
  fromJson? json := return {
    name := ← get json "name", table := Option.getD (← get json "table") false
    patterns := ← each (get · "fact") (← get json "patterns")
    guards := ← get json "guards", body := ← (decodeBody (json.getObjValD "body")).run' 0 }

def decodeCondition (field : Json) : Decoded (Option (String × String)) := do
  Option.mapM (fun it => Prod.mk <$> get it "field" <*> get it "literal") (← get field "when")

instance : FromJson Field where
  fromJson? json := Field.mk <$> get json "name" <*> get json "type" <*> decodeCondition json

deriving instance FromJson for Variant, Agent, Obstacle, Outcome

instance : FromJson Program where
  fromJson? json := return {
    service := ← get json "service"
    classes := ← entries (get · "fields") (← get json "classes")
    enums := ← entries fromJson? (← get json "enums")
    agents := ← entries fromJson? (← get json "agents")
    inputs := ← get json "inputs", outputs := ← get json "outputs", failures := ← get json "failures"
    rules := ← get json "rules"
    assertions := ← each (get · "condition") (← get json "assertions") }

instance : FromJson Command where
  fromJson? json := do
    match (← get json "command" : String) with
    | "start" => .start <$> get json "instance" <*> get json "version" <*> get json "input"
    | "step" => .step <$> get json "now" <*> get json "limit"
    | "claim" => .claim <$> get json "effect" <*> get json "now" <*> get json "provider" <*> get json "worker"
    | "block" => .block <$> get json "effect" <*> get json "obstacle"
    | "settle" => .settle <$> get json "effect" <*> get json "attempt" <*> get json "outcome"
    | "notify" => .notify <$> get json "effect" <*> get json "name" <*> get json "value"
    | "tick" => .tick <$> get json "now"
    | "admit" => .admit <$> get json "class" <*> get json "value" <*> get json "key"
    | "assert" => return .assert
    | _ => throw s!"not a command: {json}"

instance : FromJson Timeline where
  fromJson? json :=
    Timeline.mk <$> get json "instance" <*> get json "generation" <*> get json "version" <*> get json "epoch"

deriving instance FromJson for KeyParts

end Whip
