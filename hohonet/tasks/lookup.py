"""Finding a task's parts by name."""

from hohonet import plugins

TASKS = "hohonet.tasks"


def task_module(task: str, part: str, representation: str | None = None) -> str:
    """The module with a task's `objective`, `decoding`, `scoring` or `metrics`, or with a network's own form of it."""
    package = plugins.module_name(TASKS, task, "task", packages=True)
    return ".".join(filter(None, [package, representation, part]))
