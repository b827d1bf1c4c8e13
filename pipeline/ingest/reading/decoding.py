"""From bytes to text, however the file was saved."""

import codecs
import json
import re

_CONTROL = re.compile("[\x00-\x07\x0e-\x19\x1c-\x1f]")
_WORD = re.compile(r"\w\w|\A\s*\Z", re.ASCII)  # any bytes decode as UTF-16, but seldom to this
_SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODED_SURROGATE = re.compile(b"\xed[\xa0-\xbf][\x80-\xbf]")
_BARE_LINE_END = re.compile(r"[^ \\\n]\n")  # a space after a backslash would break the code
_LINE_END = re.compile(r"\r+\n|\r")


def decode(data: bytes) -> str | None:
    """The text, with Unix line ends; None for binary data."""
    is_utf_8 = (encoding := json.detect_encoding(data)).startswith("utf-8")
    head = data[:4096].decode(encoding, "replace").rstrip("\x00")
    if len(_CONTROL.findall(head)) > 0.02 * len(head) or not (is_utf_8 or _WORD.search(head)):
        return None
    text = _from_utf_8(data) if is_utf_8 else data.decode(encoding, "replace")
    text = text.lstrip("\ufeff").rstrip("\x00\x1a")
    text = _LINE_END.sub("\n", text) if "\r" in text else text
    # Some editors and terminals pad every line.
    padded = " \n" in text and not _BARE_LINE_END.search(text)
    return text.replace(" \n", "\n").removesuffix(" ") if padded else text


def storable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def _from_utf_8(data: bytes) -> str:
    """A log that is still growing can end inside a character, and a tool's output can put a stray byte in it.

    charset-normalizer takes either for cp1252 or for binary data. Here a file is cp1252 only if most of it fails.
    """
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        text = _ENCODED_SURROGATE.sub("\ufffd".encode(), data).decode("utf-8", "replace")
    unreadable = text.count("\ufffd") - len(_ENCODED_SURROGATE.findall(data))
    readable = len(text) - len(text.encode("ascii", "ignore")) - unreadable
    return text if readable >= unreadable else data.decode("cp1252", "replace")
