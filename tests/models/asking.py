"""Asks a project's model directly, through all its wrappers."""

from router import Project, Request
from router.models.base import Message


async def ask(root, text="hi", *, model=None, system="Be brief.", on_text=None, **options):
    async with Project.open(root) as project:
        spec = project.settings.choose_model(model)
        messages = (Message("system", system), Message("user", text))
        options = {"temperature": spec.temperature, "max_tokens": 8} | options
        request = Request("default", "act", spec.name, messages, **options)
        return await (await project.pool.get(spec)).complete(request, on_text)
