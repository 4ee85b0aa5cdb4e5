/-! The mechanisms that the promises rest on. `{}` is the product; a bite turns one off. -/

namespace Whip

structure Mechanisms where
  /-- The type checker refuses arithmetic on an optional. -/
  presentOperands := true
  /-- The type checker knows that two ints may divide to a float. -/
  inexactQuotient := true
  /-- The type checker knows that a float may not fit an int's place. -/
  wholeNumbers := true
  /-- The type checker knows that a map may lack a key. -/
  absentEntries := true
  /-- The type checker knows that a conditional field may be absent. -/
  absentFields := true
  /-- What a query showed is forgotten in a later block. -/
  queriesExpire := true
  /-- A test that does not hold may have faulted, so it shows nothing of a `fit` inside it. -/
  faultsShowNothing := true
  /-- A block that waits for one of several sites knows only what was known at all of them. -/
  everySite := true
  /-- A block may read only the outcomes that must have been seen. -/
  outcomesInScope := true
  /-- The type that the compiler gives a scope is checked against each `resolve`. -/
  resolvesFit := true
  /-- No class has the name of an outcome fact. -/
  outcomeFactsApart := true
  /-- An ordering with a null is false, and no fault. -/
  nullOrdersFalse := true
  /-- `fit` turns an int into a float where the type asks for one. -/
  fitWidens := true
  /-- `fit` refuses a field that the class does not declare. -/
  fitRefusesUndeclared := true
  /-- A discarded block is written to the log. -/
  logDiscards := true
  /-- A commit lists the facts that it consumed. -/
  logConsumed := true
  /-- In a key, each text is preceded by its length. -/
  keyLengths := true
  /-- A key holds the timeline's generation. -/
  keyGeneration := true
  /-- A key holds the firing's fact ordinals. -/
  keyFacts := true
  /-- A key holds the site. -/
  keySite := true
  /-- A float is hashed by its value, as an int is, and not by its bits. -/
  hashByValue := true
  /-- A bucket keeps its facts oldest first. -/
  bucketsOldestFirst := true
  /-- An index only narrows: the guards that it serves are still tested. -/
  recheckGuards := true

end Whip
