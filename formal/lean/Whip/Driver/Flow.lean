import Whip.Driver.Decode
import Whip.Flow.Spec.Check

/-! Reads the policies and programs of `tie/src/flow/calculus.rs`, and gives the checker's denials. -/

namespace Whip.Flow

open Lean (Json FromJson fromJson? toJson)

instance : FromJson Axis := named [("confidentiality", .confidentiality), ("integrity", .integrity)]

instance : FromJson Kind := named [("read", .use .read), ("write", .use .write), ("spend", .use .spend), ("turn", .turn)]

instance : FromJson Operator :=
  named [("add", .add), ("join", .join), ("equal", .equal), ("less", .less), ("both", .both)]

/-- An enum whose variants each hold a number. -/
@[instance_reducible] def numbered {α : Type} (options : List (String × (Nat → α))) : FromJson α where
  fromJson? json := do
    let (variant, id) ← variantOf json
    return (← (named options).fromJson? variant) (← fromJson? id)

instance : FromJson Handle := numbered [("store", .store), ("counter", .counter), ("fact", .fact), ("provider", .provider)]

instance : FromJson Effect := numbered [
  ("read", (.use .read <| .store ·)), ("write", (.use .write <| .store ·)), ("ask", .ask),
  ("spend_shared", (.use .spend <| .sharedCounter ·)), ("spend_private", (.use .spend <| .privateCounter ·))]

instance : FromJson Name where
  fromJson? json := (.cls <$> get json "class") <|> (.outcome <$> get json "outcome")

partial def decodeExpr (json : Json) : Decoded Expr := do
  let (variant, it) ← variantOf json
  let inner key := decodeExpr (it.getObjValD key)
  match variant with
  | "constant" => .constant <$> fromJson? it
  | "bound" => .bound <$> fromJson? it
  | "not" => .not <$> decodeExpr it
  | "binary" => return .binary (← get it "operator") (← inner "left") (← inner "right")
  | "count" => return .count (← get it "name") (← inner "filter")
  | other => throw s!"unknown expression: {other}"

instance : FromJson Expr := ⟨decodeExpr⟩

/-- A block is a list of statements. -/
partial def decodeBlock (json : Json) : Decoded Stmt := (·.foldr .both .skip) <$> each (json := json) fun json => do
  let (variant, it) ← variantOf json
  let inner key := decodeBlock (it.getObjValD key)
  match variant with
  | "record" => return .record (← get it "class") (← get it "value")
  | "consume" => return .consume (← get it "name") (← get it "pattern")
  | "branch" => return .branch (← get it "selector") (← inner "chosen") (← inner "otherwise")
  | "request" =>
    return .request (← get it "effect") (← get it "input") (← inner "succeeded") (← inner "failed") (← inner "completed")
  | other => throw s!"unknown statement: {other}"

instance : FromJson Rule where
  fromJson? it := return ⟨← get it "patterns", ← get it "guard", ← decodeBlock (it.getObjValD "body")⟩

instance : FromJson Grant where
  fromJson? it := return ⟨⟨← get it "readers", ← get it "vouchers"⟩, ← get it "handle", ← get it "address"⟩

instance : FromJson Delegation where
  fromJson? it := return ⟨← get it "actor", ← get it "subject", ← get it "axis"⟩

def Handle.json : Handle → Json
  | .store id => json% { store: $id }
  | .counter id => json% { counter: $id }
  | .fact cls => json% { fact: $cls }
  | .provider id => json% { provider: $id }

def Denial.json (it : Denial) : Json :=
  let axis := match it.axis with | .confidentiality => "confidentiality" | .integrity => "integrity"
  json% { axis: $axis, rule: $(it.rule), source: $(it.source.json), sink: $(it.sink.json) }

/-- The checker, whole or with a difference planted in it. -/
instance : FromJson Mechanisms := named [
  ("whole", {}), ("followsChains", { followsChains := false }), ("publicIsLeast", { publicIsLeast := false }),
  ("coversEach", { coversEach := false }), ("ownAxis", { ownAxis := false }),
  ("checksReaders", { checksReaders := false }), ("checksVouchers", { checksVouchers := false }),
  ("patternsDecide", { patternsDecide := false }), ("guardsDecide", { guardsDecide := false }),
  ("selectorsDecide", { selectorsDecide := false }), ("successDecides", { successDecides := false }),
  ("failureDecides", { failureDecides := false }), ("promptsDecide", { promptsDecide := false }),
  ("faultsDecide", { faultsDecide := false }), ("selectedFaultsDecide", { selectedFaultsDecide := false }),
  ("payloadsFlow", { payloadsFlow := false }), ("queriesAreSources", { queriesAreSources := false }),
  ("rowsAreSources", { rowsAreSources := false }), ("readsAreSources", { readsAreSources := false }),
  ("writesAreSources", { writesAreSources := false }), ("countersAreSources", { countersAreSources := false }),
  ("outputsAreSources", { outputsAreSources := false }), ("inputsShape", { inputsShape := false }),
  ("labelsInReach", { labelsInReach := false }), ("inputsInReach", { inputsInReach := false }),
  ("recordsInReach", { recordsInReach := false }), ("doneInReach", { doneInReach := false }),
  ("outcomesInReach", { outcomesInReach := false }), ("contentDecides", { contentDecides := false }),
  ("writesAreSinks", { writesAreSinks := false }), ("countersAreSinks", { countersAreSinks := false }),
  ("recordsAreSinks", { recordsAreSinks := false }), ("promptsAreSinks", { promptsAreSinks := false })]

def judge (question : Json) : Decoded Json := do
  let case := question.getObjValD "case"
  let policy : Policy := ⟨← get case "grants", ← get case "delegations"⟩
  let program : Program := ⟨← get case "inputs", ← get case "rules"⟩
  return toJson ((denials (← get question "checker") policy program).eraseDups.map (·.json))

end Whip.Flow
