import Whip.Driver.Certify
import Whip.Driver.Encode
import Whip.Driver.Flow
import Whip.Spec.Execute

/-! Answers one JSON question a line, with the very definitions that the theorems are about. -/

namespace Whip

open Lean (Json toJson)

/-- Lean has no hash, so the question lists each key beside its rule, facts and site. -/
def keyFrom (table : List ((String × List Nat × Nat) × String)) (parts : KeyParts) : String :=
  (table.lookup (parts.rule, parts.facts, parts.site)).getD "a key that Rust did not derive"

/-- Each command's events or refusal, and the last state. -/
def transcript (kernel : Kernel) (commands : List Command) : Json := Id.run do
  let mut live : Option Live := none
  let mut answers : Array Json := #[]
  for command in commands do
    match kernel.execute live command with
    | .error refusal => answers := answers.push (json% { Err: { refusal: $(refusal.name) } })
    | .ok next =>
      answers := answers.push (json% { Ok: $(next.events.drop (live.elim 0 (·.log.length))) })
      live := next
  return json% { answers: $answers, state: $(live.map (·.state)) }

def answer (question : Json) : Decoded Json := do
  match ← variantOf question with
  | ("run", run) =>
    let kernel := { mechanisms := {}, program := ← get run "program", keyOf := keyFrom (← get run "keys") }
    return transcript kernel (← get run "commands")
  | ("certify", stated) => certify stated
  | ("preimage", parts) => return toJson ((KeyParts.preimage {} (← Lean.fromJson? parts)).map (·.toNat))
  | ("flow", flow) => Flow.judge flow
  | (other, _) => throw s!"unknown question: {other}"

def serve : IO Unit := do
  let (input, output) := (← IO.getStdin, ← IO.getStdout)
  repeat
    let line ← input.getLine
    if line.isEmpty then break
    output.putStrLn (← IO.ofExcept (Json.parse line >>= answer)).compress
    output.flush

end Whip
