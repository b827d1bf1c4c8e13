"""Tokens and dollars, from the several ways that APIs state them."""

from dataclasses import dataclass, fields
from typing import Any, Self

from pipeline.ingest.accounts.values import as_dict, as_float, as_int

_INPUT = ("prompt_tokens", "input_tokens")
_OUTPUT = ("completion_tokens", "output_tokens")
_CACHE_READ_APART = ("cache_read_input_tokens", "input_tokens_cache_read")
_CACHE_WRITE_APART = ("cache_creation_input_tokens", "input_tokens_cache_write")
_CACHED = ("cached_tokens", "cached_input_tokens", "cached", *_CACHE_READ_APART)
_REASONING = ("reasoning_tokens", "reasoning_output_tokens")


@dataclass(frozen=True)
class Usage:
    """The names are those of the columns of `turns`. None is what the log does not state."""

    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_total: int | None = None
    tokens_cached: int | None = None
    tokens_reasoning: int | None = None
    cost_usd: float | None = None

    def __add__(self, other: Self) -> Self:
        sums: dict[str, Any] = {
            f.name: total_of(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)
        }
        return type(self)(**sums)

    def over(self, other: Self) -> Self:
        """This usage, with the other's figures where it has none."""
        return type(self)(
            **vars(other) | {name: value for name, value in vars(self).items() if value is not None}
        )


def total_of(*parts: Any) -> Any:
    known = [part for part in parts if part is not None]
    return min(sum(known), 2**63 - 1) if known else None


def usage_of(stated: object) -> Usage:
    """OpenAI's input tokens include the cached ones. Anthropic and Inspect state those apart."""
    usage = as_dict(stated)
    if not usage:
        return Usage()
    details = [as_dict(value) for key, value in usage.items() if key.endswith("_details") or key == "extra"]

    def figure(names: tuple[str, ...], *places: dict[str, Any]) -> int | None:
        found = (as_int(place[name]) for place in (usage, *places) for name in names if name in place)
        return next((number for number in found if number is not None), None)

    tokens_in, tokens_out, total = figure(_INPUT), figure(_OUTPUT), as_int(usage.get("total_tokens"))
    if "prompt_tokens" not in usage and (total is None or total > (total_of(tokens_in, tokens_out) or 0)):
        tokens_in = total_of(tokens_in, figure(_CACHE_READ_APART), figure(_CACHE_WRITE_APART))
    return Usage(
        tokens_in,
        tokens_out,
        total or total_of(tokens_in, tokens_out) or None,
        figure(_CACHED, *details),
        figure(_REASONING, *details),
        as_float(usage.get("cost_usd", usage.get("total_cost", usage.get("cost")))),
    )
