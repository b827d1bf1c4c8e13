"""Chat messages, as JSON, JSON Lines or Parquet: one conversation or many, or one message a line."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.ingest.accounts.account import Account, Reading
from pipeline.ingest.accounts.values import (
    as_bool,
    as_dict,
    as_dicts,
    as_float,
    as_int,
    as_keyword,
    as_text,
    measured,
)
from pipeline.ingest.benchmarks.evaluation import claim_of
from pipeline.ingest.popcorn.page import arguments_of
from pipeline.ingest.reading.document import Document
from pipeline.ingest.transcripts.accounts import Telling
from pipeline.ingest.transcripts.conversation import Conversation, text_of
from pipeline.ingest.transcripts.messages import Listener, Message
from pipeline.ingest.transcripts.usage import usage_of

_TEXT_FIELDS = ("sweep", "variant", "model", "problem_name", "backend", "precision", "hardware")
_INTEGER_FIELDS = ("level", "problem_id", "sample_id", "tokens_total")
_WHOLE = ("messages", "conversations", "conversation")
# What was asked and what was answered: in the Responses API, in TRL's training sets, and in Alpaca's.
_PAIRS = (("input", "output"), ("prompt", "completion"), ("instruction", "output"))

Record = dict[str, Any]


def recognises(document: Document) -> bool:
    return any(
        "role" in message or "from" in message
        for record in _conversations(document, most=1)[:1]
        for message in _messages(record)
    )


def read(document: Document) -> Reading:
    records, shortfall = _conversations(document), document.json.shortfall
    is_one = bool(document.json.records) and not _is_conversation(document.json.records[0])
    cut = records[-1] if document.json.last_is_cut or (shortfall and is_one) else None
    accounts = [_account(record, partial=record is cut) for record in records]
    if not any(account.kernels or account.problem for account in accounts):
        return Reading.skipped("chat messages with no kernel and no reference in them")
    return Reading.of(accounts, shortfall=shortfall)


def _conversations(document: Document, most: int | None = None) -> list[Record]:
    if document.head.startswith(b"PAR1"):
        return _parquet_rows(document, most)
    records = document.json.records
    if whole := list(filter(_is_conversation, records)):
        return whole
    return [{"messages": [as_dict(record.get("message")) or record for record in records]}]


def _parquet_rows(document: Document, most: int | None) -> list[Record]:
    try:
        file = pq.ParquetFile(document.file)
    except pa.ArrowException:
        return []
    if not _is_conversation({name: [] for name in file.schema_arrow.names}):
        return []
    batches = file.iter_batches(most or 1000)
    return [
        row
        for batch in ([next(batches)] if most and file.metadata.num_rows else batches)
        for row in batch.to_pylist()
    ]


def _is_conversation(record: Record) -> bool:
    return any(isinstance(record.get(key), list) for key in _WHOLE) or any(
        asked in record and answered in record for asked, answered in _PAIRS
    )


def _messages(record: Record) -> Iterator[Message]:
    if system := text_of(record.get("system", record.get("instructions"))):
        yield {"role": "system", "content": system}
    whole = next((record[key] for key in _WHOLE if isinstance(record.get(key), list)), None)
    if whole is not None:
        yield from as_dicts([arguments_of(item) if isinstance(item, str) else item for item in whole])
        yield from (as_dict(choice.get("message")) for choice in as_dicts(record.get("choices"))[:1])
        return
    for role, keys in (("user", ("instruction", "prompt", "input")), ("assistant", ("completion", "output"))):
        for value in filter(None, map(record.get, keys)):
            yield from [{"role": role, "content": value}] if isinstance(value, str) else as_dicts(value)


def _account(record: Record, *, partial: bool) -> Account:
    conversation = Conversation(stated_usage=usage_of(record.get("usage")))
    listener = Listener(conversation)
    for message in _messages(record):
        listener.take(message)
    stated = {"model": record.get("model_name"), **as_dict(record.get("metadata")), **record}
    correct = as_bool(stated.get("correct"))
    outcome = as_keyword(stated.get("outcome")) or None
    return Telling(conversation).account(
        [claim for key in ("reward", "speedup") for claim in claim_of(key, stated.get(key))],
        partial=partial,
        **{field: as_text(stated.get(field)) for field in _TEXT_FIELDS},
        **{field: as_int(stated.get(field)) for field in _INTEGER_FIELDS},
        reward=as_float(stated.get("reward")),
        claimed_outcome=outcome if correct is None else "correct" if correct else "incorrect",
        claimed_speedup=measured(as_float(stated.get("speedup"))),
    )
