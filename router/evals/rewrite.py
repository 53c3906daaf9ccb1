"""Rewrites an agent's routing notes and its peers' roles, through the gepa library."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from router.agents.profile import profile_text
from router.errors import InputError, LimitError, ModelError
from router.evals.cases import Case
from router.evals.meter import CapReached
from router.evals.proposal import Changes
from router.evals.runner import Evaluator, Trial, Variant
from router.phase.decision import outside_reasoning
from router.phase.templates import templates_of
from router.routing.tuning import NOTES
from router.storage import documents
from router.storage.layout import PROFILE, agent_routing
from router.text import Json, clip

TEMPLATE = "reflect.j2"
CASES_A_REFLECTION = 8
# The search may score about this many candidates on the whole choosing split.
FULL_SCORINGS = 10
NOTES_TOKENS, ROLE_TOKENS = 400, 60

# A space cannot be in an agent's name, so this is never one of the roles.
_NOTES = "routing notes"
Candidate = dict[str, str]


def rewrite(
    evaluator: Evaluator, base: Variant, model: str, fit: Sequence[Case], choose: Sequence[Case]
) -> Changes:
    """The files of the best wording that `model` finds; none if that is the current one."""
    from gepa.api import optimize

    # The new wording may quote its cases, and is committed and shown to guests.
    if not (public := [case for case in fit if not case.private]):
        rule = "wording is rewritten only from cases that are not private"
        raise InputError(f"{rule}, and there are none")
    adapter = _Adapter(evaluator, base, model)
    search: Any = optimize
    result = search(
        seed_candidate=adapter.seed,
        trainset=public,
        valset=list(choose),
        adapter=adapter,
        module_selector=adapter.blame,
        reflection_minibatch_size=min(CASES_A_REFLECTION, len(public)),
        max_metric_calls=FULL_SCORINGS * (len(choose) + 2 * CASES_A_REFLECTION),
        stop_callbacks=lambda _: adapter.failure is not None,
        logger=adapter,
    )
    if adapter.failure:
        raise adapter.failure
    return adapter.files(result.best_candidate)


@dataclass
class _Adapter:
    """The routing of one agent, in the form that gepa tunes."""

    evaluator: Evaluator
    base: Variant
    reflection_model: str
    failure: Exception | None = None

    def __post_init__(self) -> None:
        origin, (agent, *peers) = self.evaluator.origin, self.evaluator.routes
        self._notes_path = f"{agent_routing(agent)}/{NOTES}"
        self.seed = {_NOTES: documents.read_optional(origin.root / self._notes_path)}
        self.seed |= {peer: self.evaluator.registry.profile(peer).summary for peer in peers}

    def files(self, candidate: Candidate) -> Changes:
        changed = {name: text for name, text in candidate.items() if text != self.seed[name]}
        texts: Changes = {self._notes_path: changed.pop(_NOTES) + "\n"} if _NOTES in changed else {}
        for agent, summary in changed.items():
            path = self.evaluator.origin.home(agent) / PROFILE
            _, *rest = self.evaluator.registry.profile(agent).role.strip().split("\n")
            text = documents.with_value(profile_text(path), "role", "\n".join([summary, *rest]))
            texts[str(path.relative_to(self.evaluator.origin.root))] = text
        return texts

    def evaluate(self, batch: list[Case], texts: Candidate, capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        variant = replace(self.base, files={**self.base.files, **self.files(texts)})
        trials = [case[0] for case in self.evaluator.run_whole(variant, batch)]
        return EvaluationBatch(trials, [float(not trial.faults) for trial in trials], trials)

    def blame(self, state: object, trials: list[Trial], *_: object) -> list[str]:
        """The notes, and the roles of the two agents in the first confusion."""
        wrong = next((t for t in trials if t.route != t.case.route), None)
        confused = (wrong.case.route, wrong.route) if wrong else ()
        return [_NOTES, *(agent for agent in confused if agent in self.seed)]

    def make_reflective_dataset(self, texts: Candidate, batch: Any, components: list[str]) -> Json:
        cases = [
            {"message": t.case.message, "route": t.case.route, "faults": t.faults}
            for t in batch.trajectories
        ]
        return dict.fromkeys(components, cases)

    def propose_new_texts(self, texts: Candidate, cases: Json, components: list[str]) -> Candidate:
        try:
            return {name: self._propose(texts, name, cases[name]) for name in components}
        except Exception as error:  # gepa would log it and carry on as if nothing had helped.
            capped = LimitError(CapReached.ADVICE)
            self.failure = capped if isinstance(error, CapReached) else error
            raise

    def log(self, message: str) -> None:
        """Progress is shown by the evaluator."""

    def _propose(self, candidate: Candidate, name: str, cases: list[Json]) -> str:
        is_role, evaluator = name != _NOTES, self.evaluator
        variables = {
            "chat_id": evaluator.agent,
            "notes": candidate[_NOTES],
            "roles": {agent: role for agent, role in candidate.items() if agent != _NOTES},
            "cases": cases,
            "agent": name if is_role else "",
        }
        prompt = templates_of(evaluator.origin.root).render(TEMPLATE, variables)

        async def ask() -> str:
            async with evaluator.opened(Variant()) as project:
                return await project.ask(self.reflection_model, prompt)

        text = outside_reasoning(asyncio.run(ask()))[1].strip('`"\n ')
        text = clip(text.partition("\n")[0], ROLE_TOKENS) if is_role else clip(text, NOTES_TOKENS)
        if not text:
            raise ModelError(f"{self.reflection_model} gave no whole answer; raise its max_tokens")
        return text
