-------------------------------- MODULE Rows --------------------------------
(* The workspace's state, and what the tracker and the leases have in common.*)
(* It has one lease key and one counter key, and instances are numbers.      *)
EXTENDS Integers, Sequences, FiniteSets

CONSTANTS
    Issues,     \* how many are filed at the start
    Removed     \* the mechanisms that a bite takes out; empty in every model
Has(mechanism) == mechanism \notin Removed

\* Each issue depends on those before it.
Empty == [
    issues |-> [n \in 1..Issues |-> [status |-> "open", releases |-> 0, needs |-> 1..(n - 1)]],
    \* An expired row stays, so that the traces try every command on one.
    claims |-> {}, holds |-> {},
    spent |-> {},       \* a row for each period in which something was spent
    ended |-> {},       \* the instances that have ended
    receipts |-> {}]    \* the first answer to each key

Never == 0
Expiry(ttl, now) == IF ttl = 0 THEN Never ELSE now + ttl
Live(rows, now) == {row \in rows : Has("expiry") => row.expires = Never \/ now < row.expires}
HeldBy(rows, instance) == {row \in rows : row.holder = instance}
Renewable(rows, instance, now) ==
    HeldBy(IF Has("renew-live") THEN Live(rows, now) ELSE rows, instance)

\* `value` is the number in the answer, if it has one: an expiry, what remains, or 1 for true.
Gives(value, w) == [answer |-> [refusal |-> "", value |-> value], state |-> w]
Refuses(refusal, w) == [answer |-> [refusal |-> refusal, value |-> 0], state |-> w]
=============================================================================
