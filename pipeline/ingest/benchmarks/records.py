"""Reading another project's records, with errors that name the field."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from pipeline.ingest.accounts.account import UnreadableError
from pipeline.ingest.accounts.values import as_dict

M = TypeVar("M", bound=BaseModel)


def located(*parts: str) -> str:
    """A message from its file, its field and its cause, of which any may be empty."""
    return ": ".join(filter(None, parts))


def validated(kind: type[M], value: object, where: str = "") -> M:
    """`where` is the file or the line, for the message."""
    try:
        return kind.model_validate(value)
    except ValidationError as errors:
        error = errors.errors()[0]
        field, why = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
        raise UnreadableError(located(where, field, why)[:400]) from None


def yaml_in(text: str, name: str, *, typed: bool = False) -> dict[str, object]:
    """Unless it is `typed`, every scalar is a string."""
    import yaml

    try:
        return as_dict(yaml.load(text, yaml.SafeLoader if typed else yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise UnreadableError(f"{name} is not valid YAML") from error
