"""What every preparation returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Prepared:
    """A clip's input in the compact form that is stored, so that training and prediction read the same values.

    No arrays means that the modality is absent. `notes` holds `length`, which orders clips for batching;
    `problems`, for the report; `failed`, if a broken file is the cause; `facts` for the corpus's
    statistics; and counts to be summed.
    """

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
