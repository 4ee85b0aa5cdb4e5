----------------------------- MODULE RunsModel ------------------------------
(* Runs, with the kernel and the programs of the lifecycle model. A process  *)
(* runs one command at a time, and only the first one meets faults. The unit *)
(* of time is a lease's length, and a spell's.                               *)
EXTENDS Runs

CONSTANTS
    Program, Workers, Ordinals, Reports, Repeatable, MaxGeneration, MaxOutcomes,    \* as in System
    Claimants,  \* how many of the processes run commands
    Commands,   \* which of the lifecycle's commands go through `Transact`
    Kind,       \* "commands" or "workspace"
    Troubles    \* which of "time", "stall", "crash", "answer", "outage" and "recover" can happen

P == 1..Workers
Answers(p) == IF p = 1 /\ "answer" \in Troubles THEN BOOLEAN ELSE {TRUE}

\* The lifecycle model, as a function of this one. Its `last` and `history` steer nothing.
Owed(p) == {r \in runs[p] : r.phase # "sent"}
L == INSTANCE System WITH
    kernel <- log.state,
    held <- [p \in P |-> IF Owed(p) = {} THEN [effect |-> 0, attempt |-> 0, generation |-> 0]
                         ELSE (CHOOSE r \in Owed(p) : TRUE).run],
    now <- 0, last <- 0, history <- 0,
    Commands <- Commands \cup {"claim", "settle", "lose", "crash"},
    Cuts <- {"a"}, Candidates <- {}, Policies <- {}, MaxTime <- 0, MaxEpoch <- 0

\* A process that runs no command may still declare a run lost, and be an operator.
IsOperator(p) == p > Claimants

Others(p) ==
    {c \in L!Offered : c.do \in Commands /\ L!WithinBounds(c) /\ (c.do = "step" \/ IsOperator(p))}

\* With nothing to append, a process meets no conflict, so it must read of its own accord.
CatchUp(p) == (Has("catch-up") \/ runs[p] # {}) /\ Read(p)

KeepLease(p) ==
    /\ Kind = "commands" /\ ~IsOperator(p) /\ (runs[p] # {} \/ Waiting(Seen(p)) # {})
    /\ Renew(p, 1, 1)

Give(p, command, answered) ==
    \E answer \in {L!Execute(Seen(p), command)} : answer.state # Seen(p) /\ Transact(p, answer, answered)

Work(p, answered) ==
    IF Kind = "workspace"
    THEN \E e \in Ordinals : Write(p, e, 0) \/ \E status \in Reports : RecordRun(p, e, 0, status, answered)
    ELSE \/ runs[p] = {} /\ ~IsOperator(p) /\ \E e \in Ordinals :
                ClaimRun(p, e, 0, answered) \/ StartUnclaimed(p, e, 0)
         \/ \E r \in runs[p] :
                \/ StartRun(p, r) \/ Forget(p, r) \/ SettleRun(p, r, r.result, answered)
                \/ TRUE \in Repeatable /\ HandBack(p, r, answered)
                \/ \E result \in Reports : EndRun(p, r, result)
         \/ \E w \in P : (RunsOf(view[p], w) # {} \/ ~Has("claim-then-lease")) /\ Ask(p, w)
         \/ \E e \in Running(Seen(p)), repeatable \in Repeatable :
                LoseRun(p, CurrentRun(Seen(p), e), repeatable, answered)

Init == Begin(P, Start(Program))

Next ==
    \/ \E p \in P :
        \/ CatchUp(p)
        \/ KeepLease(p)
        \/ \E answered \in Answers(p) : Work(p, answered) \/ \E c \in Others(p) : Give(p, c, answered)
    \/ "time" \in Troubles /\ Pass(1)
    \/ "stall" \in Troubles /\ Stall(1)
    \/ "crash" \in Troubles /\ Crash(1)
    \/ "outage" \in Troubles /\ (BeginOutage \/ EndOutage)
    \/ "recover" \in Troubles /\ Recover(Workers)

\* A view's length matters only as whole or not, and a suspicion only until its run is over.
Over == {run \in UNION {suspects[p] : p \in P} : Has("claim-then-lease") /\ ~IsCurrent(log.state, run)}
Prefix(prefix) == [prefix EXCEPT !.length = prefix.length = log.length]
View == <<Prefix(log), [p \in P |-> IF IsAlive(p) THEN <<Prefix(view[p])>> ELSE <<>>],
          [p \in P |-> suspects[p] \ Over], runs, lease, health, outage, receipts, past>>

\* Strong fairness of a step, written out: under ENABLED, TLC takes exponential time for `Step`.
CanStep(p) == IsAlive(p) /\ ~outage /\ view[p] = log /\ Step(log.state, 0) # log.state
Steps == []<>(\E p \in P : CanStep(p)) => []<><<log'.state = Step(log.state, 0)>>_(log.state)

\* Outages end, time passes between them, and a process that lives keeps trying.
Fairness ==
    /\ WF_protocol(EndOutage) /\ Steps
    /\ SF_protocol(\E w \in P : ~IsAlive(w) /\ Pass(1) /\ lease'[w] # lease[w])
    /\ \A p \in P :
        /\ SF_protocol(KeepLease(p))
        /\ SF_View(CatchUp(p) \/ Work(p, TRUE))

Spec == Init /\ [][Next]_protocol
FairSpec == Spec /\ Fairness
=============================================================================
