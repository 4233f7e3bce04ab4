"""Plant faults in a scratch clone of HEAD, and check that `boostbench gate` catches them.

Exits 1 if one is missed. Run it on a quiet machine.
"""

import argparse
import ast
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).parents[1]
OUTCOMES = {0: "pass", 1: "regression", 2: "could not run", 3: "inconclusive"}

LINGER = """
def _planted(function):
    from functools import wraps
    from time import perf_counter

    @wraps(function)
    def slower(*args, **kwargs):
        start = perf_counter()
        result = function(*args, **kwargs)
        end = start + 1.3 * (perf_counter() - start)
        while perf_counter() < end:
            pass
        return result

    return slower
"""


def find_function(package: Path, name: str) -> tuple[Path, ast.Module, ast.FunctionDef]:
    """Return the one definition of `name` in the fast booster, with its file and module."""
    found = [
        (path, module, node)
        for path in package.glob("*.py")
        if path.name != "textbook.py"
        for module in [ast.parse(path.read_text())]
        for node in ast.walk(module)
        if isinstance(node, ast.FunctionDef) and node.name == name
    ]
    if len(found) != 1:
        sys.exit(f"Cannot plant: ours has {len(found)} functions called {name}. Pick a new anchor.")
    return found[0]


def change_result(package: Path, name: str, formula: str) -> None:
    """Make the function `name` return `formula`, in which {} is what it returned before."""
    path, module, function = find_function(package, name)
    last = function.body[-1]
    if not (isinstance(last, ast.Return) and last.value):
        sys.exit(f"Cannot plant: {name} no longer ends by returning a value. Pick a new anchor.")
    last.value = ast.parse(formula.format(f"({ast.unparse(last.value)})"), mode="eval").body
    path.write_text(ast.unparse(module))


def plant_slowdown(package: Path) -> None:
    path, module, function = find_function(package, "fit")
    function.decorator_list.append(ast.Name("_planted"))
    module.body[1:1] = ast.parse(LINGER).body
    path.write_text(ast.unparse(module))


def plant_error(package: Path) -> None:
    # The best benchmarks have an RMSE of 0.25, which this bias raises by 2%; the rest rise less.
    change_result(package, "predict_raw", "{} + 0.05")


def plant_nan(package: Path) -> None:
    change_result(package, "predict_raw", "{} * float('nan')")


def plant_kernel_edit(package: Path) -> None:
    """Numba's own cache misses this edit, as the file of the calling kernel stays the same."""
    name = "damped_hessian"
    home, _, function = find_function(package, name)
    others = [path for path in package.glob("*.py") if path != home]
    if not function.decorator_list or not any(f"{name}(" in path.read_text() for path in others):
        sys.exit(f"Cannot plant: {name} is no longer a kernel that another file calls.")
    change_result(package, name, "{} * 1.25")


def plant_comments(package: Path) -> None:
    for path in package.glob("*.py"):
        path.write_text("# A comment changes nothing.\n" + path.read_text())


# Each fault, and what a failing row of the gate must say about it.
FAULTS: dict[str, tuple[Callable[[Path], None], str]] = {
    "slowdown": (plant_slowdown, r"speed\.fit_seconds\(ours.* pairs"),
    "error": (plant_error, r"quality\.test_rmse\(ours, 0\.1, 6.*\| \+[12]\.\d\d%"),
    "nan": (plant_nan, r"quality\.test_rmse\(ours.*the result is nan"),
    "kernel": (plant_kernel_edit, r"quality\.test_rmse\(ours.*\| \+\d+\.\d\d%"),
}


def make_branches(clone: Path) -> None:
    """Clone HEAD as the branch `base`, and put each plant on a branch of its own."""
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)

    def git(*arguments: str) -> None:
        identity = ["-c", "user.name=Planter", "-c", "user.email=planter@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=clone, check=True)

    git("checkout", "--quiet", "-B", "base")
    plants = {name: plant for name, (plant, _) in FAULTS.items()} | {"comments": plant_comments}
    for name, plant in plants.items():
        git("checkout", "--quiet", "-B", name, "base")
        plant(clone / "ours")
        git("commit", "--quiet", "--all", "--message", f"Plant: {name}")


def run_gate(clone: Path, *arguments: str) -> tuple[str, list[str]]:
    """Print the gate's outcome, and return it with the rows that did not pass."""
    start = perf_counter()
    command = [sys.executable, "-P", "-m", "harness", "gate", *arguments]
    done = subprocess.run(command, cwd=clone, capture_output=True, text=True)
    # A traceback also exits 1, and is no catch.
    if not done.stdout.startswith(f"## Gate: {OUTCOMES.get(done.returncode)}"):
        sys.exit(f"The gate could not run:\n{done.stderr}")
    rows = [line for line in done.stdout.splitlines() if "| **" in line]
    outcome, seconds = OUTCOMES[done.returncode], perf_counter() - start
    print(f"gate {' '.join(arguments)}: {outcome} in {seconds:.0f} s", flush=True)
    return outcome, rows


def is_caught(clone: Path, fault: str, *options: str) -> bool:
    """Tell whether the gate fails on `fault` for the right reason."""
    _, rows = run_gate(clone, "base", fault, *options)
    evidence = [row for row in rows if "**regression**" in row and re.search(FAULTS[fault][1], row)]
    print("  ", evidence[0] if evidence else "MISSED", flush=True)
    return bool(evidence)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10, help="timing-only runs of each kind")
    parser.add_argument("--budget", default="20", help="the gate's --budget, in seconds")
    options = parser.parse_args()
    budget = ["--budget", options.budget]
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder)
        make_branches(clone)
        print("Installing and compiling the six commits, two at a time.", flush=True)
        for pair in [("base", "comments"), ("slowdown", "nan"), ("error", "kernel")]:
            run_gate(clone, *pair, "--bench", r"test_rmse\(ours")
        faults = sum(is_caught(clone, fault, *budget) for fault in FAULTS)

        timings = ["--bench", "seconds", *budget]
        slowdowns, harmless = 0, Counter[str]()
        for _ in range(options.repeats):
            slowdowns += is_caught(clone, "slowdown", *timings)
            outcome, rows = run_gate(clone, "base", "comments", *timings)
            harmless[outcome] += 1
            print(*(f"   {row}\n" for row in rows), sep="", end="")

    print(f"Faults caught by the whole gate: {faults} of {len(FAULTS)}")
    print(f"Slowdown caught on timings alone: {slowdowns} of {options.repeats}")
    print(f"Change to comments, on timings alone: {dict(harmless)}")
    good = faults == len(FAULTS) and slowdowns >= 0.9 * options.repeats
    return 0 if good and not harmless["regression"] else 1


if __name__ == "__main__":
    sys.exit(main())
