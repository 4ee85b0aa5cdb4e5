/-! The mechanisms that the promises rest on. `{}` is the product; a bite turns one off. -/

namespace Whip

structure Mechanisms where
  /-- The type checker refuses arithmetic on an optional. -/
  presentOperands := true
  /-- The type checker knows that two ints may divide to a float. -/
  inexactQuotient := true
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
