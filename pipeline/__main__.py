import sys

if sys.version_info < (3, 14):  # noqa: UP036
    sys.exit("emofuse needs Python 3.14. Activate the project's environment: . .venv/bin/activate")

from emofuse.cli import main

main()
