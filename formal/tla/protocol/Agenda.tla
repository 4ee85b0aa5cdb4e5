------------------------------- MODULE Agenda -------------------------------
(* How followers share out instances, and why none sleeps through its work.  *)
(* An instance is only its causes to move. The first one may also wait for a *)
(* topic, a timer, or the second as its child. Notifications are left out:   *)
(* they only make a follower pick sooner.                                    *)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS
    Followers,  \* how many; only the first one crashes
    Instances,  \* how many
    Events,     \* which causes and faults can happen
    Removed     \* the mechanisms that a bite takes out; empty in every model
Has(mechanism) == mechanism \notin Removed

VARIABLES
    causes,     \* for each instance, what is true now that its rules have not answered
    invoke,     \* the parent's effect: "none", "pending", "settled" or "retried"
    child,      \* "running", "ended", or "noted" while its note to the parent is there
    timer,      \* "none", "set" or "rung"
    row,        \* each instance's row of the agenda
    line,       \* the instances that want picking, oldest first
    follower,
    probed      \* whether a probe has seen the topic's present stamp; only a bite reads it

vars == <<causes, invoke, child, timer, row, line, follower, probed>>
I == 1..Instances
F == 1..Followers
Parent == 1
Child == 2
Nobody == 0
Range(sequence) == {sequence[n] : n \in DOMAIN sequence}

\* What an instance sleeps on. A stamp never recurs, so it is only "current" or "stale".
NoWait == [time |-> FALSE, stamp |-> "none"]
NoTurn == [instance |-> 0, stage |-> "none", saw |-> {}, whole |-> FALSE, wait |-> NoWait]
Fresh(alive) == [
    alive |-> alive, rotation |-> <<>>, turn |-> NoTurn,
    unanswered |-> FALSE,   \* whether its last pick gave an error
    resting |-> {}]         \* the instances that it has yet to put back, each with its wait

IsBetweenTurns(f) == follower[f].alive /\ follower[f].turn = NoTurn
IsEndless(i) == "endless" \in Events /\ i = 1

Wanted(i) == row[i].due \/ row[i].lapsed \/ (row[i].wait.time /\ timer = "rung")

Work(i) ==
    causes[i] \cup IF i = Parent /\ invoke \in {"pending", "retried"} /\ child # "running"
                   THEN {"child"} ELSE {}

\* A retried `invoke` has the same child, whose note the first settle deleted.
Visible(i) ==
    IF child = "noted" \/ (invoke = "retried" /\ Has("retry-reads-child"))
    THEN Work(i) ELSE Work(i) \ {"child"}

Joined(rotation, i) == IF i \in Range(rotation) THEN rotation ELSE Append(rotation, i)
RECURSIVE JoinedAll(_, _)
JoinedAll(rotation, all) ==
    IF all = {} THEN rotation
    ELSE LET i == CHOOSE i \in all : TRUE IN JoinedAll(Joined(rotation, i), all \ {i})

MadeDue(rows, i) == [rows EXCEPT ![i].due = TRUE]

\* After an append, no other view is the whole log.
Outdated(followers, i) ==
    [f \in F |-> IF followers[f].turn.instance = i
                 THEN [followers[f] EXCEPT !.turn.whole = FALSE] ELSE followers[f]]

------------------------------------------------------------------------------
\* The world.

\* `by` is a follower in the turn of another instance, or Nobody for any other process.
Signal(i, by) ==
    /\ "signal" \notin causes[i]
    /\ IF by = Nobody THEN "signal" \in Events
       ELSE "neighbour" \in Events /\ follower[by].turn.instance \notin {0, i}
    /\ causes' = [causes EXCEPT ![i] = @ \cup {"signal"}]
    /\ row' = IF ~Has("append-wakes") \/ (~Has("own-turn") /\ by # Nobody /\ row[i].holder = by)
              THEN row ELSE MadeDue(row, i)
    /\ follower' = Outdated(follower, i)
    /\ UNCHANGED <<invoke, child, timer, probed>>

Aged(wait) == IF wait.stamp = "current" THEN [wait EXCEPT !.stamp = "stale"] ELSE wait

\* An issue is filed, a file grows or a slot is freed. The agenda is not written.
Change ==
    /\ "topic" \in Events /\ "topic" \notin causes[1]
    /\ causes' = [causes EXCEPT ![1] = @ \cup {"topic"}]
    /\ row' = [row EXCEPT ![1].wait = Aged(@)]
    /\ follower' = [f \in F |-> [follower[f] EXCEPT
            !.turn.wait = Aged(@), !.resting = {[rest EXCEPT !.wait = Aged(@)] : rest \in @}]]
    /\ probed' = Has("probe-always")
    /\ UNCHANGED <<invoke, child, timer>>

Ring ==
    /\ timer = "set" /\ timer' = "rung"
    /\ causes' = [causes EXCEPT ![1] = @ \cup {"timer"}]
    /\ UNCHANGED <<invoke, child, row, follower, probed>>

Retry ==
    /\ "retry" \in Events /\ invoke = "settled" /\ invoke' = "retried"
    /\ row' = MadeDue(row, Parent)
    /\ follower' = Outdated(follower, Parent)
    /\ UNCHANGED <<causes, child, timer, probed>>

Crash ==
    /\ "crash" \in Events /\ follower[1].alive
    /\ follower' = [follower EXCEPT ![1] = Fresh(FALSE)]
    /\ UNCHANGED <<causes, invoke, child, timer, row, probed>>

\* A follower that lives extends all its holds, even those that it does not know of.
IsAbandoned(i) == row[i].holder # Nobody /\ ~follower[row[i].holder].alive

Lapse(i) ==
    /\ Has("lapse") /\ row[i].holder # Nobody /\ ("stall" \in Events \/ IsAbandoned(i))
    /\ row' = [row EXCEPT ![i].lapsed = TRUE]
    /\ UNCHANGED <<causes, invoke, child, timer, follower, probed>>

------------------------------------------------------------------------------
\* A follower.

Answers == IF "answer" \in Events THEN BOOLEAN ELSE {TRUE}

Pickable(f) == SelectSeq(line, LAMBDA i : row[i].holder \in {Nobody, f} \/ row[i].lapsed)

\* A pick that gives an error may have cleared `due`, and may have taken what the follower never
\* hears of. So no older turn may still be waiting to be put back, and the next pick gives all
\* that the follower holds.
Pick(f, answered) ==
    LET first == IF Has("oldest-first") THEN {Head(Pickable(f))} ELSE Range(Pickable(f))
        own == {i \in I : row[i].holder = f /\ follower[f].unanswered /\ Has("pick-again")} IN
    /\ IsBetweenTurns(f) /\ (Has("put-back-first") => follower[f].resting = {})
    /\ \E taken \in IF Pickable(f) = <<>> THEN {own} ELSE {own \cup {i} : i \in first} :
        /\ taken # {}
        /\ row' = [i \in I |-> IF i \notin taken THEN row[i] ELSE
                [due |-> row[i].due /\ ~Has("pick-first"), holder |-> f, lapsed |-> FALSE, wait |-> NoWait]]
        /\ follower' = IF ~answered THEN [follower EXCEPT ![f].unanswered = TRUE] ELSE [follower EXCEPT
                ![f].unanswered = FALSE, ![f].rotation = JoinedAll(@, taken),
                ![f].resting = {rest \in @ : rest.instance \notin taken}]
    /\ UNCHANGED <<causes, invoke, child, timer, probed>>

Stamp(i) == IF "topic" \in Events /\ i = 1 THEN "current" ELSE "none"

Begin(f) ==
    /\ IsBetweenTurns(f) /\ follower[f].rotation # <<>>
    /\ LET i == Head(follower[f].rotation)
       IN follower' = [follower EXCEPT
            ![f].rotation = Tail(@),
            ![f].turn = [NoTurn EXCEPT !.instance = i, !.stage = "read", !.wait.stamp = Stamp(i)]]
    /\ UNCHANGED <<causes, invoke, child, timer, row, probed>>

CatchUp(f) ==
    /\ follower[f].turn.stage = "read"
    /\ follower' = [follower EXCEPT ![f].turn = [@ EXCEPT
            !.stage = "act", !.saw = Visible(follower[f].turn.instance), !.whole = TRUE,
            !.wait.time = follower[f].turn.instance = 1 /\ timer = "set" /\ Has("time")]]
    /\ UNCHANGED <<causes, invoke, child, timer, row, probed>>

Rest(f) ==
    LET turn == follower[f].turn
        i == turn.instance
        wait == IF Has("stamp-first") THEN turn.wait ELSE [turn.wait EXCEPT !.stamp = Stamp(i)] IN
    /\ turn.stage = "act" /\ turn.saw = {}
    /\ follower' = [follower EXCEPT
            ![f].turn = NoTurn, ![f].resting = @ \cup {[instance |-> i, wait |-> wait]}]
    /\ row' = IF Has("pick-first") THEN row ELSE [row EXCEPT ![i].due = FALSE]
    /\ UNCHANGED <<causes, invoke, child, timer, probed>>

\* The instance gets another turn, as it does after an error.
Yielded(followers, f) ==
    LET i == followers[f].turn.instance IN
    IF ~Has("bounded-turn") THEN [followers EXCEPT ![f].turn.stage = "read"]
    ELSE [followers EXCEPT
            ![f].turn = NoTurn, ![f].rotation = IF Has("rotation") THEN Append(@, i) ELSE <<i>> \o @]

Conflict(f) ==
    /\ follower[f].turn.stage = "act" /\ follower[f].turn.saw # {} /\ ~follower[f].turn.whole
    /\ follower' = Yielded(follower, f)
    /\ UNCHANGED <<causes, invoke, child, timer, row, probed>>

\* One append answers all that the turn saw. The child ends with its first.
Commit(f) ==
    LET turn == follower[f].turn
        i == turn.instance
        ends == "child" \in Events /\ i = Child /\ child = "running"
        notes == ends /\ Has("note-with-end")
        rows == IF row[i].holder = f THEN row ELSE MadeDue(row, i) IN
    /\ turn.stage = "act" /\ turn.saw # {} /\ turn.whole
    /\ causes' = IF IsEndless(i) THEN causes ELSE [causes EXCEPT ![i] = @ \ turn.saw]
    /\ invoke' = IF "child" \in turn.saw THEN "settled" ELSE invoke
    /\ child' = IF notes THEN "noted" ELSE IF ends \/ "child" \in turn.saw THEN "ended" ELSE child
    /\ row' = IF notes /\ (Has("end-wakes-own") \/ row[Parent].holder # f)
              THEN MadeDue(rows, Parent) ELSE rows
    /\ follower' = IF ends /\ ~notes THEN [Outdated(follower, i) EXCEPT ![f].turn.stage = "note"]
                   ELSE Yielded(Outdated(follower, i), f)
    /\ UNCHANGED <<timer, probed>>

\* Only a bite gets here.
NoteLate(f) ==
    /\ follower[f].turn.stage = "note"
    /\ child' = "noted" /\ row' = MadeDue(row, Parent) /\ follower' = Yielded(follower, f)
    /\ UNCHANGED <<causes, invoke, timer, probed>>

\* With no answer, the follower tries again.
PutBack(f, answered) ==
    /\ IsBetweenTurns(f)
    /\ \E rest \in follower[f].resting :
        /\ row' = IF Has("holder-only") /\ row[rest.instance].holder # f THEN row
                  ELSE [row EXCEPT ![rest.instance] = [
                    due |-> @.due /\ Has("keep-due"), holder |-> Nobody, lapsed |-> FALSE,
                    wait |-> IF @.due /\ Has("keep-due") THEN NoWait ELSE rest.wait]]
        /\ follower' = IF answered THEN [follower EXCEPT ![f].resting = @ \ {rest}] ELSE follower
    /\ UNCHANGED <<causes, invoke, child, timer, probed>>

\* A watch may be put back with a stamp that a probe has already seen go out of date.
Probe(f) ==
    /\ IsBetweenTurns(f) /\ (Has("probe-always") \/ ~probed) /\ probed' = TRUE
    /\ row' = [i \in I |-> IF row[i].wait.stamp = "stale"
                           THEN [row[i] EXCEPT !.due = TRUE, !.wait = NoWait] ELSE row[i]]
    /\ UNCHANGED <<causes, invoke, child, timer, follower>>

Turn(f) == Begin(f) \/ CatchUp(f) \/ Rest(f) \/ Conflict(f) \/ Commit(f) \/ NoteLate(f)

------------------------------------------------------------------------------
\* An instance keeps its place in the line for as long as it is wanted.
Lined(action) ==
    /\ action
    /\ LET wanted == {i \in I : Wanted(i)}'
       IN line' = JoinedAll(SelectSeq(line, LAMBDA i : i \in wanted), wanted)

Init ==
    /\ causes = [i \in I |-> IF IsEndless(i) \/ ("child" \in Events /\ i = Child) THEN {"start"} ELSE {}]
    /\ invoke = IF "child" \in Events THEN "pending" ELSE "none"
    /\ child = "running"
    /\ timer = IF "timer" \in Events THEN "set" ELSE "none"
    /\ row = [i \in I |-> [due |-> TRUE, holder |-> Nobody, lapsed |-> FALSE, wait |-> NoWait]]
    /\ line = [i \in I |-> i]
    /\ follower = [f \in F |-> Fresh(TRUE)]
    /\ probed = TRUE

Next == Lined(
    \/ Change \/ Ring \/ Retry \/ Crash
    \/ \E i \in I : Lapse(i) \/ \E by \in F \cup {Nobody} : Signal(i, by)
    \/ \E f \in F : Turn(f) \/ Probe(f) \/ \E answered \in Answers : Pick(f, answered) \/ PutBack(f, answered))

\* A follower picks, puts back and probes between turns, and not every pick loses its answer.
Fairness ==
    /\ \A i \in I : WF_vars(Lined(IsAbandoned(i) /\ Lapse(i)))
    /\ \A f \in F :
        /\ WF_vars(Lined(Turn(f)))
        /\ SF_vars(Lined(Pick(f, TRUE)))
        /\ SF_vars(Lined(PutBack(f, TRUE)))
        /\ SF_vars(Lined(Probe(f)))

FairSpec == Init /\ [][Next]_vars /\ Fairness
=============================================================================
