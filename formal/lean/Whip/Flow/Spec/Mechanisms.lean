/-! What non-interference rests on. `{}` is the product; a bite turns one off. -/

namespace Whip.Flow

structure Mechanisms where
  /-- Acts-for follows chains of delegations. -/
  followsChains := true
  /-- `public` acts for nothing else, whatever the policy delegates. -/
  publicIsLeast := true
  /-- To cover a set is to cover each of its roles, not just one. -/
  coversEach := true
  /-- The checker uses a delegation on its own axis alone. -/
  ownAxis := true
  /-- The checker compares readers. -/
  checksReaders := true
  /-- The checker compares vouchers. -/
  checksVouchers := true
  /-- A store that a rule reads is a source. -/
  readsAreSources := true
  /-- What a rule matches is a source. -/
  patternsAreSources := true
  /-- What a guard queries is a source. -/
  guardsAreSources := true
  /-- What a body queries is a source. -/
  queriesAreSources := true
  /-- A labelled class is in its own reach. -/
  labelsInReach := true
  /-- The sources of a rule are in the reach of the classes that it records. -/
  recordsInReach := true
  /-- The sources of a rule are in the reach of its effects' outcome facts. -/
  outcomesInReach := true
  /-- A store that a rule writes is a sink. -/
  writesAreSinks := true
  /-- A class that a rule records is a sink. -/
  recordsAreSinks := true
  /-- A provider that a rule asks is a sink. -/
  promptsAreSinks := true
  /-- A model's output shapes a payload that it appears in. -/
  payloadsShape := true
  /-- A model's output shapes all under a `case` that it selects. -/
  selectorsShape := true
  /-- What shapes an effect's prompt or path shapes its result. -/
  inputsShape := true
  /-- Premise: the worlds agree on the stores that the observer knows. -/
  sameStores := true
  /-- Premise: they agree on the initial facts of unlabelled classes, and of known ones. -/
  sameFacts := true
  /-- Premise: a known provider gives one answer to one prompt in both. -/
  sameAnswers := true
  /-- Premise: whether a provider fails tells nothing. -/
  sameFailures := true
  /-- Premise: both runs try the same moves in the same order. -/
  sameSchedule := true
  /-- Premise: no `done` tells more than its class does already. -/
  harmlessDone := true

/-- The items that a mechanism contributes. -/
def given {α : Type} (mechanism : Bool) (items : List α) : List α := if mechanism then items else []

end Whip.Flow
