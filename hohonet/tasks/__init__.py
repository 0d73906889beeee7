"""One package per task: its default loss and decoding, its scoring and its metrics. Training uses only the loss."""

from hohonet import plugins

TASKS = "hohonet.tasks"


def task_module(task: str, part: str) -> str:
    """The module with a task's `objective`, `scoring` or `metrics`."""
    return f"{plugins.module_name(TASKS, task, 'task', packages=True)}.{part}"
