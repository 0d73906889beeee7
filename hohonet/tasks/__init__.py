"""One package per task. Training uses only its `objective`; `decoding`, `scoring` and `metrics` come after."""

from hohonet import plugins

TASKS = "hohonet.tasks"


def task_module(task: str, part: str) -> str:
    """The module with a task's `objective`, `scoring` or `metrics`."""
    return f"{plugins.module_name(TASKS, task, 'task', packages=True)}.{part}"
