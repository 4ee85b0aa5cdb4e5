------------------------------- MODULE System -------------------------------
(* One instance, with its workers, its operator and a clock. A refused       *)
(* command is a step like any other, so that replay sees it.                 *)
EXTENDS Lifecycle, Timelines, Revisions, TLC

CONSTANTS
    Program,        \* the name of the first program
    Commands,       \* which of `Offered` can happen
    Workers,        \* how many
    Ordinals,       \* the effects that commands name, whether or not they exist yet
    Reports,        \* the statuses that a worker may report
    Repeatable,     \* what `lose` may say of a run
    Cuts,           \* the cuts to restore or fork from; `checkpoint` makes "a"
    Candidates,     \* the programs to revise to
    Policies,       \* the cancel policies of a revision
    MaxTime, MaxGeneration, MaxEpoch,
    MaxOutcomes     \* past this many outcome facts, nothing more is retried

VARIABLES
    kernel,         \* the instance
    held,           \* the run that each worker believes it has
    now,
    last,           \* the last command, and its refusal
    history         \* what the properties need to remember; it steers nothing

world == [kernel |-> kernel, held |-> held, now |-> now]
vars == <<kernel, held, now, last, history>>

NoRun == [effect |-> 0, attempt |-> 0, generation |-> 0]
Idle == {w \in 1..Workers : held[w] = NoRun}
Busy == (1..Workers) \ Idle
CurrentRuns == {CurrentRun(kernel, e) : e \in Running(kernel)}
HeldRuns == {held[w] : w \in Busy}

Plain(name) == [do |-> name]

\* Idle workers are alike, so only the first one claims.
Claims(effects) ==
    [do : {"claim"}, effect : effects, worker : IF Idle = {} THEN {} ELSE {Least(Idle)}]
Settles(workers) ==
    {[do |-> "settle", worker |-> w, run |-> held[w], status |-> status] :
        w \in workers \cap Busy, status \in Reports}
\* A lease may expire under a live worker, and may be noticed after its run has ended.
Losses(runs) == [do : {"lose"}, run : runs, repeatable : Repeatable]
Carries == IF "carry" \in Commands THEN {{}, {<<"ask", "query">>}} ELSE {{}}

Offered == {command \in UNION {
    [do : {"step", "tear", "tick", "wait", "pause", "resume", "cancel"}],
    Claims(Ordinals), Settles(Busy), Losses(CurrentRuns \cup HeldRuns),
    [do : {"crash"}, worker : Busy],
    [do : {"block", "retry"}, effect : Ordinals],
    [do : {"cancel_firing"}, firing : {1}],
    [do : {"checkpoint"}, cut : {"a"}],
    [do : {"restore"}, cut : Cuts],
    [do : {"fork"}, cut : Cuts \cup {""}],
    [do : {"revise"}, version : Candidates, carry : Carries, policy : Policies]
    } : command.do \in Commands}

Execute(s, command) ==
    CASE command.do = "step" -> Answer(s, "", Step(s, now))
      [] command.do = "tear" -> Answer(s, "", TornStep(s, now))
      [] command.do = "tick" -> Answer(s, "", Deadline(s, now))
      [] command.do = "claim" -> Claim(s, command.effect, now)
      [] command.do = "block" -> Block(s, command.effect)
      [] command.do = "settle" -> Settle(s, command.run, command.status)
      [] command.do = "lose" -> Lose(s, command.run, command.repeatable)
      [] command.do = "retry" -> Retry(s, command.effect, now)
      [] command.do = "pause" -> Pause(s)
      [] command.do = "resume" -> Resume(s)
      [] command.do = "cancel" -> CancelInstance(s)
      [] command.do = "cancel_firing" -> CancelFiring(s, command.firing)
      [] command.do = "checkpoint" -> Checkpoint(s, command.cut)
      [] command.do = "restore" -> Restore(s, command.cut)
      [] command.do = "fork" -> Fork(s, command.cut)
      [] command.do = "revise" -> Revise(s, command.version, command.carry, command.policy)
      \* A crash takes what a worker knew, and nothing that is in the log.
      [] command.do \in {"crash", "wait"} -> Answer(s, "", s)

\* Only the operator and the clock are bounded, so that a bound never stalls an effect.
WithinBounds(command) ==
    CASE command.do = "wait" ->
            now < MaxTime \/ \E e \in Waiting(kernel) : now < kernel.effects[e].due
      [] command.do = "retry" -> kernel.outcomes <= MaxOutcomes
      [] command.do = "restore" -> kernel.generation < MaxGeneration
      [] command.do = "fork" -> kernel.instance = "source"
      [] command.do = "revise" -> Epoch(kernel) < MaxEpoch
      [] OTHER -> TRUE

Take(command, answer) ==
    LET accepted(name) == command.do = name /\ answer.refusal = "" IN
    /\ answer.refusal = "" => WithinBounds(command)
    /\ kernel' = answer.state
    /\ now' = IF command.do = "wait" THEN now + 1 ELSE now
    /\ held' = CASE accepted("claim") ->
                        [held EXCEPT ![command.worker] = CurrentRun(answer.state, command.effect)]
                 [] command.do \in {"settle", "crash"} -> [held EXCEPT ![command.worker] = NoRun]
                 \* The model follows the branch, and old runs report to the source.
                 [] accepted("fork") -> [w \in 1..Workers |-> NoRun]
                 [] OTHER -> held

\* All that a provider sees of an effect's key.
FullKey(s, e) == <<s.effects[e].key, FiringOf(s, e).rule, s.effects[e].site>>

Remember(command) ==
    CASE command.do = "claim" ->
            LET key == FullKey(kernel, command.effect)
            IN [history EXCEPT !.owner[command.effect] = command.worker,
                               !.sent = @ \cup {<<key, history.timeline>>},
                               !.spent = @ \cup {key}]
      [] command.do = "retry" -> [history EXCEPT !.spent = @ \ {FullKey(kernel, command.effect)}]
      [] command.do = "lose" /\ command.repeatable
            /\ ~kernel.effects[command.run.effect].cancel_requested ->
            [history EXCEPT !.spent = @ \ {FullKey(kernel, command.run.effect)}]
      [] command.do \in {"restore", "fork"} -> [history EXCEPT !.timeline = @ + 1]
      [] OTHER -> history

Init ==
    /\ kernel = Start(Program)
    /\ held = [w \in 1..Workers |-> NoRun]
    /\ now = 0
    /\ last = [command |-> Plain("start"), refusal |-> ""]
    /\ history = [
        timeline |-> 0,                   \* counts restores and forks
        owner |-> [e \in Ordinals |-> 0], \* who claimed each effect last
        sent |-> {},                      \* each key that a provider saw, with its timeline
        spent |-> {}]                     \* the keys that have run, with no leave to run again

Next ==
    \E command \in Offered : \E answer \in {Execute(kernel, command)} :
        /\ Take(command, answer)
        /\ last' = [command |-> command, refusal |-> answer.refusal]
        /\ history' = IF answer.refusal = "" THEN Remember(command) ELSE history

\* It leaves out `last`, which the view hides: fairness must not depend on that.
OneOf(commands) ==
    \E command \in {c \in commands : c.do \in Commands} : Take(command, Execute(kernel, command))

\* Nobody has to crash, retry or cancel. Claims are strongly fair, as pauses may recur for ever.
Fairness ==
    /\ WF_world(OneOf({Plain("resume")}))
    /\ WF_world(OneOf({Plain("wait")}))
    /\ WF_world(OneOf(Settles(Busy)))
    /\ WF_world(OneOf(Losses(CurrentRuns \ HeldRuns)))
    /\ SF_world(OneOf(Claims(Ordinals)))

Spec == Init /\ [][Next]_vars
FairSpec == Spec /\ Fairness
View == <<world, history>>

\* For the edge graph, with `VIEW world`.
PrintingNext ==
    Next /\ PrintT("EDGE;" \o ToString(world) \o ";" \o ToString(last') \o ";" \o ToString(world'))
PrintingSpec == Init /\ [][PrintingNext]_vars
=============================================================================
