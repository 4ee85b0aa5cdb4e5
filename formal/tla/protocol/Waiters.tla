------------------------------- MODULE Waiters ------------------------------
(* One key of a workspace lease, and the instances that wait for it. A       *)
(* waiter sleeps until a follower finds that it has been offered a slot.     *)
(* Every time counts down to 0.                                              *)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS
    Instances,  \* how many; the first may stop asking for good, and the second may give up
    Slots, Ttl, Grace,
    Removed     \* the mechanisms that a bite takes out; empty in every model
Has(mechanism) == mechanism \notin Removed

VARIABLES
    holds,      \* for each instance, the time that its hold has left, or 0
    queue,      \* the waiters, first to last, each with what is left of its offer
    granted,    \* those for which a slot was taken, and whose logs do not say so yet
    mood        \* for each instance, "idle", "awake", "asleep" or "gone"

vars == <<holds, queue, granted, mood>>
I == 1..Instances
NoOffer == Grace + 1
Less(time) == IF time = 0 THEN 0 ELSE time - 1

Holders == {i \in I : holds[i] > 0}
Free == Slots - Cardinality(Holders)
Waits(i) == mood[i] \in {"awake", "asleep"}
Places(q, i) == {n \in DOMAIN q : q[n].instance = i}
Without(q, i) == SelectSeq(q, LAMBDA waiter : waiter.instance # i)

\* No one watches the clock: each write drops the offers that ran out, and makes the new ones.
Offered(q, free) ==
    LET kept == SelectSeq(q, LAMBDA waiter : Has("grace") => waiter.offer > 0)
    IN [n \in DOMAIN kept |->
            IF n <= free /\ kept[n].offer = NoOffer THEN [kept[n] EXCEPT !.offer = Grace] ELSE kept[n]]

Want(i) ==
    /\ mood[i] = "idle" /\ holds[i] = 0 /\ mood' = [mood EXCEPT ![i] = "awake"]
    /\ UNCHANGED <<holds, queue, granted>>

\* A worker that is no follower may ask for one that sleeps, and may die before it settles.
Ask(i, settles) ==
    LET joined == Offered(IF Places(queue, i) # {} THEN queue
                          ELSE Append(queue, [instance |-> i, offer |-> NoOffer]), Free)
        takes == IF Has("queue") THEN \E n \in Places(joined, i) : n <= Free ELSE Free > 0 IN
    /\ i \notin granted
    /\ queue' = IF takes THEN Without(joined, i) ELSE joined
    /\ holds' = IF takes THEN [holds EXCEPT ![i] = Ttl] ELSE holds
    /\ mood' = [mood EXCEPT ![i] = IF takes /\ settles THEN "idle" ELSE "asleep"]
    /\ granted' = IF takes /\ ~settles THEN granted \cup {i} ELSE granted

\* A key that has taken a slot gets the same answer again.
Acquire(i) ==
    /\ mood[i] = "awake"
    /\ \/ Ask(i, TRUE)
       \/ /\ i \in granted /\ granted' = granted \ {i} /\ mood' = [mood EXCEPT ![i] = "idle"]
          /\ UNCHANGED <<holds, queue>>

AskAndDie(i) == mood[i] = "asleep" /\ Ask(i, FALSE)

\* A release, or a wait that has run out.
Leave(i) ==
    /\ holds' = [holds EXCEPT ![i] = 0]
    /\ queue' = Offered(Without(queue, i), Slots - Cardinality(Holders \ {i}))
    /\ mood' = [mood EXCEPT ![i] = "idle"] /\ UNCHANGED granted

Release(i) == mood[i] = "idle" /\ holds[i] > 0 /\ Leave(i)
GiveUp(i) == mood[i] = "asleep" /\ Leave(i)

\* A follower passes on the slots that time has freed, and wakes those who have had an offer.
Look ==
    /\ queue' = IF Has("look") THEN Offered(queue, Free) ELSE queue
    /\ LET offered == {queue'[n].instance : n \in {n \in DOMAIN queue' : queue'[n].offer # NoOffer}}
                \cup IF Has("taker-is-woken") THEN granted ELSE {}
       IN mood' = [i \in I |-> IF mood[i] = "asleep" /\ i \in offered THEN "awake" ELSE mood[i]]
    /\ UNCHANGED <<holds, granted>>

\* It is paused, or no worker serves it.
Vanish(i) == mood' = [mood EXCEPT ![i] = "gone"] /\ UNCHANGED <<holds, queue, granted>>

\* A waiter that is served is woken, and asks, within the grace time.
Pass ==
    /\ \A n \in DOMAIN queue : queue[n].offer = 1 => ~Waits(queue[n].instance)
    /\ holds' = [i \in I |-> Less(holds[i])]
    /\ queue' = [n \in DOMAIN queue |-> [queue[n] EXCEPT !.offer = IF @ = NoOffer THEN @ ELSE Less(@)]]
    /\ UNCHANGED <<granted, mood>>

Init == holds = [i \in I |-> 0] /\ queue = <<>> /\ granted = {} /\ mood = [i \in I |-> "idle"]
Next ==
    \/ Pass \/ Look \/ Vanish(1) \/ GiveUp(2) \/ AskAndDie(Instances)
    \/ \E i \in I : Want(i) \/ Acquire(i) \/ Release(i)

\* No holder has to release.
FairSpec ==
    Init /\ [][Next]_vars /\ SF_vars(Pass) /\ WF_vars(Look) /\ \A i \in I : WF_vars(Acquire(i))
=============================================================================
