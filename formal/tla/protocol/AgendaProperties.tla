-------------------------- MODULE AgendaProperties --------------------------
(* The promises of the agenda, and the module that TLC is given.             *)
EXTENDS Agenda

\* While no turn is under way, an instance with work is held, wanted, or one probe from it.
NoWakeUpIsLost ==
    (\A f \in F : follower[f].turn = NoTurn) =>
        \A i \in I : Work(i) # {} => row[i].holder # Nobody \/ Wanted(i) \/ row[i].wait.stamp = "stale"

\* Every cause is answered, even beside an instance whose work never ends.
NoInstanceStarves ==
    \A i \in {i \in I : ~IsEndless(i)}, cause \in Events \cap {"signal", "topic", "timer", "child"} :
        cause \in Work(i) ~> cause \notin Work(i)
=============================================================================
