"""What a search's discoveries mean for a kernel's outcomes."""

from collections.abc import Sequence
from dataclasses import replace

from reverify.messages import Discovery, Tried
from reverify.outcome import Outcome
from schemas import Effect, Label
from schemas.verification import Searched


def with_discoveries(
    outcomes: list[Outcome], news: Sequence[Discovery | Tried], seconds: float
) -> list[Outcome]:
    """The outcomes with a search's discoveries added.

    A failure on an input that the problem can draw counts as it would in any other call or probe. A
    failure on any other input only gives the label `fragile`. A search that could try nothing, as for lack of
    memory, does not count as one.
    """
    outcomes = list(outcomes)
    inputs = sum(one.inputs for one in news if isinstance(one, Tried))
    has_searched = inputs or any(isinstance(one, Discovery) for one in news)
    searched = Searched(search_s=seconds, searched_inputs=inputs) if has_searched else Searched()
    for found in news:
        outcome = outcomes[found.position]
        if isinstance(found, Discovery) and found.failure:
            kept = {name: getattr(outcome, name) for name in ("precision", "tolerance", "containment", "log")}
            outcome = replace(found.failure, **kept)
        elif isinstance(found, Discovery) and (proof := found.proof):
            label = Label.SHAPE_SPECIALISED if proof.in_domain else Label.FRAGILE
            if proof.in_domain and label in outcome.labels:
                continue
            is_refusal = proof.effect is Effect.RAISED and not proof.in_domain
            line = (
                f"It refuses some inputs. {proof.description}"
                if is_refusal
                else f"{label}: {proof.description}"
            )
            outcome = replace(
                outcome,
                labels=[one for one in Label if one in outcome.labels or (one is label and not is_refusal)],
                detail="\n".join(filter(None, [outcome.detail, line])),
                proofs=[*outcome.proofs, proof],
            )
        outcomes[found.position] = replace(outcome, searched=searched)
    return outcomes
