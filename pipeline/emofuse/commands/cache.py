"""`emofuse cache`."""

from argparse import Namespace

from emofuse.cache import prune
from emofuse.cache.store import Store
from emofuse.errors import UserError, suggest
from emofuse.progress import say
from emofuse.project import Project
from emofuse.tabular import as_text

DEFAULT_DAYS = 30


def run(arguments: Namespace) -> None:
    store = Store(Project.find().store)
    usage = prune.usage(store)
    if arguments.action == "prune":
        for name in set(arguments.groups) - usage.keys():
            raise UserError(f"The store holds nothing named '{name}'. {suggest(name, usage)}")
        days = arguments.days if arguments.days is not None else 0 if arguments.groups else DEFAULT_DAYS
        freed = prune.remove_unused(store, arguments.groups, days)
        say(f"Freed {freed / 1e6:,.1f} MB that was unused for {days:g} days.")
        usage = prune.usage(store)
    usage["total"] = (sum(count for count, _ in usage.values()), sum(size for _, size in usage.values()))
    say(
        f"{store.root}\n"
        + as_text(
            ["name", "entries", "MB"], [[name, f"{n:,}", f"{size / 1e6:,.1f}"] for name, (n, size) in usage.items()]
        )
    )
