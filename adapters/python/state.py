"""What an instance holds."""

from dataclasses import dataclass, field

from values import Json


class Refusal(Exception):
    """Its argument is the refusal's name."""


@dataclass
class Firing:
    id: int
    rule: Json
    facts: list[Json]
    # The awaits that were reached and have not run, by block.
    armed: dict[int, Json] = field(default_factory=dict)
    # What each `after` block saw, by block.
    outcomes: dict[int, Json] = field(default_factory=dict)
    effects: dict[int, "Effect"] = field(default_factory=dict)

    def effect_at(self, sites: list[int]) -> "Effect | None":
        return next((self.effects[site] for site in sites if site in self.effects), None)


@dataclass
class Effect:
    id: int
    key: str
    request: Json
    target: str | None
    # The declaration of its agent, if it is a turn.
    agent: Json
    status: str = "queued"
    attempts: int = 0
    obstacle: Json = None
    outcome: Json = None
    reported: bool = False


@dataclass
class State:
    program: Json
    instance: str | None = None
    finished: bool = False
    last_fact: int = 0
    last_firing: int = 0
    # The live facts, by ordinal, each as `{id, name, value}`.
    facts: dict[int, Json] = field(default_factory=dict)
    fired: set[tuple[str, tuple[int, ...]]] = field(default_factory=set)
    # The firings that requested an effect. No other ever continues.
    firings: list[Firing] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    # The last fact that each key admitted, and the keys that are withdrawn.
    admitted: dict[str, Json] = field(default_factory=dict)
    withdrawn: set[str] = field(default_factory=set)
    # The events of the present command.
    events: list[Json] = field(default_factory=list)

    def named(self, name: str) -> list[Json]:
        return [fact for fact in self.facts.values() if fact["name"] == name]

    def add(self, name: str, value: Json) -> Json:
        self.last_fact += 1
        self.facts[self.last_fact] = {"id": self.last_fact, "name": name, "value": value}
        return self.facts[self.last_fact]

    def derive(self, name: str, value: Json, origin: Json) -> Json:
        fact = self.add(name, value)
        self.events.append({"derived": {"fact": fact, "origin": origin}})
        return fact

    def turns(self, agent: str | None) -> list[Effect]:
        """The agent's pending turns."""
        return [it for it in self.effects if it.agent and it.target == agent and not it.outcome]

    def require_unfinished(self) -> None:
        if self.finished:
            raise Refusal("finished")
