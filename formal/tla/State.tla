------------------------------- MODULE State --------------------------------
(* An instance's state, and what every rule needs to read it or to answer.   *)
(* Replay compares the whole record with a kernel's export.                  *)
EXTENDS Naturals, Sequences, FiniteSets, Programs

\* The mechanisms that a bite takes out. It is empty in every model.
CONSTANT Removed
Has(mechanism) == mechanism \notin Removed

Start(version) == [
    instance |-> "source", generation |-> 0, status |-> "running", terminal |-> "",
    epochs |-> <<[version |-> version, carry |-> {}]>>,
    facts |-> {},
    outcomes |-> 0,    \* how many outcome facts there are
    fired |-> {},      \* the rules whose tuple has fired
    firings |-> <<>>, effects |-> <<>>, cuts |-> {}]

Range(sequence) == {sequence[i] : i \in DOMAIN sequence}
Least(numbers) == CHOOSE n \in numbers : \A m \in numbers : n <= m

Epoch(s) == Len(s.epochs) - 1
VersionAt(s, epoch) == s.epochs[epoch + 1].version
ProgramAt(s, epoch) == Programs[VersionAt(s, epoch)]
Active(s) == ProgramAt(s, Epoch(s))
RuleNames(program) == {rule.name : rule \in Range(program.rules)}
RuleNamed(program, name) == CHOOSE rule \in Range(program.rules) : rule.name = name

\* The epoch whose program a firing follows.
KeepVersion(s, firing) ==
    IF Has("keep-version") \/ firing.rule \notin RuleNames(Active(s))
    THEN firing.epoch ELSE Epoch(s)
RuleOf(s, firing) == RuleNamed(ProgramAt(s, KeepVersion(s, firing)), firing.rule)
FiringOf(s, e) == s.firings[s.effects[e].firing]
EffectsOf(s, f) == {e \in DOMAIN s.effects : s.effects[e].firing = f}
\* Only a cancelled firing has this field, as in a snapshot.
IsCancelled(firing) == "cancelled" \in DOMAIN firing

\* The statement that requested an effect.
RequestOf(s, e) ==
    LET firing == FiringOf(s, e)
        rule == RuleNamed(ProgramAt(s, firing.epoch), firing.rule)
        statements == Range(rule.body) \cup UNION {Range(a.body) : a \in Range(rule.afters)}
    IN CHOOSE statement \in statements :
        statement.is = "request" /\ statement.site = s.effects[e].site

\* A rule's name after one revision, or "" if it has no heir.
Heir(name, revision) ==
    IF \E pair \in revision.carry : pair[1] = name
    THEN (CHOOSE pair \in revision.carry : pair[1] = name)[2]
    ELSE IF name \in RuleNames(Programs[revision.version]) THEN name ELSE ""

RECURSIVE HeirSince(_, _, _)
HeirSince(s, name, epoch) ==
    IF epoch = Epoch(s) THEN name ELSE HeirSince(s, Heir(name, s.epochs[epoch + 2]), epoch + 1)
HeirOf(s, firing) == HeirSince(s, firing.rule, firing.epoch)

\* What a key is derived from, less the rule, facts and site, which never change for an effect.
Key(s, firing) ==
    LET epoch == IF Has("key-version") THEN firing.epoch ELSE Epoch(s)
    IN [instance |-> s.instance, generation |-> s.generation,
        version |-> VersionAt(s, epoch), epoch |-> epoch]

Finished(s) == s.status \in {"completed", "failed", "cancelled"}
Having(s, statuses) == {e \in DOMAIN s.effects : s.effects[e].status \in statuses}
Waiting(s) == Having(s, {"queued", "blocked"})
Running(s) == Having(s, {"running"})
Pending(s) == Waiting(s) \cup Running(s)
RunningTurns(s) == {e \in Running(s) : RequestOf(s, e).turn}

Amend(s, effects, Change(_)) ==
    [s EXCEPT !.effects = [e \in DOMAIN @ |-> IF e \in effects THEN Change(e) ELSE s.effects[e]]]

\* Every way of settling comes through here, and leaves one outcome fact for each effect.
End(s, effects, status) ==
    [Amend(s, effects, LAMBDA e : [s.effects[e] EXCEPT !.status = status])
        EXCEPT !.outcomes = @ + Cardinality(effects)]

\* A refusal is its name, or "" for none. `a ?? b` is the first that applies.
RefuseIf(condition, refusal) == IF condition THEN refusal ELSE ""
a ?? b == IF a # "" THEN a ELSE b
Answer(s, refusal, next) == [refusal |-> refusal, state |-> IF refusal = "" THEN next ELSE s]

Final(s) == RefuseIf(Has("final") /\ Finished(s), "finished")
Hold(s) == RefuseIf(Has("hold") /\ s.status = "paused", "paused")
Known(s, e) == RefuseIf(e \notin DOMAIN s.effects, "unknown_effect")
Halted(s) == (Final(s) ?? Hold(s)) # ""
=============================================================================
