"""The check that `reyn doctor` makes of prompts: it renders them."""

import asyncio
import os
import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from router.agents.profile import Profile
from router.phase.declaration import PHASES
from router.project import Project
from router.storage import documents
from router.storage.layout import agent_docs, agent_routing
from router.text import compact_json

# A prompt lists an agent's peers, so rendering all those of one large network is quadratic.
MAX_RENDERED_OF_A_KIND = 10
_TEMPLATE_FOR_EACH_AGENT = re.compile(r"\{%[-+\s]*(include|import|from|extends)\b[^%]*chat_id")


def check_prompts(project: Project) -> tuple[str, ...]:
    async def render() -> None:
        for name in _worth_rendering(project):
            for phase in PHASES:
                await project.session(name, "doctor").preview("Hello", phase)

    asyncio.run(render())
    return ()


def _worth_rendering(project: Project) -> Iterator[str]:
    """A few agents of each kind, and every one that a template or its own folders single out."""
    root = project.layout.root
    templates = (path for path in (root / "prompts").rglob("*") if path.is_file())
    wording = "\n".join(path.read_text("utf-8", "replace") for path in templates)
    words = set(re.findall(r"[\w-]+", wording))
    renders_all = _TEMPLATE_FOR_EACH_AGENT.search(wording)
    seen: Counter[object] = Counter()
    for name, profile in project.registry.current().profiles.items():
        if not profile.enabled:
            continue
        seen[kind := _kind(project, profile)] += 1
        has_folders = any(os.path.exists(root / f) for f in (agent_routing(name), agent_docs(name)))
        if seen[kind] <= MAX_RENDERED_OF_A_KIND or has_folders or name in words or renders_all:
            yield name


def _kind(project: Project, profile: Profile) -> object:
    """What agents share if their prompts differ only in names and prose.

    Every IDENTITY.md is read here, so one that cannot be is still found.
    """
    name = profile.name
    settings = compact_json(replace(profile, name="", role="", created_at=None))
    identity = documents.read_optional(project.layout.identity(name))
    topologies = project.registry.last.topologies_of(name)
    places = frozenset((t.kind, t.leader == name, len(t.members) > 1) for t in topologies)
    return settings, bool(profile.role), bool(identity), places
