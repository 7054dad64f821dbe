"""What is predicted: each task's targets, loss and metrics."""

from emofuse.tasks.base import Task
from emofuse.tasks.classification import Classification

__all__ = ["TASKS", "Classification"]

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification,)}
