import Whip.Driver.Decode
import Whip.Driver.Hopeless

/-! Reads a program with the types that the compiler states for it, and gives the checker's verdict. -/

namespace Whip

open Lean (Json toJson)

/-- The compiler names a variant's fields `Enum.Variant`. -/
def className (program : Program) (name : String) : ClassName :=
  if (program.classes.lookup name).isSome then .declared name else
  match name.splitOn "." with
  | [enum, variant] => if (program.enums.lookup enum).isSome then .variant enum variant else .foreign name
  | _ => .foreign name

partial def decodeMembers (program : Program) : Json → Decoded Members := each fun json => do
  match ← variantOf json with
  | ("class", .str name) => return .class (className program name)
  | ("array", item) => .array <$> decodeMembers program item
  | ("map", item) => .map <$> decodeMembers program item
  | ("object", inner) => .object <$> entries (decodeMembers program) (inner.getObjValD "fields") <*> get inner "open"
  | _ =>
    let [only] := (← decodeType json).expand program | throw s!"not a member: {json}"
    return only

def decodeCertificate (json : Json) : Decoded Certificate := do
  let program ← get json "program"
  let typeAt (json : Json) (key : String) := decodeMembers program (json.getObjValD key)
  let slot (json : Json) := Slot.mk <$> get json "name" <*> typeAt json "type" <*> decodeCondition json
  let site (json : Json) := SiteTypes.mk <$> typeAt json "success" <*> typeAt json "failure" <*>
    entries (decodeMembers program) (json.getObjValD "notices")
  let sites ← entries (each site) (json.getObjValD "sites")
  return {
    program
    foreign := ← entries (each slot) (json.getObjValD "foreign")
    sites := fun rule site => ((sites.lookup rule).bind (·[site]?)).getD {} }

def certify (json : Json) : Decoded Json := do
  let cert ← decodeCertificate json
  let warnings := (cert.warnings {}).map fun { rule, position, risk } =>
    json% { rule: $rule, position: $position, risk: $(if risk matches .fit then "fit" else "operand") }
  return json% { accepted: $(cert.isAccepted {}), warnings: $warnings, hopeless: $(cert.hopeless) }

end Whip
