-------------------------- MODULE WaitersProperties -------------------------
(* The promises of a lease's queue, and the module that TLC is given.        *)
EXTENDS Waiters

\* Whoever takes a slot leaves one for each served waiter that came before it.
WaitersKeepOrder == [][\A i \in Holders' \ Holders :
    LET ahead == {n \in DOMAIN queue : Waits(queue[n].instance) /\ \A own \in Places(queue, i) : n < own}
    IN Cardinality(ahead) < Free]_vars

\* The last instance neither vanishes nor gives up, so only a slot ends its wait.
NoWaiterStarves == Waits(Instances) ~> ~Waits(Instances)
=============================================================================
