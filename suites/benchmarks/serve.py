"""A long-lived measuring process for the gate, which speaks in lines of JSON.

It first prints the catalogue, then answers each benchmark name that it reads with one sample.
"""

import json
import os
import sys

from .catalogue import all_benchmarks

PROTOCOL = 1


def serve() -> None:
    """Answer until the input ends."""
    # Whatever the product or a peer prints must not mix with the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    benchmarks = all_benchmarks()
    catalogue = {
        name: {"kind": each.kind, "unit": each.unit, "quick": each.quick}
        for name, each in benchmarks.items()
    }
    print(json.dumps({"protocol": PROTOCOL, "benchmarks": catalogue}), file=answers, flush=True)
    for line in sys.stdin:
        print(json.dumps(benchmarks[json.loads(line)].sample()), file=answers, flush=True)


if __name__ == "__main__":
    serve()
