"""Reading files, in worker processes when there are many. One file's fault never stops another."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pipeline.ingest.accounts.account import Account, Reading, UnreadableError
from pipeline.ingest.accounts.diagnostic import diagnosed
from pipeline.ingest.accounts.references import References
from pipeline.ingest.agents import inspect_eval
from pipeline.ingest.assembling.ledger import pack
from pipeline.ingest.formats import ARCHIVE, COMPANION, FORMATS
from pipeline.ingest.reading.archives import is_archive
from pipeline.ingest.reading.decoding import storable
from pipeline.ingest.reading.document import Document
from pipeline.ingest.reading.options import Options
from pipeline.ingest.reading.stamps import stamp_of
from pipeline.ingest.reading.walk import Found
from pipeline.store.layout import Stamp, StoredAccount
from pipeline.workers import in_order
from schemas import Source, SourceStatus

_FILES_PER_TASK = 8
_FEWEST_FILES_FOR_WORKERS = 100  # below this, starting them takes longer than the work


class Read(NamedTuple):
    source: Source
    stamp: Stamp
    accounts: list[StoredAccount]
    cited: list[Source]


def read_files(work: Sequence[tuple[Found, Options]], baselines: tuple[Path, ...] = ()) -> Iterator[Read]:
    """Reads the files, and yields them in the order given."""
    if len(work) < _FEWEST_FILES_FOR_WORKERS:
        yield from (read_file(*item, baselines) for item in work)
        return
    tasks = (work[start : start + _FILES_PER_TASK] for start in range(0, len(work), _FILES_PER_TASK))
    for reads in in_order(partial(_read_several, baselines=baselines), tasks):
        yield from reads


def read_file(found: Found, options: Options, baselines: tuple[Path, ...] = ()) -> Read:
    document = Document(found, options, baselines)
    name, stored = None, []
    try:
        if is_archive(document.head) and not document.is_workbook and not inspect_eval.recognises(document):
            name, reading = ARCHIVE, Reading()  # the intake unpacks it
        else:
            name = next((name for name, format_ in FORMATS.items() if format_.recognises(document)), None)
            reading = FORMATS[name].read(document) if name else Reading.skipped(_why_unknown(document))
        references = References(document)
        stored = pack(
            found.path,
            (_signed(diagnosed(references.supply(account)), document) for account in reading.accounts),
        )
    except UnreadableError as error:
        reading = Reading(status=SourceStatus.REJECTED, message=str(error))
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        reading = Reading(status=SourceStatus.REJECTED, message=f"not laid out as this format is ({cause})")
    message = reading.message and storable(reading.message)
    source = Source(
        source_id=document.source_id, path=found.path, format=name, status=reading.status, message=message
    )
    cited = [
        Source(source_id=content.source_id, path=path, format=COMPANION, status=SourceStatus.OK)
        for path, content in document.cited.items()
    ]
    return Read(source, stamp_of(found.path, document.inputs, options), stored, cited)


def _signed(account: Account, document: Document) -> Account:
    source_ids = [document.source_id, *account.source_ids]
    return account.model_copy(update={"source_ids": source_ids, "defaults": document.options.defaults})


def _why_unknown(document: Document) -> str:
    if not document.text.strip():
        return "empty" if document.is_text else "binary data, not a trace"
    if document.file.suffix.lower() == ".py":
        return "Python source that is not named as a run's kernel is"
    if document.text.lstrip().startswith("{") and (document.json.shortfall or not document.json.values):
        return "not valid JSON, and not the start of a trace"
    return "not a trace in any known format"


def _read_several(work: Sequence[tuple[Found, Options]], baselines: tuple[Path, ...]) -> list[Read]:
    return [read_file(*item, baselines) for item in work]
