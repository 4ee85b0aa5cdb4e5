------------------------------- MODULE Effects ------------------------------
(* "Effects" of docs/implementer/semantics.md. A run is [effect, attempt, generation].   *)
EXTENDS State

CurrentRun(s, e) == [effect |-> e, attempt |-> s.effects[e].attempts, generation |-> s.generation]

ClaimTaken(s, e) == RefuseIf(Has("claim-taken") /\ e \notin Waiting(s), "not_waiting")

ClaimEarly(s, e, now) == RefuseIf(Has("claim-early") /\ now < s.effects[e].due, "not_due")

Capacity(s, e) ==
    LET holders == IF Has("capacity-release") THEN RunningTurns(s)
                   ELSE {other \in DOMAIN s.effects : s.effects[other].attempts > 0}
        capacity == ProgramAt(s, KeepVersion(s, FiringOf(s, e))).capacity
    IN RefuseIf(Has("capacity") /\ RequestOf(s, e).turn /\ Cardinality(holders) >= capacity,
                "at_capacity")

Takeable(s, e) == Final(s) ?? Hold(s) ?? Known(s, e) ?? ClaimTaken(s, e)

Claim(s, e, now) ==
    Answer(s, Takeable(s, e) ?? ClaimEarly(s, e, now) ?? Capacity(s, e),
           [s EXCEPT !.effects[e].status = "running", !.effects[e].attempts = @ + 1])

Block(s, e) == Answer(s, Takeable(s, e), [s EXCEPT !.effects[e].status = "blocked"])

SettleStale(s, run) ==
    RefuseIf(\/ Has("run-status") /\ run.effect \notin Running(s)
             \/ Has("run-attempt") /\ run.attempt # s.effects[run.effect].attempts
             \/ Has("run-generation") /\ run.generation # s.generation,
             "stale_run")

Settle(s, run, status) ==
    Answer(s, Known(s, run.effect) ?? SettleStale(s, run), End(s, {run.effect}, status))

Deadline(s, now) ==
    LET overdue == {e \in Pending(s) :
            LET effect == s.effects[e]
            IN /\ Has("deadline") /\ effect.deadline # 0 /\ effect.deadline <= now
               /\ Has("deadline-spares") => effect.due = 0 \/ effect.due > effect.deadline}
    IN IF Halted(s) THEN s ELSE End(s, overdue, "timed_out")
=============================================================================
