"""The `boostbench` command."""

import atexit
import gc
import sys

from harness.cli.commands import app
from harness.errors import InputError

BAD_INPUT = 2
_ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> None:
    """Run the command in `sys.argv`. What the user can mend gets one message and no traceback."""
    # Collecting the libraries' objects, as they load and at exit, would cost most of a second.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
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
