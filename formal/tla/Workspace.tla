------------------------------ MODULE Workspace -----------------------------
(* Several instances that write to one workspace, and a clock. A write that  *)
(* fails is a step like any other, so that replay sees it.                   *)
EXTENDS Tracker, Allowances, TLC

CONSTANTS
    Commands,       \* which of `Offered` can happen
    Instances,      \* how many; only the first one ends
    Ttls,           \* of a claim, where 0 is none
    Slots, Cap,
    MaxTime, MaxReleases

VARIABLES
    workspace,
    shown,          \* what the workspace lists now, which replay compares
    lost,           \* the write whose run was lost before it could report, if there is one
    now,
    last,           \* the last command, and its answer
    history         \* what the properties need to remember; it steers nothing

world == [workspace |-> workspace, shown |-> shown, lost |-> lost, now |-> now]
vars == <<workspace, shown, lost, now, last, history>>

Show(w, time) == [
    issues |-> [n \in 1..Issues |-> [
        status |-> w.issues[n].status, releases |-> w.issues[n].releases,
        blockers |-> Blockers(w, n), ready |-> IsReady(w, n, time)]],
    claims |-> Live(w.claims, time), holds |-> Live(w.holds, time), used |-> Used(w, Period(time))]

\* Every effect has its own key. That of a run which reports never comes again, so all such
\* keys are "fresh" here and need no receipt. The run whose key is "lost" may be repeated.
Keys == IF "repeat" \in Commands /\ lost = {} THEN {"fresh", "lost"} ELSE {"fresh"}
\* An instance that has ended starts no write.
Anyone == (1..Instances) \ workspace.ended
\* Longer than any first ttl, so that a renewal always shows.
Renewal == 2
Lags == IF now > 0 THEN {0, 1} ELSE {0}

\* Only the first issue is written to. The others show what a dependency on it does.
TrackerWrites ==
    [do : {"claim"}, key : Keys, by : Anyone, issue : {1}, ttl : Ttls]
    \cup [do : {"renew_claim"}, key : Keys, by : Anyone, issue : {1}, ttl : {Renewal}]
    \cup [do : {"release_claim", "finish"}, key : Keys, by : Anyone, issue : {1}]
LeaseWrites ==
    [do : {"acquire"}, key : Keys, by : Anyone, slots : {Slots}, ttl : {1}]
    \cup [do : {"release_hold"}, key : Keys, by : Anyone]
    \cup [do : {"renew_hold"}, key : Keys, by : Anyone, ttl : {Renewal}]
\* `lag` is the time between a worker's look at the clock and its write.
CounterWrites ==
    [do : {"consume"}, key : Keys, by : Anyone, amount : {1, Cap}, cap : {Cap}, lag : Lags]
    \cup [do : {"consume"}, key : {"fresh"}, by : Anyone, amount : {-1, 0}, cap : {Cap}, lag : {0}]

\* The three parts share only the receipts, so a behaviour keeps to one of them.
Touched == [
    tracker |-> workspace.issues # Empty.issues \/ workspace.claims # {}
        \/ \E write \in lost : "issue" \in DOMAIN write,
    lease |-> workspace.holds # {}
        \/ \E write \in lost : write.do \in {"acquire", "release_hold", "renew_hold"},
    counter |-> workspace.spent # {} \/ \E write \in lost : write.do = "consume"]
Only(part, writes) == IF \E other \in DOMAIN Touched \ {part} : Touched[other] THEN {} ELSE writes

Offered == lost \cup {command \in UNION {
    Only("tracker", TrackerWrites), Only("lease", LeaseWrites), Only("counter", CounterWrites),
    IF Touched.counter THEN {} ELSE [do : {"end"}, by : {1}],
    [do : {"wait"}]
    } : command.do \in Commands}

\* The end of an instance releases its claims, and that counts as their release.
EndInstance(w, instance) ==
    LET kept(rows) == rows \ HeldBy(rows, instance)
        released(n) == Cardinality(HeldBy(Live(ClaimsOn(w, n), now), instance))
        ended == [w EXCEPT !.ended = @ \cup {instance}]
    IN Gives(0, IF ~Has("end-frees") THEN ended ELSE [ended EXCEPT
        !.claims = kept(@), !.holds = kept(@),
        !.issues = [n \in 1..Issues |-> [@[n] EXCEPT !.releases = @ + released(n)]]])

Apply(w, c) ==
    CASE c.do = "claim" -> ClaimIssue(w, c.by, c.issue, c.ttl, now)
      [] c.do = "renew_claim" -> RenewClaim(w, c.by, c.issue, c.ttl, now)
      [] c.do = "release_claim" -> ReleaseIssue(w, c.issue, now)
      [] c.do = "finish" -> FinishIssue(w, c.issue)
      [] c.do = "acquire" -> Acquire(w, c.by, c.slots, c.ttl, now)
      [] c.do = "renew_hold" -> RenewHold(w, c.by, c.ttl, now)
      [] c.do = "release_hold" -> ReleaseHold(w, c.by, now)
      [] c.do = "consume" -> Consume(w, c.amount, c.cap, now - c.lag)
      [] c.do = "end" -> EndInstance(w, c.by)
      [] c.do = "wait" -> Gives(0, w)

IsLost(command) == "key" \in DOMAIN command /\ command.key = "lost"

\* A write and its receipt are one transaction. A write that changed nothing has a receipt too.
Execute(w, command) ==
    LET first == Apply(w, command)
        noted == Has("receipt") /\ (Has("receipt-always") \/ first.state # w)
    IN IF ~IsLost(command) THEN first
       ELSE IF w.receipts # {} THEN [answer |-> CHOOSE a \in w.receipts : TRUE, state |-> w]
       ELSE [first EXCEPT !.state.receipts = IF noted THEN {first.answer} ELSE {}]

Remember(command, answer) ==
    LET did(name) == command.do = name /\ answer.refusal = "" IN
    IF command \in lost THEN history ELSE [
        first |-> IF IsLost(command) THEN {answer} ELSE history.first,
        finishes |-> IF ~did("finish") THEN history.finishes
            ELSE [history.finishes EXCEPT ![command.issue] = @ + 1],
        granted |-> IF ~did("consume") THEN history.granted
            ELSE [history.granted EXCEPT ![Period(now - command.lag)] = @ + command.amount]]

Init ==
    /\ workspace = Empty
    /\ now = 0
    /\ shown = Show(workspace, now)
    /\ lost = {}
    /\ last = [command |-> [do |-> "start"], refusal |-> ""]
    /\ history = [
        first |-> {},                               \* the answer that the lost run got
        finishes |-> [n \in 1..Issues |-> 0],       \* how many were told that they finished it
        granted |-> [p \in 0..MaxTime |-> 0]]       \* the amounts that were told Ok, by period

Next ==
    \E command \in Offered : \E result \in {Execute(workspace, command)} :
        /\ workspace' = result.state
        /\ now' = IF command.do = "wait" THEN now + 1 ELSE now
        /\ now' <= MaxTime /\ \A n \in 1..Issues : workspace'.issues[n].releases <= MaxReleases
        /\ shown' = Show(workspace', now')
        /\ lost' = IF IsLost(command) THEN {command} ELSE lost
        /\ last' = [command |-> command] @@ result.answer
        /\ history' = Remember(command, result.answer)

Spec == Init /\ [][Next]_vars
View == <<world, history>>

\* For the edge graph, with `VIEW world`.
PrintingNext ==
    Next /\ PrintT("EDGE;" \o ToString(world) \o ";" \o ToString(last') \o ";" \o ToString(world'))
PrintingSpec == Init /\ [][PrintingNext]_vars
=============================================================================
