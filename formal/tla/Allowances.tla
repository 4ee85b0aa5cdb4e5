----------------------------- MODULE Allowances -----------------------------
(* A lease with slots, and a counter with a cap.                             *)
EXTENDS Rows

\* The clock's unit is the counter's period.
Period(now) == now

WithHold(w, instance, expires) ==
    [w EXCEPT !.holds = (@ \ HeldBy(@, instance)) \cup {[holder |-> instance, expires |-> expires]}]

\* A holder that asks again keeps its slot and its expiry.
Acquire(w, instance, slots, ttl, now) ==
    LET live == Live(w.holds, now) IN
    IF HeldBy(live, instance) # {} THEN Gives(0, w)
    ELSE IF Has("slots") /\ Cardinality(live) >= slots THEN Refuses("contended", w)
    ELSE Gives(0, WithHold(w, instance, now + ttl))

RenewHold(w, instance, ttl, now) ==
    IF Renewable(w.holds, instance, now) = {} THEN Refuses("not_held", w)
    ELSE Gives(now + ttl, WithHold(w, instance, now + ttl))

ReleaseHold(w, instance, now) ==
    LET own == HeldBy(Live(w.holds, now), instance)
    IN Gives(Cardinality(own), [w EXCEPT !.holds = @ \ own])

SpentIn(w, period) == {row \in w.spent : row.period = period}
Used(w, period) ==
    IF SpentIn(w, period) = {} THEN 0 ELSE (CHOOSE r \in SpentIn(w, period) : TRUE).used

\* Each period has its own row, so a write that read the clock in an earlier one resets nothing.
Consume(w, amount, cap, now) ==
    LET period == Period(now)
        total == Used(w, period) + amount
        others == IF Has("own-period") THEN w.spent \ SpentIn(w, period) ELSE {}
    IN IF amount < 0 \/ (Has("cap") /\ total > cap)
       THEN [Refuses("over", w) EXCEPT !.answer.value = cap - Used(w, period)]
       ELSE Gives(cap - total, IF amount = 0 THEN w
            ELSE [w EXCEPT !.spent = others \cup {[period |-> period, used |-> total]}])
=============================================================================
