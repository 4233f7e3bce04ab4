"""The command that reads and audits a table. It imports nothing that fits or draws."""

from typing import Any

from harness.api.announce import print_audit
from harness.api.inputs import Data, Target, load_dataset
from harness.data.dataset import describe


def inspect(
    data: Data, target: Target | None = None, *, quiet: bool = True, **table_options: Any
) -> dict[str, Any]:
    """Read and audit a table without fitting. The result is what `inspect --json` prints."""
    audit = describe(load_dataset(data, target, table_options, quiet))
    if not quiet:
        print_audit(audit)
    return audit
