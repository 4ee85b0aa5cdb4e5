------------------------------- MODULE Leases -------------------------------
(* A worker's lease. It may run out because nobody could write, so one that  *)
(* has run out is only in doubt, until those who ask about it have seen the  *)
(* store take their own writes for two spells. Every time is a length.       *)
EXTENDS State

Min(a, b) == IF a < b THEN a ELSE b
Less(a, b) == IF a > b THEN a - b ELSE 0

\* `overdue` and `spared` are not in the store. They say whether the worker has been prompt.
Renewed(length, spell) == [
    left |-> length, spell |-> spell, asked |-> FALSE, since |-> 0, doubted |-> 0,
    overdue |-> 0,      \* for how long it has been out while the store could be written
    spared |-> FALSE]   \* whether an outage has begun since it ran out

NoLease == Renewed(0, 0)

\* An outage may lie between two askings, so each counts for one spell at most.
Aged(row, time, outage) ==
    LET most == IF Has("doubt-cap") THEN row.spell ELSE 2 * row.spell
    IN [row EXCEPT !.left = Less(@, time), !.since = IF row.asked THEN Min(@ + time, most) ELSE 0,
                   !.overdue = IF outage THEN @ ELSE Min(@ + Less(time, row.left), row.spell)]

\* The doubt outlasts the outage in which the lease ran out, and one more. A worker that cannot
\* renew before a third is as good as late.
Interrupted(row) ==
    IF row.left > 0 \/ row = NoLease THEN row
    ELSE [row EXCEPT !.spared = TRUE, !.overdue = IF row.spared THEN row.spell ELSE @]

Verdict(row) ==
    IF row.left > 0 THEN "held"
    ELSE IF (Has("doubt") /\ row.doubted + row.since < 2 * row.spell) \/ ~Has("lapse") THEN "doubt" ELSE "lapsed"

Asked(row) ==
    CASE Verdict(row) = "held" -> row
      [] Verdict(row) = "doubt" -> [row EXCEPT !.asked = TRUE, !.since = 0, !.doubted = Min(@ + row.since, 2 * row.spell)]
      [] OTHER -> NoLease

AskingWrites(row) == row.left = 0 /\ row # NoLease /\ Has("doubt-writes")
=============================================================================
