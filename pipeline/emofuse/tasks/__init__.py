"""What is predicted: each task's targets, loss, decision rule and metrics."""

from typing import Any

from emofuse.tasks.base import Task
from emofuse.tasks.classification import Classification
from emofuse.tasks.multilabel import Multilabel
from emofuse.tasks.regression import Regression

__all__ = ["TASKS", "Classification", "Multilabel", "Regression", "Task", "from_record"]

TASKS: dict[str, type[Task]] = {"classification": Classification, "regression": Regression, "multilabel": Multilabel}


def from_record(record: dict[str, Any]) -> Task:
    return TASKS[record["name"]].from_record(record)
