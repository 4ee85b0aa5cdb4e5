------------------------------ MODULE Lifecycle -----------------------------
(* "Lifecycle" of docs/implementer/semantics.md. `Hold` and `Final` are in State.        *)
EXTENDS Stepping, Effects

Pause(s) ==
    Answer(s, Final(s) ?? RefuseIf(s.status = "paused", "paused"), [s EXCEPT !.status = "paused"])

Resume(s) ==
    Answer(s, Final(s) ?? RefuseIf(s.status # "paused", "not_paused"),
           [s EXCEPT !.status = "running"])

CancelInstance(s) == Answer(s, Final(s), [s EXCEPT !.status = "cancelled"])

StillOpen(firing) == RefuseIf(IsCancelled(firing), "firing_cancelled")

CancelFiring(s, f) ==
    LET closed == [rule |-> s.firings[f].rule, epoch |-> s.firings[f].epoch, cancelled |-> TRUE,
                   armed |-> IF Has("cancel-disarms") THEN {} ELSE s.firings[f].armed]
        ended == IF Has("cancel-effects") THEN EffectsOf(s, f) \cap Pending(s) ELSE {}
    IN Answer(s, Final(s) ?? RefuseIf(f \notin DOMAIN s.firings, "unknown_firing")
                    ?? StillOpen(s.firings[f]),
              End([s EXCEPT !.firings[f] = closed], ended, "cancelled"))

RetryFinal(s, e) ==
    RefuseIf(IF Has("retry-final") THEN e \notin Having(s, {"failed", "timed_out"})
             ELSE e \in Pending(s),
             "not_retryable")

Retry(s, e, now) ==
    Answer(s, Final(s) ?? Known(s, e) ?? RetryFinal(s, e)
                ?? (IF Has("retry-open") THEN StillOpen(FiringOf(s, e)) ELSE ""),
           [s EXCEPT !.effects[e] = [@ EXCEPT
                !.status = "queued", !.reported = FALSE, !.cancel_requested = FALSE,
                !.deadline = Later(now, RequestOf(s, e).timeout),
                !.key = IF Has("retry-key") THEN Key(s, FiringOf(s, e)) ELSE @]])

LoseRepeat(s, e) == [s EXCEPT !.effects[e].status = "queued"]

LoseUncertain(s, e) == End(s, {e}, "failed")

Lose(s, run, repeatable) ==
    LET e == run.effect
        again == /\ Has("lose-uncertain") => repeatable
                 /\ s.effects[e].attempts < 3
                 /\ Has("lose-stopped") => ~s.effects[e].cancel_requested
    IN Answer(s, Known(s, e) ?? SettleStale(s, run),
              IF ~Has("lose") THEN s ELSE IF again THEN LoseRepeat(s, e) ELSE LoseUncertain(s, e))
=============================================================================
