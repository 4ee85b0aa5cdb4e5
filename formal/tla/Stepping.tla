------------------------------ MODULE Stepping ------------------------------
(* "Stepping" and "Commits" of docs/implementer/semantics.md, as far as effects need     *)
(* them. Matching and expressions are in the Maude model.                    *)
EXTENDS State

EffectsAt(s, f, site) ==
    {e \in DOMAIN s.effects : s.effects[e].firing = f /\ s.effects[e].site = site}
Later(now, seconds) == IF seconds = 0 THEN 0 ELSE now + seconds

Record(s, class) == [s EXCEPT !.facts = @ \cup {class}]

Consume(s, class) ==
    [s EXCEPT !.facts = @ \ {class},
              !.fired = {name \in @ : RuleNamed(Active(s), name).when # class}]

Request(s, f, statement, now) ==
    [s EXCEPT !.effects = Append(@, [
        firing |-> f, site |-> statement.site, key |-> Key(s, s.firings[f]),
        status |-> "queued", attempts |-> 0, reported |-> FALSE, cancel_requested |-> FALSE,
        due |-> Later(now, statement.delay), deadline |-> Later(now, statement.timeout)])]

Cancel(s, f, site) ==
    End(s, {e \in EffectsAt(s, f, site) : Has("cancel-pending") => e \in Pending(s)}, "cancelled")

Terminal(s) == [s EXCEPT !.status = "completed", !.terminal = "result"]

RECURSIVE Apply(_, _, _, _, _)
Apply(s, rule, f, statements, now) ==
    IF statements = <<>> \/ Head(statements).is = "fault" THEN s
    ELSE LET statement == Head(statements)
             next == CASE statement.is = "record" -> Record(s, statement.class)
                       [] statement.is = "done" -> Consume(s, rule.when)
                       [] statement.is = "request" -> Request(s, f, statement, now)
                       [] statement.is = "cancel" -> Cancel(s, f, statement.site)
                       [] statement.is = "complete" -> Terminal(s)
         IN Apply(next, rule, f, Tail(statements), now)

Discard(statements) == Has("discard") /\ Faults \in Range(statements)

\* `kept` has the kinds of statement whose events reach the log: all, unless a write is torn.
Commit(s, rule, f, statements, now, kept) ==
    IF Discard(statements) THEN s
    ELSE Apply(s, rule, f, SelectSeq(statements, LAMBDA statement : statement.is \in kept), now)

Refract(s, rule) == rule.name \notin s.fired

Fire(s, rule, now, kept) ==
    LET marked == [s EXCEPT !.fired = @ \cup {rule.name}]
        firing == [rule |-> rule.name, epoch |-> Epoch(s), armed |-> DOMAIN rule.afters]
        begun == IF \E statement \in Range(rule.body) : statement.is = "request"
                 THEN [marked EXCEPT !.firings = Append(@, firing)] ELSE marked
    IN Commit(begun, rule, Len(begun.firings), rule.body, now, kept)

ReadyBlocks(s, f) ==
    {b \in s.firings[f].armed :
        LET after == RuleOf(s, s.firings[f]).afters[b]
        IN \E e \in EffectsAt(s, f, after.site) : s.effects[e].status = after.status}

Continue(s, f, now, kept) ==
    LET b == Least(ReadyBlocks(s, f))
        rule == RuleOf(s, s.firings[f])
    IN Commit([s EXCEPT !.firings[f].armed = @ \ {b}], rule, f, rule.afters[b].body, now, kept)

Unhandled(s) ==
    {e \in Having(s, {"failed", "timed_out"}) :
        /\ ~s.effects[e].reported
        /\ Has("cancel-silences") => ~IsCancelled(FiringOf(s, e))
        /\ RequestOf(s, e).bound
        /\ ~\E after \in Range(RuleOf(s, FiringOf(s, e)).afters) :
            after.site = s.effects[e].site /\ after.status = s.effects[e].status}

ServiceFailure(s, e) == [s EXCEPT !.effects[e].reported = TRUE]
AutoFail(s, e) == [ServiceFailure(s, e) EXCEPT !.status = "failed"]

\* The first move of the nth rule or a later one. Rule 0 has the firings that lost their heir.
RECURSIVE Priority(_, _, _, _)
Priority(s, n, now, kept) ==
    IF n > Len(Active(s).rules) THEN s
    ELSE LET rule == Active(s).rules[n]
             name == IF n = 0 THEN "" ELSE rule.name
             own == {f \in DOMAIN s.firings : HeirOf(s, s.firings[f]) = name}
             ready == {f \in own : ReadyBlocks(s, f) # {}}
             failures == {e \in Unhandled(s) : s.effects[e].firing \in own}
         IN IF ready # {} THEN Continue(s, Least(ready), now, kept)
            ELSE IF failures # {} /\ Active(s).service THEN ServiceFailure(s, Least(failures))
            ELSE IF failures # {} THEN AutoFail(s, Least(failures))
            ELSE IF n > 0 /\ rule.when \in s.facts \cup {"started"} /\ Refract(s, rule)
                 THEN Fire(s, rule, now, kept)
            ELSE Priority(s, n + 1, now, kept)

Move(s, now, kept) == IF Halted(s) THEN s ELSE Priority(s, 0, now, kept)

\* What `committed` holds. A cancellation and an ending are events of their own.
InCommitted == {"record", "done", "request", "fault"}

RECURSIVE Rest(_, _)
Rest(s, now) ==
    LET next == Move(s, now, InCommitted \cup {"cancel", "complete"})
    IN IF next = s THEN s ELSE Rest(next, now)

Step(s, now) == Rest(IF Has("refract") THEN s ELSE [s EXCEPT !.fired = {}], now)

\* The process dies while it writes a step. With no transaction, the first event would stay.
TornStep(s, now) == IF Has("transaction") THEN s ELSE Move(s, now, InCommitted)
=============================================================================
