"""The run that each row of a table tells of."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from pipeline.ingest.accounts.account import Account, Exactness, UnreadableError
from pipeline.ingest.accounts.code import kernel_of, problem_of
from pipeline.ingest.accounts.values import as_keyword, measured
from pipeline.ingest.reading.document import Document
from pipeline.ingest.tables.cells import Quantity, text_of
from pipeline.ingest.tables.fields import MICROSECONDS_IN, RUNTIME_FIELDS
from pipeline.ingest.tables.rows import Row, Rows
from pipeline.ingest.tables.sheet import Sheet
from schemas import Claim, Run
from schemas.traces import ExtraColumn

_NAMES = ("sweep", "variant", "model", "problem_name", "backend", "precision", "hardware", "baseline")
_SETTING = ("hardware", "mode", "baseline", "precision")
_TAKEN = {*Run.model_fields, "device", "runs", "problems", "missing", "untried", "group_number"}
_TAKEN |= {"rank", "score", "lead", "basis", "metric"}
_CODE = re.compile(
    r"^[ \t]*(?:import \w|from [\w.]+ import|class \w|def \w|#include)|__global__", re.MULTILINE
)
_MOST_FOLDERS = 6


class TableAccounts:
    def __init__(self, document: Document, sheet: Sheet, located: dict[str, str]) -> None:
        self._document = document
        self._rows = rows = Rows(sheet, located, document.options.constants, document.options.decimal)
        self._with_units = {field for run in rows.runs for field, cell in run.quantities.items() if cell.unit}
        self.accounts = list(map(self._account, rows.runs))
        self.warnings = [*sheet.warnings, *rows.complaints.warnings(len(rows.runs))]
        """What is missing from the accounts."""
        self.notes: list[str] = []
        if rows.not_runs:
            example = ", ".join(text_of(cell).strip() for cell in rows.not_runs[0].values())[:60]
            self.notes.append(f"left out {len(rows.not_runs):,} of its rows as no runs, such as {example!r}")

    def _account(self, row: Row) -> Account:
        code, reference = self._code(row, "kernel"), self._code(row, "reference")
        kernel, problem = kernel_of(code) if code else None, problem_of(reference) if reference else None
        claims = [claim for field in RUNTIME_FIELDS for claim in self._time_claims(row, field)]
        times = {
            claim.metric: self._microseconds(row.quantities[claim.metric], claim.metric) for claim in claims
        }
        runtime, ref_runtime = (measured(times.get(field)) for field in RUNTIME_FIELDS)
        values = {field: quantity.value for field, quantity in row.quantities.items()}
        if speedup := row.quantities.get("speedup"):
            claims.insert(0, Claim(metric="speedup", printed=speedup.printed, value=speedup.value, unit="x"))
        wall = row.quantities.get("wall_s")
        run = Run.model_validate(
            {
                **{field: row.texts.get(field) for field in _NAMES},
                **self._problem_in(row),
                **{field: int(values[field]) for field in ("tokens_total", "n_turns") if field in values},
                "sweep": row.texts.get("sweep") or self._own_sweep(),
                "mode": as_keyword(row.texts.get("mode")) or None,
                "cost_usd": values.get("cost_usd"),
                "wall_s": wall and measured(wall.value / 1e6 if wall.unit else wall.value),
                "claimed_outcome": _outcome(row),
                "claimed_error": row.texts.get("error"),
                "claimed_runtime_us": runtime,
                "claimed_ref_runtime_us": ref_runtime,
                "claimed_speedup": measured(values.get("speedup"))
                or (runtime and ref_runtime and ref_runtime / runtime),
                "final_kernel_id": kernel and kernel.kernel_id,
                "reference_id": problem and problem.reference_id,
                "extra": _extra(row),
            }
        )
        return Account(
            exactness=Exactness.RESULTS_TABLE,
            run=run,
            claims=claims,
            kernels=[kernel] if kernel else [],
            problem=problem,
            constants={
                name: text for name, text in self._document.options.constants.items() if name in _SETTING
            },
        )

    @staticmethod
    def _problem_in(row: Row) -> dict[str, int | None]:
        """The row's problem.

        A column of problems may hold only numbers, which repeat across levels and so are not names.
        """
        name = row.texts.get("problem_name", "")
        if name.isascii() and name.isdecimal() and len(name) < 10:
            return {"problem_name": None, "problem_id": int(name), **row.indices}
        return {**row.indices}

    def _own_sweep(self) -> str | None:
        file = self._document.file
        if "sweep" in self._document.options.defaults:
            return None
        return file.parent.name if file.stem.lower() == "results" else file.stem

    def _declared_unit(self, field: str) -> str | None:
        units = self._document.options.units
        return units.get(field) or units.get("runtime")

    def _microseconds(self, time: Quantity, field: str) -> float:
        return (
            time.value
            if time.unit
            else round(time.number * MICROSECONDS_IN[self._declared_unit(field) or ""], 9)
        )

    def _time_claims(self, row: Row, field: str) -> Iterator[Claim]:
        """The row's claimed times.

        A cell's own unit decides. A heading with another unit than the declared one is mislabelled.
        """
        if (time := row.quantities.get(field)) is None:
            return
        column = self._rows.located.get(field, field)
        stated = unit if (unit := self._rows.stated_units.get(field)) in MICROSECONDS_IN else None
        if true := time.unit or self._declared_unit(field):
            labelled, true = (name.replace("us", "μs") for name in (time.unit or stated or true, true))
            mislabelled = None if true == labelled else true
            yield Claim(
                metric=field, printed=time.printed, value=time.number, unit=labelled, true_unit=mislabelled
            )
        elif stated:
            advice = f"are NULL until --unit is given; if the table is right, that is --unit {field}={stated}"
            self._rows.complaints.add(column, time.printed, advice)
        elif field in self._with_units:
            self._rows.complaints.add(
                column, time.printed, f"have no unit and are NULL; add --unit {field}=UNIT"
            )
        elif time.number > 0:
            raise UnreadableError(f"the unit of its {field} is not declared; add --unit {field}=ms, us or s")

    def _code(self, row: Row, field: str) -> str | None:
        """The code itself, or that of the file which either column names."""
        text = row.texts.get(field, "")
        if "\n" in text.strip() or _CODE.search(text):
            return text.replace("\r\n", "\n")
        source = f"{field}_path" if f"{field}_path" in row.texts else field
        if not (path := row.texts.get(source, "").strip()):
            return None
        if (code := self._file_at(path)) is None:
            cause = "are no code, and name no file of code under the table's folder"
            self._rows.complaints.add(self._rows.located.get(source, source), path, cause)
        return code

    def _file_at(self, path: str) -> str | None:
        """A path is often another machine's, so its longest tail that exists under the table's folder is taken.

        A stranger's table must not draw in the user's other files, so the file has to be Python, or look like code.
        """
        parts = PurePosixPath(path.replace("\\", "/")).parts[-_MOST_FOLDERS:]
        for tail in (parts[start:] for start in range(len(parts))):
            plain = not any(
                part.startswith((".", "/")) or "\0" in part or len(part.encode()) > 255 for part in tail
            )
            content = self._document.beside(self._document.file.parent, *tail) if plain else None
            if content and (tail[-1].lower().endswith(".py") or _CODE.search(content.text)):
                return content.text
        return None


def _outcome(row: Row) -> str | None:
    """The row's outcome. `correct` decides it, and the other columns can tell how a run failed."""
    said = row.texts.get("correct") or row.texts.get("outcome")
    built = row.texts.get("compiled") in (None, "correct")
    if said not in (None, "incorrect"):
        return said
    if (outcome := row.texts.get("outcome")) not in (None, "correct", "incorrect"):
        return outcome
    return said if built else "compile_fail"


def _extra(row: Row) -> list[ExtraColumn] | None:
    """The row's other columns. One gets a prefix if `runs` or a leaderboard has a column of that name."""
    named = {f"table_{name}" if name in _TAKEN else name: text for name, text in row.others.items()}
    return [ExtraColumn(name=name, value=text) for name, text in sorted(named.items())] or None
