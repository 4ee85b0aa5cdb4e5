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
  /-- Which facts a rule's patterns find decides its body. -/
  patternsDecide := true
  /-- A guard decides its rule's body. -/
  guardsDecide := true
  /-- A selector decides the arms of its `case`. -/
  selectorsDecide := true
  /-- What decides that an effect succeeds decides its `succeeds` block. -/
  successDecides := true
  /-- What decides how an effect ends decides its `fails` block. -/
  failureDecides := true
  /-- A prompt decides whether it is answered. -/
  promptsDecide := true
  /-- The operands of a statement that can fault decide its whole commit. -/
  faultsDecide := true
  /-- So do the selectors around that statement. -/
  selectedFaultsDecide := true
  /-- A payload flows to where it is put. -/
  payloadsFlow := true
  /-- A query reads its class. -/
  queriesAreSources := true
  /-- A matched fact holds its content. -/
  rowsAreSources := true
  /-- The outcome of a read reads the store. -/
  readsAreSources := true
  /-- So does that of a write, which can be declined. -/
  writesAreSources := true
  /-- The outcome of a `consume` reads the counter. -/
  countersAreSources := true
  /-- The outcome of a model call is its provider's output. -/
  outputsAreSources := true
  /-- An effect's input shapes its outcome. -/
  inputsShape := true
  /-- A labelled class is in its own reach. -/
  labelsInReach := true
  /-- So is an unlabelled one that an input fills, which is therefore untrusted. -/
  inputsInReach := true
  /-- What decides a `record`, and its payload, are in the reach of its class. -/
  recordsInReach := true
  /-- What decides a `done` is in the reach of its class. -/
  doneInReach := true
  /-- What decides an effect, and its outcome, are in the reach of its outcome facts. -/
  outcomesInReach := true
  /-- Equal content is one fact, so content decides which facts there are, unless there is only one input. -/
  contentDecides := true
  /-- A store that a rule writes is a sink. -/
  writesAreSinks := true
  /-- A shared counter is a sink, and a private one passes on all that is spent from it. -/
  countersAreSinks := true
  /-- A class that a rule records is a sink. -/
  recordsAreSinks := true
  /-- A provider that a rule asks is a sink. -/
  promptsAreSinks := true
  /-- Premise: the worlds agree on the stores, counters and inputs that the observer knows. -/
  sameContents := true
  /-- Premise: a known provider gives one reply to one prompt in both. -/
  sameReplies := true
  /-- Premise: if any provider differs, no call is answered in one run and left unanswered in the other. -/
  sameCallsAnswered := true
  /-- Premise: both runs try the same moves in the same order. -/
  sameSchedule := true

/-- The items that a mechanism contributes. -/
def given {α : Type} (mechanism : Bool) (items : List α) : List α := if mechanism then items else []

end Whip.Flow
