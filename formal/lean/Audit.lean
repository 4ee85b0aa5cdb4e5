import Lean

/-! Reads the built modules, and prints a verdict on the axioms, each promise and each mechanism. -/

open Lean

structure Verdict where
  passed : Bool
  text : String

/-- A theorem that proves or refutes a promise, and the mechanisms that it turns off. -/
structure Claim where
  name : Name
  promise : Name
  refutes : Bool
  off : List Name

def short (name : Name) : Name := name.replacePrefix `Whip .anonymous

def allowedAxioms : List Name := [``propext, ``Quot.sound, ``Classical.choice]

/-- `sorry` and `native_decide` show up here as axioms too. -/
def auditAxioms (constants : Array ConstantInfo) : CoreM Verdict := do
  for constant in constants do
    if let some added := (← collectAxioms constant.name).find? (!allowedAxioms.contains ·) then
      return ⟨false, s!"axioms: {constant.name} rests on {added}"⟩
  return ⟨!constants.isEmpty, s!"axioms: {constants.size} constants rest on {allowedAxioms} alone"⟩

/-- The driver must run the very definitions that the theorems are about. -/
def auditCode (env : Environment) (constants : Array ConstantInfo) : Verdict :=
  let isReplaced (name : Name) := (Compiler.getImplementedBy? env name).isSome || isExtern env name
  match constants.find? (isReplaced ·.name) with
  | some constant => ⟨false, s!"code: {constant.name} runs something other than its definition"⟩
  | none => ⟨!constants.isEmpty, s!"code: {constants.size} constants of the model run as defined"⟩

/-- Each model has its own `Spec`, `Promises` and `Mechanisms` under one of these names. -/
def models : List Name := [`Whip, `Whip.Flow]

def isPromise (model : Name) (constant : ConstantInfo) : Bool :=
  match constant.type with
  | .forallE _ (.const record _) (.sort .zero) _ => record == model ++ `Mechanisms
  | _ => false

def claimOf (model : Name) (mechanisms : List Name) (constant : ConstantInfo) : Option Claim := do
  guard constant.isTheorem
  let .app (.const promise _) record := constant.type.not?.getD constant.type | none
  let switches := record.getAppArgs.toList.map (·.consumeMData)
  guard (record.isAppOf (model ++ `Mechanisms.mk) && switches.all fun it => it.isBoolTrue || it.isBoolFalse)
  let off := ((mechanisms.zip switches).filter (·.2.isBoolFalse)).map (·.1)
  return { name := short constant.name, promise, refutes := constant.type.not?.isSome, off }

def Claim.isBite (claim : Claim) : Bool := claim.refutes && claim.off.length == 1

def auditPromise (claims : List Claim) (promise : Name) : Verdict :=
  let claims := claims.filter (·.promise == promise)
  match claims.find? fun claim => !claim.refutes && claim.off.isEmpty with
  | none => ⟨false, s!"theorem {short promise}: nothing proves it"⟩
  | some proof =>
    if claims.any (·.isBite) then ⟨true, s!"theorem {short promise}: proved by {proof.name}"⟩
    else ⟨false, s!"theorem {short promise}: it has no bite"⟩

def auditMechanism (claims : List Claim) (mechanism : Name) : Verdict :=
  match claims.find? fun claim => claim.isBite && claim.off == [mechanism] with
  | none => ⟨false, s!"bite {mechanism}: no promise is refuted without it"⟩
  | some bite => ⟨true, s!"bite {mechanism}: {bite.name} refutes {short bite.promise}"⟩

def constantsUnder (env : Environment) (root : Name) : Array ConstantInfo :=
  (env.header.moduleNames.zip env.header.moduleData).flatMap fun (name, data) =>
    if root.isPrefixOf name then data.constants else #[]

def auditModel (env : Environment) (constants : Array ConstantInfo) (model : Name) : List Verdict :=
  let promises := ((constantsUnder env (model ++ `Promises)).filter (isPromise model)).toList.map (·.name)
  let mechanisms := (getStructureFields env (model ++ `Mechanisms)).toList
  let claims := (constants.toList.filterMap (claimOf model mechanisms)).filter (promises.contains ·.promise)
  promises.map (auditPromise claims) ++ mechanisms.map (auditMechanism claims)

def audit : CoreM (List Verdict) := do
  let env ← getEnv
  let constants := constantsUnder env `Whip ++ constantsUnder env `Main
  let definitions := models.toArray.flatMap fun model => constantsUnder env (model ++ `Spec)
  return [← auditAxioms constants, auditCode env definitions] ++ models.flatMap (auditModel env constants)

/-- Takes the names of the modules. It is unsafe only in that it loads their attributes. -/
unsafe def main (modules : List String) : IO UInt32 := do
  initSearchPath (← findSysroot)
  enableInitializersExecution
  let env ← importModules (modules.toArray.map ({ module := ·.toName })) {} (loadExts := true)
  let (verdicts, _) ← audit.toIO { fileName := "audit", fileMap := default, maxHeartbeats := 0 } { env }
  for verdict in verdicts do
    IO.println s!"{if verdict.passed then "ok  " else "FAIL"} lean {verdict.text}"
  return if verdicts.all (·.passed) then 0 else 1
