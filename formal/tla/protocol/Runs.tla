-------------------------------- MODULE Runs --------------------------------
(* The processes that share one instance's log, and how each runs an effect. *)
(* Any process may act at any time, so nothing here depends on the agenda.   *)
(* RunsModel lets TLC choose among these actions, and Histories takes them   *)
(* in the order in which real processes did.                                 *)
EXTENDS Lifecycle, Leases, TLC

VARIABLES
    log,        \* its length, the state that it folds to, and who claimed each effect last
    view,       \* for each process, the same of the prefix that it has read
    runs,       \* for each process, the runs that it keeps in memory
    suspects,   \* for each process, the runs that it found to have no lease
    lease,      \* for each process, its lease
    health,     \* for each process, "prompt", "slow" or "dead"
    outage,     \* whether the store takes no writes
    receipts,   \* the keys that the workspace has seen
    past        \* what the properties need to remember; it steers nothing

store == <<log, lease, outage, receipts>>
memory == <<view, runs, suspects>>
protocol == <<store, memory, health, past>>
Processes == DOMAIN view

Begin(processes, state) ==
    /\ log = [length |-> 0, state |-> state, claimant |-> <<>>]
    /\ view = [p \in processes |-> log]
    /\ runs = [p \in processes |-> {}] /\ suspects = [p \in processes |-> {}]
    /\ lease = [p \in processes |-> NoLease] /\ health = [p \in processes |-> "prompt"]
    /\ outage = FALSE /\ receipts = {}
    /\ past = [claimed |-> {}, started |-> {}, written |-> {}, lost |-> {}, repeated |-> {}]

IsAlive(p) == health[p] # "dead"
Seen(p) == view[p].state
IsCurrent(s, run) == run.effect \in Running(s) /\ run = CurrentRun(s, run.effect)

\* What the outside world knows an effect by, and one attempt at it.
KeyOf(s, e) == <<s.effects[e].key, e>>
AttemptOf(s, e) == <<KeyOf(s, e), s.effects[e].attempts>>

\* A run in memory is "claimed", "started" and "ended" in turn. It is "sent" once its result is in
\* the log, but the process was not told. It is "void" if its claim gave an error or was handed back.
Kept(s, e, phase) ==
    [run |-> CurrentRun(s, e), attempt |-> AttemptOf(s, e), phase |-> phase, result |-> ""]
Replace(p, old, new) == runs' = [runs EXCEPT ![p] = (@ \ old) \cup new]
InHand(p) == {r \in runs[p] : r.phase \in {"claimed", "started", "ended"}}

------------------------------------------------------------------------------
\* The log.

Read(p) ==
    /\ IsAlive(p) /\ view' = [view EXCEPT ![p] = log]
    /\ UNCHANGED <<store, runs, suspects, health, past>>

\* An append that is refused, or fails before it takes effect, changes nothing and is no step.
Appends(p, state, claimant, answered) ==
    /\ IsAlive(p) /\ ~outage
    /\ Has("conditional") => view[p].length = log.length
    /\ log' = [length |-> log.length + 1, state |-> state, claimant |-> claimant]
    /\ view' = IF answered THEN [view EXCEPT ![p] = log'] ELSE view
    /\ UNCHANGED <<lease, outage, receipts, health>>

Accepts(p, answer, answered) ==
    answer.refusal = "" /\ Appends(p, answer.state, view[p].claimant, answered)

\* A step, a tick or an operator's command, with the answer that it got on the process's view.
Transact(p, answer, answered) == Accepts(p, answer, answered) /\ UNCHANGED <<runs, suspects, past>>

------------------------------------------------------------------------------
\* Commands: claim, start, settle.

\* A slow process may have renewed long before its claim lands.
ClaimRun(p, e, now, answered) ==
    \E answer \in {Claim(Seen(p), e, now)} :
        /\ answer.refusal = ""
        /\ Has("lease-first") => lease[p].overdue < lease[p].spell \/ health[p] = "slow"
        /\ Appends(p, answer.state, (e :> p) @@ view[p].claimant, answered)
        /\ Replace(p, {}, {Kept(answer.state, e, IF answered THEN "claimed" ELSE "void")})
        /\ past' = [past EXCEPT !.claimed = @ \cup {AttemptOf(answer.state, e)}]
        /\ UNCHANGED suspects

Launch(p, old, r) ==
    /\ IsAlive(p) /\ Replace(p, old, {[r EXCEPT !.phase = "started"]})
    /\ past' = [past EXCEPT !.started = @ \cup {r.attempt},
                            !.repeated = @ \cup (past.started \cap {r.attempt})]
    /\ UNCHANGED <<store, view, suspects, health>>

\* It does not look at the log again, so a run that is already lost may still start.
StartRun(p, r) == r.phase = "claimed" /\ Launch(p, {r}, r)

StartUnclaimed(p, e, now) ==
    /\ ~Has("claim-first") /\ Claim(Seen(p), e, now).refusal = ""
    /\ Launch(p, {}, Kept(Claim(Seen(p), e, now).state, e, "claimed"))

\* A command that cannot be started has failed.
EndRun(p, r, result) ==
    /\ r.phase = "started" \/ (r.phase = "claimed" /\ result = "failed")
    /\ Replace(p, {r}, {[r EXCEPT !.phase = "ended", !.result = result]})
    /\ UNCHANGED <<store, view, suspects, health, past>>

SettleRun(p, r, status, answered) ==
    /\ r.phase \in {"ended", "sent"}
    /\ Accepts(p, Settle(Seen(p), r.run, status), answered)
    /\ Replace(p, {r}, IF answered THEN {} ELSE {[r EXCEPT !.phase = "sent"]})
    /\ UNCHANGED <<suspects, past>>

\* A run that an error kept from starting is queued again, and never starts after that.
HandBack(p, r, answered) ==
    /\ r.phase = "claimed" /\ Accepts(p, Lose(Seen(p), r.run, TRUE), answered)
    /\ Replace(p, {r}, {[r EXCEPT !.phase = "void"]})
    /\ UNCHANGED <<suspects, past>>

\* A run is kept until the process sees that it is over, or meets errors that are no outage.
Forget(p, r) ==
    /\ \/ r.phase = "void" \/ ~IsCurrent(Seen(p), r.run) \/ health[p] = "slow"
       \/ outage /\ ~Has("keep-result")
    /\ Replace(p, {r}, {})
    /\ UNCHANGED <<store, view, suspects, health, past>>

------------------------------------------------------------------------------
\* Workspace effects: write under the key, and then claim and settle in one append.

Writes(key) ==
    /\ ~outage /\ receipts' = receipts \cup {key}
    /\ past' = IF Has("receipt") /\ key \in receipts THEN past
               ELSE [past EXCEPT !.written = @ \cup {key}, !.repeated = @ \cup (past.written \cap {key})]

\* A write whose answer is lost is repeated, by this process or another.
Write(p, e, now) ==
    /\ IsAlive(p) /\ Claim(Seen(p), e, now).refusal = "" /\ Writes(KeyOf(Seen(p), e))
    /\ UNCHANGED <<log, lease, outage, memory, health>>

RecordRun(p, e, now, status, answered) ==
    \E claim \in {Claim(Seen(p), e, now)} :
        /\ claim.refusal = ""
        /\ Has("write-first") => KeyOf(Seen(p), e) \in receipts
        /\ Transact(p, Settle(claim.state, CurrentRun(claim.state, e), status), answered)

------------------------------------------------------------------------------
\* Leases, and the loss of runs.

Renew(p, length, spell) ==
    /\ IsAlive(p) /\ ~outage /\ lease' = [lease EXCEPT ![p] = Renewed(length, spell)]
    /\ UNCHANGED <<log, outage, receipts, memory, health, past>>

MustRenew(p) ==
    health[p] = "prompt" /\ lease[p] # NoLease /\ \E r \in InHand(p) : IsCurrent(log.state, r.run)

\* A prompt process renews before its lease has been out for a spell in which it could write.
Pass(time) ==
    /\ lease' = [p \in Processes |-> Aged(lease[p], time, outage)]
    /\ \A p \in Processes : MustRenew(p) => lease'[p].overdue < lease[p].spell
    /\ UNCHANGED <<log, outage, receipts, memory, health, past>>

RunsOf(prefix, w) == {CurrentRun(prefix.state, e) : e \in {e \in Running(prefix.state) : prefix.claimant[e] = w}}

\* The claim is read before the lease, so the lease that it was made under is there to be seen.
Ask(p, w) ==
    LET next == {[CurrentRun(Seen(p), e) EXCEPT !.attempt = @ + 1] : e \in Waiting(Seen(p))}
        suspected == RunsOf(view[p], w) \cup IF Has("claim-then-lease") THEN {} ELSE next IN
    /\ IsAlive(p) /\ p # w /\ (AskingWrites(lease[w]) => ~outage)
    /\ lease' = [lease EXCEPT ![w] = Asked(@)]
    /\ suspects' = IF Has("lease-check") /\ Verdict(lease[w]) # "lapsed" THEN suspects
                   ELSE [suspects EXCEPT ![p] = @ \cup suspected]
    /\ UNCHANGED <<log, outage, receipts, view, runs, health, past>>

\* `whip recover` takes the operator's word that the workers are gone.
Recover(p) ==
    LET gone == {w \in Processes : RunsOf(view[p], w) # {}} IN
    /\ IsAlive(p)
    /\ suspects' = [suspects EXCEPT ![p] = @ \cup UNION {RunsOf(view[p], w) : w \in gone}]
    /\ health' = [w \in Processes |-> IF w \in gone /\ IsAlive(w) THEN "slow" ELSE health[w]]
    /\ UNCHANGED <<store, view, runs, past>>

\* A process's own lease says nothing of a claim that it never heard the answer to.
LoseRun(p, run, repeatable, answered) ==
    /\ \/ run \in suspects[p]
       \/ Has("own-run") /\ run \in RunsOf(view[p], p) /\ \A r \in InHand(p) : r.run # run
    /\ Accepts(p, Lose(Seen(p), run, repeatable), answered)
    /\ suspects' = [suspects EXCEPT ![p] = @ \ {run}]
    /\ past' = [past EXCEPT !.lost = @ \cup {run}]
    /\ UNCHANGED runs

------------------------------------------------------------------------------
\* Faults.

Stall(p) ==
    /\ IsAlive(p) /\ health' = [health EXCEPT ![p] = "slow"]
    /\ UNCHANGED <<store, memory, past>>

Crash(p) ==
    /\ health' = [health EXCEPT ![p] = "dead"]
    /\ runs' = [runs EXCEPT ![p] = {}] /\ suspects' = [suspects EXCEPT ![p] = {}]
    /\ UNCHANGED <<store, view, past>>

\* A full disk, or a write lock that is held. Reads go on.
BeginOutage ==
    /\ ~outage /\ outage' = TRUE
    /\ lease' = [p \in Processes |-> Interrupted(lease[p])]
    /\ health' = [p \in Processes |->
            IF MustRenew(p) /\ lease'[p].overdue = lease[p].spell THEN "slow" ELSE health[p]]
    /\ UNCHANGED <<log, receipts, memory, past>>

EndOutage == outage' = FALSE /\ UNCHANGED <<log, lease, receipts, memory, health, past>>
=============================================================================
