"""How measurements are written in sentences."""

import math
from collections.abc import Iterable

from harness.analysis.statistics import NEGLIGIBLE, Interval

MISSING = "n/a"
_LOSS_NAMES = {
    "squared_error": "squared",
    "absolute_error": "MAE",
    "poisson": "Poisson",
    "log_loss": "log",
}


def number(value: float, digits: int = 4) -> str:
    """Write `value` to about `digits` significant digits, without an exponent where readable."""
    if not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{min(digits, 3) - 1}e}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def percent(share: float, signed: bool = False) -> str:
    if not math.isfinite(share):
        return MISSING
    if share > 100:
        return f"over {'+' * signed}10,000%"
    decimals = 0 if abs(share) >= 0.0995 else 1
    if round(share * 100, decimals) == 0:
        return "0.0%"
    return f"{share:{'+' if signed else ''},.{decimals}%}"


def seconds(value: float) -> str:
    if not math.isfinite(value):
        return MISSING
    return f"{number(value * 1000, 2)} ms" if value < 0.9995 else f"{number(value, 3)} s"


def _span(gap: Interval) -> str:
    """Write the bounds of a relative gap."""
    if not gap.bounded:
        return "no interval"
    if gap.low < -0.5 and gap.high > 1:
        return "very uncertain"
    return f"{percent(gap.low, signed=True)} to {percent(gap.high, signed=True)}"


def change(gap: Interval) -> str:
    """Write a relative gap with its interval, as in "+1.2% (-0.3% to +2.7%)"."""
    if max(-gap.low, gap.high) < NEGLIGIBLE:
        return f"under {NEGLIGIBLE:.1%}"
    return f"{percent(gap.mean, signed=True)} ({_span(gap)})"


def bounds(error: Interval) -> str:
    """Write the bounds of an error, which cannot be negative."""
    return f"{number(max(error.low, 0))} to {number(error.high)}"


def quoted(name: object) -> str:
    return f"“{name}”"


def count(n: float, noun: str, plural: str = "") -> str:
    return f"{n:,.0f} {noun if round(n) == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 6) -> str:
    """Write "a, b and c", cutting a long list short."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def sentence(text: str) -> str:
    """End `text` with a full stop."""
    return text if text.endswith((".", "?", "!")) else f"{text}."


def printable(text: str) -> str:
    """Replace control and direction characters, which a terminal or XML parser would act on."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in text)


def loss_name(loss: str, alpha: float, delta: float | None, quantile: float) -> str:
    if loss == "huber":
        return f"Huber alpha {alpha:g}" if delta is None else f"Huber delta {delta:g}"
    return f"quantile {quantile:.3g}" if loss == "quantile" else _LOSS_NAMES[loss]
