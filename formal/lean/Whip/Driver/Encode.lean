import Lean.Data.Json
import Whip.Spec.Event

/-! Writes events, refusals and states in the JSON forms of the Rust types. -/

namespace Whip

open Lean (Json ToJson toJson)

partial def encodeValue : Value → Json
  | .null => .null
  | .bool truth => truth
  | .int number => number
  | .float number => json% { "$float": $(number.toBits.toInt64.toInt) }
  | .string text => text
  | .time text _ => json% { "$time": $text }
  | .duration text _ => json% { "$duration": $text }
  | .array items => toJson (items.map encodeValue)
  | .object fields => .mkObj <| fields.map fun (key, value) =>
    (if key.startsWith "$" then "$" ++ key else key, encodeValue value)

/-- Marked, because a value is compared whole, and a record only in the fields that are modelled. -/
instance : ToJson Value := ⟨fun value => json% { "$value": $(encodeValue value) }⟩

instance : ToJson Settled := ⟨(·.name)⟩

deriving instance ToJson for Ending, InstanceStatus, Terminal, Fact, Outcome, Firing, Requested,
  Obstacle, Block, Commit, Unhandled

instance : ToJson EffectStatus where
  toJson
    | .queued => "queued"
    | .blocked obstacle => json% { blocked: $obstacle }
    | .running => "running"
    | .settled outcome => json% { settled: $outcome }

instance : ToJson Effect where
  toJson effect :=
    let notices := if effect.notices.isEmpty then Json.null
      else .mkObj (effect.notices.map fun (name, value) => (name, toJson value))
    json% {
      request: $(effect.request), firing: $(effect.firing), rule: $(effect.rule), status: $(effect.status),
      attempts: $(effect.attempts), reported: $(effect.reported), notices: $notices }

instance : ToJson Fault where
  toJson
    | .divisionByZero => "division_by_zero"
    | .overflow => "overflow"
    | .wrongOperand => "wrong_operand"
    | .tooLarge => "too_large"
    | .invalidPayload field => json% { invalid_payload: { field: $field } }

instance : ToJson Origin where
  toJson
    | .input name => json% { input: $name }
    | .admitted key => json% { admitted: $key }
    | .outcome effect => json% { outcome: $effect }

instance : ToJson Event where
  toJson
    | .created name version => json% { created: { "instance": $name, version: $version } }
    | .started input => json% { started: { input: $input } }
    | .derived fact origin => json% { derived: { fact: $fact, origin: $origin } }
    | .committed commit => json% { committed: $commit }
    | .discarded block statement subject fault =>
      json% { discarded: { block: $block, statement: $statement, subject: $subject, fault: $fault } }
    | .runStarted effect attempt provider worker =>
      json% { run_started: { effect: $effect, attempt: $attempt, provider: $provider, worker: $worker } }
    | .blocked effect obstacle => json% { blocked: { effect: $effect, obstacle: $obstacle } }
    | .noticed effect name value => json% { noticed: { effect: $effect, name: $name, value: $value } }
    | .settled effect attempt outcome =>
      json% { settled: { effect: $effect, attempt: $attempt, outcome: $outcome } }
    | .ended rule terminal => json% { ended: { rule: $rule, terminal: $terminal } }
    | .autoFailed failure => json% { auto_failed: $failure }
    | .failureReported failure => json% { failure_reported: $failure }
    | .assertionFailed assertion => json% { assertion_failed: { assertion: $assertion } }

def Refusal.name : Refusal → String
  | .notStarted => "not_started"
  | .alreadyStarted => "already_started"
  | .finished => "finished"
  | .invalidValue => "invalid_value"
  | .unknownEffect => "unknown_effect"
  | .notWaiting => "not_waiting"
  | .notDue => "not_due"
  | .atCapacity => "at_capacity"
  | .staleRun => "stale_run"

/-- A snapshot sorts the lists that the model keeps in the order of their making. -/
instance : ToJson State where
  toJson state :=
    let { instanceId, generation, version, epoch } := state.timeline
    let fired := state.fired.mergeSort fun left right => left.1 < right.1 || left.1 == right.1 && left.2 ≤ right.2
    let firings := state.firings.map fun firing =>
      { firing with armed := firing.armed.mergeSort, observed := firing.observed.mergeSort (·.1 ≤ ·.1) }
    json% {
      timeline: { "instance": $instanceId, generation: $generation, version: $version, epoch: $epoch },
      status: $(state.status), terminal: $(state.terminal),
      last_fact: $(state.lastFact), last_firing: $(state.lastFiring),
      facts: $(state.facts), admitted: $(state.admitted.mergeSort),
      fired: $(fired.map fun (rule, facts) => json% { rule: $rule, facts: $facts }),
      firings: $firings, effects: $(state.effects) }

end Whip
