"""Time `ours` against its peers. Run it on a quiet machine."""

import argparse
import json
import sys
from pathlib import Path

import pandas as pd

from scripts.speed import commands, models, scale, summary

PARTS = {
    "fit": models.squared_loss,
    "variants": models.variants,
    "modes": models.other_modes,
    "one-row": models.one_row,
    "memory": scale.memory,
    "growth": scale.growth,
    "floor": scale.floor,
    "start": commands.start_up,
    "sweep": commands.sweep,
    "overhead": commands.overhead,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.speed", description=__doc__)
    parser.add_argument("tables", type=Path, help="a folder of real tables, with catalog.json")
    parser.add_argument("--out", type=Path, default=Path("results/speed"))
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.parts:
        records = []
        for record in PARTS[name](options.tables):
            print(json.dumps(record), file=sys.stderr)
            records.append(record)
        pd.DataFrame(records).to_csv(options.out / f"{name}.csv", index=False, float_format="%.6g")
    everything = pd.concat(map(pd.read_csv, sorted(options.out.glob("*.csv"))), ignore_index=True)
    print(*summary.sections(everything), sep="\n\n")


if __name__ == "__main__":
    main()
