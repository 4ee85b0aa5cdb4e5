------------------------------ MODULE Timelines -----------------------------
(* "Timelines" of docs/implementer/semantics.md. A cut is [name, state].                 *)
EXTENDS State
LOCAL INSTANCE TLC

Moment(s) == [s EXCEPT !.cuts = {}]
CutsNamed(s, name) == {cut \in s.cuts : cut.name = name}
StateAt(s, name) == (CHOOSE cut \in s.cuts : cut.name = name).state
WithCut(s, name) == (s.cuts \ CutsNamed(s, name)) \cup {[name |-> name, state |-> Moment(s)]}

Rekey(s, afresh) ==
    Amend(s, IF afresh THEN Pending(s) ELSE {},
          LAMBDA e : [s.effects[e] EXCEPT !.key = Key(s, FiringOf(s, e))])

TimelineBusy(s) == RefuseIf(Has("timeline-busy") /\ Running(s) # {}, "effect_running")

KnownCut(s, name) == RefuseIf(CutsNamed(s, name) = {}, "unknown_cut")

CheckpointTaken(s, name) ==
    RefuseIf(Has("checkpoint-taken") /\ \E cut \in CutsNamed(s, name) : cut.state # Moment(s),
             "cut_taken")

Checkpoint(s, name) ==
    Answer(s, TimelineBusy(s) ?? CheckpointTaken(s, name), [s EXCEPT !.cuts = WithCut(s, name)])

\* The first of auto-before-NAME, auto-before-NAME-2 and so on that no cut has.
UndoName(s, name) ==
    LET Nth(n) == "auto-before-" \o name \o (IF n = 1 THEN "" ELSE "-" \o ToString(n))
        free == {n \in 1..(Cardinality(s.cuts) + 1) : CutsNamed(s, Nth(n)) = {}}
    IN Nth(IF Has("restore-undo") THEN CHOOSE n \in free : \A m \in free : n <= m ELSE 1)

Restore(s, name) ==
    Answer(s, TimelineBusy(s) ?? KnownCut(s, name),
           Rekey([StateAt(s, name) EXCEPT
                    !.status = IF Has("restore-status") THEN s.status ELSE @,
                    !.terminal = IF Has("restore-status") THEN s.terminal ELSE @,
                    !.generation = IF Has("generation") THEN s.generation + 1 ELSE @,
                    !.cuts = WithCut(s, UndoName(s, name))],
                 Has("restore-key")))

\* The answer is the new instance. The name "" is the present.
Fork(s, name) ==
    LET from == IF name = "" THEN Moment(s) ELSE StateAt(s, name)
    IN Answer(s, TimelineBusy(s) ?? (IF name = "" THEN "" ELSE KnownCut(s, name)),
              Rekey([from EXCEPT !.instance = "branch", !.generation = 0], Has("fork-key")))
=============================================================================
