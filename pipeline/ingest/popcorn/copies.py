"""A page shows the same code several times, each copy with its own losses. This picks and restores the best."""

from typing import NamedTuple

from pipeline.ingest.accounts.code import kernel_of, problem_of, squashed
from pipeline.ingest.popcorn.page import Page
from pipeline.restore import Loss, Restoration, Size, loss_of, restore
from schemas import Damage, Fidelity, Kernel, Problem

_OUTER_BLANK_LINES = 3  # the most that code is taken to have had before and after it


class _Copy(NamedTuple):
    text: str
    loss: Loss
    size: Size | None = None
    cut_off: bool = False


class PageCode:
    """The reference and kernels of one page."""

    def __init__(self, page: Page, *, scraped: bool) -> None:
        arguments = [call for step in page.steps for call in step.calls if call.kernel_code]
        texts = [call.kernel_code or "" for call in arguments]
        # Arguments are JSON strings, so stripping cannot touch them, and collapsing takes all or none.
        collapsed = scraped and not any("  " in text for text in texts)
        self._copies = {text: _Copy(text, Loss.COLLAPSED if collapsed else Loss.NONE) for text in texts}
        self._kernels: dict[str, Kernel] = {}
        self.final_cut_off = False

        submitted = [call.kernel_code for call in arguments if call.tool == "submit_kernel"]
        final = self._final_copy(page, scraped) or (self._copies[submitted[-1] or ""] if submitted else None)
        reference = _reference_copy(page, scraped)
        self._intact = [c.text for c in (reference, final) if c and c.loss is Loss.NONE and not c.cut_off]
        self.problem: Problem | None = reference and problem_of(reference.text, self._restored(reference))
        self.final: Kernel | None = final and self._kernel(final)

    @property
    def kernels(self) -> list[Kernel]:
        return list(self._kernels.values())

    def kernel_id(self, argument: str | None) -> str | None:
        return self._kernel(self._copies[argument]).kernel_id if argument else None

    def _final_copy(self, page: Page, scraped: bool) -> _Copy | None:
        if not (block := page.final_kernel) or not block.strip():
            return None
        size = page.final_size
        best = _block_copy(block, size) if scraped else _Copy(block, Loss.NONE, size, _too_short(block, size))
        content = squashed(block)
        twins = [copy for copy in self._copies.values() if squashed(copy.text) == content]
        if not twins and not _has_size(best.text, size):
            # A block that was cut off, or lost lines, is made good by the argument that has the stated lines.
            twins = [c for c in self._copies.values() if _completes(c.text, content, size)][-1:]
            best = best._replace(cut_off=best.cut_off or bool(twins))
        elif twins:
            best = best._replace(cut_off=False)
        self.final_cut_off = best.cut_off
        if twins and (
            best.cut_off or twins[-1].loss.value < best.loss.value or _has_size(twins[-1].text, size)
        ):
            best = twins[-1]._replace(size=size)
        for twin in twins:
            if twin.loss is not Loss.NONE:
                self._copies[twin.text] = best
        return best

    def _kernel(self, copy: _Copy) -> Kernel:
        if copy.text not in self._kernels:
            self._kernels[copy.text] = kernel_of(copy.text, self._restored(copy))
        return self._kernels[copy.text]

    def _restored(self, copy: _Copy) -> Restoration:
        if _has_size(copy.text, copy.size):
            return Restoration(copy.text, Fidelity.EXACT)
        restoration = restore(copy.text, copy.loss, size=copy.size, intact=self._intact)
        if copy.cut_off:
            return Restoration(restoration.source, Fidelity.DAMAGED, damage=Damage.TEXT_MISSING)
        if copy.size and restoration.fidelity is Fidelity.EXACT:
            return restoration._replace(fidelity=Fidelity.RESTORED)  # indented, but not the stated size
        return restoration


def _reference_copy(page: Page, scraped: bool) -> _Copy | None:
    if not page.reference:
        return None
    text = page.reference.strip("\n") + "\n"  # scrapers do not keep the blank lines around it
    cut_off = bool(page.shortfall) and not page.steps and page.final_size is None
    return _Copy(text, loss_of(text) if scraped else Loss.NONE, cut_off=cut_off)


def _block_copy(block: str, size: Size | None) -> _Copy:
    """The final block of a scrape, whose outer blank lines are the scraper's."""
    core = block.strip("\n")
    if (
        size
        and size.chars - len(core) <= _OUTER_BLANK_LINES
        and _has_size(core.ljust(size.chars, "\n"), size)
    ):
        return _Copy(core.ljust(size.chars, "\n"), Loss.NONE, size)
    return _Copy(core, loss_of(core), size, _too_short(core, size))


def _has_size(text: str, size: Size | None) -> bool:
    return size == (text.count("\n") + 1, len(text))


def _too_short(text: str, size: Size | None) -> bool:
    """Is more missing than whitespace can explain?"""
    if size is None:
        return False
    lines = text.count("\n") + 1
    if "\n\n" in text:  # blank lines survived, so only those at the ends can be gone
        return size.lines - lines > _OUTER_BLANK_LINES
    return lines < 0.6 * size.lines or len(text) < 0.55 * size.chars


def _completes(argument: str, content: str, size: Size | None) -> bool:
    if size is None or argument.count("\n") + 1 != size.lines:
        return False
    characters = iter(squashed(argument))
    return all(character in characters for character in content)
