"""The `boostbench` command."""

import sys

from harness.cli.commands import app
from harness.errors import InputError

BAD_INPUT = 2


def main() -> None:
    """Run the command in `sys.argv`. What the user can mend gets one message and no traceback."""
    try:
        app(prog_name="boostbench")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error}. Check the path, its permissions and the free space on its disk.")
    except MemoryError:
        _fail("Out of memory. Use fewer rows or columns, or a machine with more memory.")


def _fail(message: str) -> None:
    from harness.analysis.wording import printable

    print("Error:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    sys.exit(BAD_INPUT)
