------------------------------- MODULE Waiters ------------------------------
(* One key of a workspace lease, and the instances that wait for it. An      *)
(* instance asks only when it is woken: by a change of the key, or at the    *)
(* time that its last answer named. Every time counts down to 0.             *)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS
    Instances,  \* how many; the first may stop asking for good, and the second may give up
    Slots, Ttl, Grace,
    Removed     \* the mechanisms that a bite takes out; empty in every model
Has(mechanism) == mechanism \notin Removed

VARIABLES
    holds,      \* for each instance, the time that its hold has left, or 0
    queue,      \* the waiters, first to last, each with what is left of its offer
    mood,       \* for each instance, "idle", "awake", "asleep" or "gone"
    alarm       \* for each instance that is asleep, the time until it asks again

vars == <<holds, queue, mood, alarm>>
I == 1..Instances
NoOffer == Grace + 1
Least(numbers) == CHOOSE n \in numbers : \A m \in numbers : n <= m
Less(time) == IF time = 0 THEN 0 ELSE time - 1

Holders == {i \in I : holds[i] > 0}
Free == Slots - Cardinality(Holders)
Places(q, i) == {n \in DOMAIN q : q[n].instance = i}
Without(q, i) == SelectSeq(q, LAMBDA waiter : waiter.instance # i)

\* No one watches the clock: each call drops the offers that ran out, and makes the new ones.
Offered(q, free) ==
    LET kept == SelectSeq(q, LAMBDA waiter : Has("grace") => waiter.offer > 0)
    IN [n \in DOMAIN kept |->
            IF n <= free /\ kept[n].offer = NoOffer THEN [kept[n] EXCEPT !.offer = Grace] ELSE kept[n]]

\* A change of the key's holds or offers is a new stamp, which wakes those who watch it.
Woken(moods) == [i \in I |-> IF moods[i] = "asleep" THEN "awake" ELSE moods[i]]

Want(i) ==
    /\ mood[i] = "idle" /\ holds[i] = 0 /\ mood' = [mood EXCEPT ![i] = "awake"]
    /\ UNCHANGED <<holds, queue, alarm>>

Acquire(i) ==
    LET joined == Offered(IF Places(Offered(queue, Free), i) # {} THEN queue
                          ELSE Append(Without(queue, i), [instance |-> i, offer |-> NoOffer]), Free)
        takes == IF Has("queue") THEN \E n \in Places(joined, i) : n <= Free ELSE Free > 0
        others == IF joined = queue /\ ~takes THEN mood
                  ELSE IF takes \/ Without(joined, i) # Without(queue, i) THEN Woken(mood) ELSE mood
        \* A hold or an offer runs out with no write, so no stamp tells of it.
        ends == {holds[h] : h \in Holders} \cup ({joined[n].offer : n \in DOMAIN joined} \ {0, NoOffer}) IN
    /\ mood[i] = "awake"
    /\ queue' = IF takes THEN Without(joined, i) ELSE joined
    /\ holds' = IF takes THEN [holds EXCEPT ![i] = Ttl] ELSE holds
    /\ mood' = [others EXCEPT ![i] = IF takes THEN "idle" ELSE "asleep"]
    /\ alarm' = [w \in I |-> IF mood'[w] # "asleep" THEN 0
                             ELSE IF w # i THEN alarm[w]
                             ELSE IF Has("alarm") /\ ends # {} THEN Least(ends) ELSE 0]

\* A release, or a wait that has run out.
Leave(i) ==
    /\ holds' = [holds EXCEPT ![i] = 0]
    /\ queue' = Offered(Without(queue, i), Slots - Cardinality(Holders \ {i}))
    /\ mood' = Woken([mood EXCEPT ![i] = "idle"]) /\ alarm' = [w \in I |-> 0]

Release(i) == mood[i] = "idle" /\ holds[i] > 0 /\ Leave(i)
GiveUp(i) == mood[i] = "asleep" /\ Leave(i)

\* It is paused, or no worker serves it.
Vanish(i) ==
    /\ mood' = [mood EXCEPT ![i] = "gone"] /\ alarm' = [alarm EXCEPT ![i] = 0]
    /\ UNCHANGED <<holds, queue>>

\* A waiter that is served asks within the grace time.
Pass ==
    /\ \A n \in DOMAIN queue : queue[n].offer = 1 => mood[queue[n].instance] # "awake"
    /\ holds' = [i \in I |-> Less(holds[i])]
    /\ queue' = [n \in DOMAIN queue |-> [queue[n] EXCEPT !.offer = IF @ = NoOffer THEN @ ELSE Less(@)]]
    /\ mood' = [i \in I |-> IF alarm[i] = 1 THEN "awake" ELSE mood[i]]
    /\ alarm' = [i \in I |-> Less(alarm[i])]

Init == holds = [i \in I |-> 0] /\ queue = <<>> /\ mood = [i \in I |-> "idle"] /\ alarm = [i \in I |-> 0]
Next == Pass \/ Vanish(1) \/ GiveUp(2) \/ \E i \in I : Want(i) \/ Acquire(i) \/ Release(i)

\* No holder has to release.
FairSpec == Init /\ [][Next]_vars /\ SF_vars(Pass) /\ \A i \in I : WF_vars(Acquire(i))
=============================================================================
