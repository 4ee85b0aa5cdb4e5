----------------------------- MODULE Properties -----------------------------
(* The promises, and the module that TLC is given. Every definition that is  *)
(* not LOCAL must be checked by a model, and have a bite in bites.txt.       *)
EXTENDS System

LOCAL Did(names) == last'.refusal = "" /\ last'.command.do \in names
LOCAL Named == last'.command.effect
LOCAL SameTimeline == ~Did({"restore", "fork"})
LOCAL Settled(s) == DOMAIN s.effects \ Pending(s)
LOCAL Written(s, firing) == RuleNamed(ProgramAt(s, firing.epoch), firing.rule)
\* The statements of the `after` blocks that a firing has run, in the program it began with.
LOCAL Ran(s, firing) ==
    LET afters == Written(s, firing).afters
    IN UNION {Range(afters[b].body) : b \in DOMAIN afters \ firing.armed}
LOCAL Took(s, f, statement) ==
    CASE statement.is = "record" -> statement.class \in s.facts
      [] statement.is = "done" -> Written(s, s.firings[f]).when \notin s.facts
      [] statement.is = "request" -> EffectsAt(s, f, statement.site) # {}
      [] statement.is = "cancel" -> EffectsAt(s, f, statement.site) \subseteq Settled(s)
      [] statement.is = "complete" -> s.status = "completed"

\* One tuple asks once at each site, under whatever name its rule now has.
RequestedOnce ==
    \A d, e \in DOMAIN kernel.effects :
        LET heir == HeirOf(kernel, FiringOf(kernel, e))
        IN (/\ heir # "" /\ HeirOf(kernel, FiringOf(kernel, d)) = heir
            /\ kernel.effects[d].site = kernel.effects[e].site) => d = e

\* An outcome stands unless a failure is retried, and each leaves exactly one fact.
SettledOnce == [][SameTimeline =>
    /\ \A e \in Settled(kernel) :
        \/ kernel'.effects[e].status = kernel.effects[e].status
        \/ Did({"retry"}) /\ Named = e /\ e \in Having(kernel, {"failed", "timed_out"})
    /\ kernel'.outcomes = kernel.outcomes + Cardinality(Settled(kernel') \ Settled(kernel))]_vars

OneRunAtATime == [][Did({"claim"}) => Named \in Waiting(kernel)]_vars

\* Only the worker that claimed a running effect last can settle it.
StaleRunNeverSettles == [][Did({"settle"}) =>
    LET e == last'.command.run.effect
    IN e \in Running(kernel) /\ history.owner[e] = last'.command.worker]_vars

NeverRepeatedUnasked == [][Did({"claim"}) => FullKey(kernel, Named) \notin history.spent]_vars

\* A block that ran left all that it says, and one that faults leaves nothing.
AtomicCommit ==
    /\ \A f \in DOMAIN kernel.firings :
        \A statement \in Range(Written(kernel, kernel.firings[f]).body)
                \cup Ran(kernel, kernel.firings[f]) :
            Took(kernel, f, statement)
    /\ \A rule \in Range(Active(kernel).rules) :
        Faults \in Range(rule.body) =>
            \A class \in kernel.facts : Records(class) \notin Range(rule.body)

\* A fork is another instance. A restore may rewind what a finished one shows, but not its end.
TerminalIsFinal == [][Finished(kernel) /\ ~Did({"fork"}) =>
    /\ kernel'.status = kernel.status /\ kernel'.terminal = kernel.terminal
    /\ ~Did({"claim", "retry", "revise"})
    /\ SameTimeline => kernel'.facts = kernel.facts /\ kernel'.firings = kernel.firings]_vars

PauseHolds == [][kernel.status = "paused" =>
    /\ ~Did({"claim", "block"})
    /\ Did({"step", "tick"}) => kernel' = kernel]_vars

\* A revision may change the capacity, so it binds when a turn starts.
CapacityHolds == [][Did({"claim"}) /\ RequestOf(kernel, Named).turn =>
    Cardinality(RunningTurns(kernel')) <= ProgramAt(kernel, FiringOf(kernel, Named).epoch).capacity
    ]_vars

NeverEarly == \A e \in Running(kernel) : kernel.effects[e].due <= now

\* After a tick, just those effects have timed out whose deadline has come, before they were due.
DeadlinesHold == [][Did({"tick"}) /\ kernel.status = "running" =>
    \A e \in Pending(kernel) :
        LET effect == kernel.effects[e]
        IN (kernel'.effects[e].status = "timed_out")
            <=> (effect.deadline \in 1..now /\ effect.due \notin 1..effect.deadline)]_vars

NoKeyIsShared == \A one, other \in history.sent : one[1] = other[1] => one[2] = other[2]

\* A cut never changes, but for the one that a restore replaces, and holds no run.
CutsStand == [][
    /\ ~Did({"fork"}) => kernel.cuts \subseteq kernel'.cuts
    /\ Did({"checkpoint", "restore", "fork"}) => Running(kernel) = {}]_vars

EffectKeepsVersion ==
    \A e \in DOMAIN kernel.effects :
        LET firing == FiringOf(kernel, e)
        IN /\ kernel.effects[e].key.epoch = firing.epoch
           /\ kernel.effects[e].key.version = VersionAt(kernel, firing.epoch)
           /\ \A statement \in Ran(kernel, firing) :
                statement.is = "record" => statement.class \in kernel.facts

RevisionFits == [][Did({"revise"}) =>
    /\ Active(kernel').name = Active(kernel).name
    /\ kernel.facts \cap Active(kernel).classes \subseteq Active(kernel').classes]_vars

\* A revision ends what its policy says, and never a run.
RevisionCancels == [][Did({"revise"}) =>
    /\ Running(kernel') = Running(kernel)
    /\ Waiting(kernel') = IF last'.command.policy = "keep" THEN Waiting(kernel) ELSE {}]_vars

\* A cancelled firing has nothing pending, and neither it nor its effects change again.
CancelledFiringRests == [][
    /\ \A e \in Pending(kernel') : ~IsCancelled(FiringOf(kernel', e))
    /\ SameTimeline => \A f \in DOMAIN kernel.firings : IsCancelled(kernel.firings[f]) =>
        /\ kernel'.firings[f] = kernel.firings[f]
        /\ \A e \in EffectsOf(kernel, f) : kernel'.effects[e] = kernel.effects[e]]_vars

NoEffectStalls ==
    \A e \in Ordinals : e \in Pending(kernel) ~> (e \notin Pending(kernel) \/ Finished(kernel))
=============================================================================
