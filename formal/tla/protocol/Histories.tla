------------------------------ MODULE Histories -----------------------------
(* Holds what real processes did against Runs. `whip-traces histories` writes *)
(* the module Recorded, which has a history for each instance. TLC takes each *)
(* step only if Runs allows it, and prints how far it has got.                *)
EXTENDS Runs, Timelines, Revisions, Recorded

VARIABLES history, taken, clock

\* A history says what each commit requested, so the program only has to allow that.
AnyProgram ==
    [any |-> Workflow("Any", TRUE, 0, {}, <<Rule("any", "started", <<Waits(1, 0, 0)>>, <<>>)>>)]
Blank == [Start("any") EXCEPT !.firings = <<[rule |-> "any", epoch |-> 0, armed |-> {}]>>]

\* Keys and times are the real ones, where the lifecycle model has its own.
Added(s, effects) ==
    [s EXCEPT !.effects = @ \o [n \in DOMAIN effects |->
        effects[n] @@ [firing |-> 1, site |-> 1, status |-> "queued", attempts |-> 0,
                       reported |-> FALSE, cancel_requested |-> FALSE]]]

Rekeyed(answer, keys) ==
    LET s == answer.state
    IN Answer(s, answer.refusal ?? RefuseIf({pair[1] : pair \in Range(keys)} # Pending(s), "keys"),
              Amend(s, Pending(s), LAMBDA e :
                [s.effects[e] EXCEPT !.key = (CHOOSE pair \in Range(keys) : pair[1] = e)[2]]))

Retried(answer, step) ==
    Answer(answer.state, answer.refusal,
           [answer.state EXCEPT !.effects[step.effect].key = step.key,
                                !.effects[step.effect].deadline = step.deadline])

\* The kernel's answer to a step that is about no run.
AnswerTo(s, step) ==
    CASE step.do = "commit" -> Answer(s, Final(s) ?? Hold(s), Added(s, step.effects))
      [] step.do = "fork" -> Answer(s, RefuseIf(s # Blank, "started"),
                                    [Added(s, step.effects) EXCEPT !.status = step.status])
      [] step.do = "finish" -> Answer(s, Final(s), [s EXCEPT !.status = step.status])
      [] step.do = "close" -> Answer(s, RefuseIf(step.effect \notin Pending(s), "settled"),
                                     End(s, {step.effect}, step.status))
      [] step.do = "settle" ->
            Answer(s, RefuseIf(step.status # "timed_out"
                               \/ step.effect \notin Pending(s) \ Pending(Deadline(s, clock)), "early"),
                   End(s, {step.effect}, "timed_out"))
      [] step.do = "block" -> Block(s, step.effect)
      [] step.do = "retry" -> Retried(Retry(s, step.effect, clock), step)
      [] step.do = "pause" -> Pause(s)
      [] step.do = "resume" -> Resume(s)
      [] step.do = "cancel" -> CancelInstance(s)
      [] step.do = "checkpoint" -> Checkpoint(s, step.cut)
      [] step.do = "restore" -> Rekeyed(Restore(s, step.cut), step.keys)
      [] step.do = "revise" -> Revise(s, "any", {}, "keep")
      [] step.do = "stop" -> Answer(s, RefuseIf(step.effect \notin Running(s), "not_running"),
                                    [s EXCEPT !.effects[step.effect].cancel_requested = TRUE])
      [] step.do = "note" -> Answer(s, "", s)

Named(step) == {r \in runs[step.by] : r.attempt = <<<<step.key, r.run.effect>>, step.attempt>>}
Claimed(step) == {r \in runs[step.by] : r.run.effect = step.effect /\ r.run.attempt = step.attempt}
IsNext(step) ==
    step.effect \in DOMAIN log.state.effects /\ step.attempt = log.state.effects[step.effect].attempts + 1

Takes(step) ==
    LET p == step.by IN
    CASE step.do = "read" -> Read(p)
      [] step.do = "claim" -> IsNext(step) /\ ClaimRun(p, step.effect, clock, step.answered)
      [] step.do = "start" -> \E r \in Named(step) : StartRun(p, r)
      [] step.do = "end" -> \E r \in Named(step) : EndRun(p, r, step.status)
      [] step.do = "drop" ->
            IF Named(step) = {} THEN UNCHANGED protocol ELSE \E r \in Named(step) : Forget(p, r)
      \* A worker that has stopped a command reports why. A tick may time out anyone's.
      [] step.do = "settle" ->
            \/ \E r \in Claimed(step) :
                /\ step.status \in {r.result, "timed_out", "cancelled"}
                /\ SettleRun(p, r, step.status, step.answered)
            \/ Transact(p, AnswerTo(Seen(p), step), step.answered)
      [] step.do = "record" -> IsNext(step) /\ RecordRun(p, step.effect, clock, step.status, step.answered)
      [] step.do = "lose" ->
            /\ step.effect \in Running(Seen(p)) /\ step.attempt = Seen(p).effects[step.effect].attempts
            /\ \/ LoseRun(p, CurrentRun(Seen(p), step.effect), step.repeatable, step.answered)
               \/ \E r \in Claimed(step) : HandBack(p, r, step.answered)
            /\ step.requeued = (step.effect \in Waiting(log'.state))
      [] step.do = "renew" -> Renew(p, step.length, Min(step.length \div 3, 3000) \div 2)
      [] step.do = "ask" -> step.verdict = Verdict(lease[step.worker]) /\ Ask(p, step.worker)
      [] step.do = "recover" -> Recover(p)
      [] step.do = "stall" -> Stall(p)
      [] step.do = "exit" -> Crash(p)
      [] step.do = "outage" -> IF step.begins THEN BeginOutage ELSE EndOutage
      [] OTHER -> Transact(p, AnswerTo(Seen(p), step), step.answered)

\* No history shows a write to the workspace, or a command that could not be started.
Unseen(step) ==
    \/ step.do = "record" /\ step.effect \in DOMAIN log.state.effects /\ Write(step.by, step.effect, clock)
    \/ step.do = "settle" /\ \E r \in Claimed(step) : r.phase = "claimed" /\ EndRun(step.by, r, "failed")

Init ==
    /\ history \in DOMAIN Recorded /\ taken = 0 /\ clock = 0
    /\ Begin(1..Recorded[history].processes, Blank)
    /\ PrintT("HISTORY;" \o ToString(history) \o ";" \o ToString(Len(Recorded[history].steps))
              \o ";" \o Recorded[history].name)

Next ==
    /\ taken < Len(Recorded[history].steps) /\ UNCHANGED history
    /\ \E step \in {Recorded[history].steps[taken + 1]} :
        IF step.at > clock THEN Pass(step.at - clock) /\ clock' = step.at /\ UNCHANGED taken
        ELSE \/ Unseen(step) /\ UNCHANGED <<taken, clock>>
             \/ /\ Takes(step) /\ past'.repeated = {} /\ taken' = taken + 1 /\ UNCHANGED clock
                /\ PrintT(<<"TAKEN", history, taken'>>)
=============================================================================
