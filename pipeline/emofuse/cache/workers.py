"""Where the work runs: in local threads or processes, or on the Dask scheduler that $EMOFUSE_SCHEDULER names."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from typing import Any

from emofuse import hardware
from emofuse.errors import UserError, require
from emofuse.parallel import in_processes, in_threads
from emofuse.progress import say
from emofuse.settings.extraction import Precision

IN_FLIGHT = 2000  # tasks handed to the scheduler at a time


class Workers:
    def __init__(self) -> None:
        self.address = os.environ.get("EMOFUSE_SCHEDULER")

    @cached_property
    def _client(self) -> Any:
        require("distributed", "dask", "EMOFUSE_SCHEDULER")
        from distributed import Client

        try:
            client = Client(self.address, timeout=10, set_as_default=False)
        except OSError, ValueError:
            raise UserError(
                f"No Dask scheduler answers at {self.address}. Start it, or unset EMOFUSE_SCHEDULER."
            ) from None
        if not client.nthreads():
            say(f"Waiting for a worker to join {self.address}")
            client.wait_for_workers(1)
        if not all(client.run(find_spec, "emofuse").values()):
            raise UserError("A Dask worker can't import emofuse. Start it with the project's pipeline/ on PYTHONPATH.")
        return client

    def runtime(self, wanted: Precision, has_graph: bool = False) -> hardware.Runtime:
        """The device and precision of the machines that will do the work."""
        if not self.address:
            return hardware.detect(wanted, has_graph)
        runtime: hardware.Runtime = self._client.submit(hardware.detect, wanted, has_graph, pure=False).result()
        return runtime

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0, processes: int = 0
    ) -> Iterator[Result]:
        """Results come in order. Dask hands a dead worker's tasks to another."""
        if not self.address:
            yield from in_processes(work, items, processes) if processes > 1 else in_threads(work, items, threads)
            return
        waiting = iter(items)
        while tasks := [self._client.submit(work, item, pure=False) for item in islice(waiting, IN_FLIGHT)]:
            yield from (task.result() for task in tasks)

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: object) -> None:
        if "_client" in vars(self):
            self._client.close()
