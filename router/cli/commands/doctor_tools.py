"""The checks that `reyn doctor` makes of tools and approvals."""

from collections.abc import Iterator

from router.cli.survey import Survey, named_by_anyone, survey
from router.errors import ToolError, first, log
from router.project import Project
from router.text import Json
from router.toolbox.base import NO_TOOLS, Context, ToolSet

_MAX_NAMED = 5


class SurveyedTools:
    """A Toolbox that holds what `check` found, so that no later check meets a fault again."""

    def __init__(self) -> None:
        self._survey: Survey | None = None

    def check(self, project: Project) -> Iterator[str]:
        self._survey = survey(project.own_tools, named_by_anyone(project), all_functions=True)
        yield from map(project.secrets.redact, self._survey.faults.values())
        yield from _names(project, self._survey)
        yield from _phases(project)

    async def tools(self, patterns: tuple[str, ...]) -> ToolSet:
        return self._survey.named_by(patterns) if self._survey else NO_TOOLS

    async def call(self, name: str, arguments: Json, context: Context) -> str:
        raise ToolError("a check runs no tool")

    async def aclose(self) -> None:
        """The survey has ended its servers."""


def _names(project: Project, surveyed: Survey) -> Iterator[str]:
    profiles = project.registry.current().profiles
    tools = {name: surveyed.named_by(profile.tools) for name, profile in profiles.items()}
    for agent, profile in profiles.items():
        for name in surveyed.unmatched(profile.tools, tools[agent]):
            yield f"{agent}'s profile: there is no tool {name}; see `reyn tools list`"
        for name in surveyed.unmatched(profile.auto_approve, tools[agent]):
            advice = f"see `reyn tools list --agent {agent}`"
            yield f"{agent}'s profile: auto_approve: it has no tool {name}; {advice}"
    for key, group in project.settings.peer_groups.items():
        theirs = (name for agent in group.agents for name in tools.get(agent, ()))
        # `*` is whatever its agents have, which may be nothing yet.
        for name in surveyed.unmatched((p for p in group.tools if p != "*"), theirs):
            advice = "see `reyn tools list --agent NAME`"
            yield f"peer_groups.{key}.tools: none of its agents has a tool {name}; {advice}"


def _phases(project: Project) -> Iterator[str]:
    profiles = project.registry.current().profiles.values()
    if agents := ", ".join(first([p.name for p in profiles if p.tools], _MAX_NAMED)):
        for phase in (project.phases.classify, project.phases.act):
            if "call" not in phase.allowed_ops:
                advice = f"add `call` to allowed_ops in phases/{phase.name}.md"
                yield f"{agents} can call no tool in the {phase.name} phase: {advice}"


def check_approvals(project: Project) -> tuple[str, ...]:
    if waiting := project.approvals():
        count = "1 approval is" if len(waiting) == 1 else f"{len(waiting):,} approvals are"
        expires = waiting[0].expires[:16].replace("T", " ")
        advice = "see `reyn approvals list`"
        log.warning("%s waiting, the first until %s UTC: %s", count, expires, advice)
    return ()
