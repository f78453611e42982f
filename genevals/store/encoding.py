"""Records as JSON, whatever a case or a model put into them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from genevals.model.errors import InvalidInput, Place
from genevals.model.values import Spelled, plain


def _other(value: Any) -> Any:
    if isinstance(value, Spelled):
        return plain(value) if str(value).casefold() in ("true", "false") else str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return value.tolist()
    return str(value)


_ENCODER = msgspec.json.Encoder(enc_hook=_other)


def builtins(value: Any) -> Any:
    return msgspec.to_builtins(value, enc_hook=_other)


def encode(value: Any) -> bytes:
    try:
        return _ENCODER.encode(value)
    except (UnicodeEncodeError, TypeError):
        # UTF-8 cannot hold a lone surrogate, nor JSON every kind of key.
        text = json.dumps(builtins(value), ensure_ascii=False, skipkeys=True)
        return _ENCODER.encode(json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))


def as_json(record: msgspec.Struct) -> dict[str, Any]:
    """The record as a program gets it that reads its file."""
    return msgspec.json.decode(encode(record), type=dict[str, Any])


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes the file's folder, and names the file in whatever goes wrong."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InvalidInput(f"cannot be written: {error.strerror or error}", Place(str(path))) from None


def write_whole(path: Path, content: bytes) -> None:
    """A reader, a crash or a full disk meets the old file or the new one, never half of one."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_whole(path, msgspec.json.format(encode(value), indent=1) + b"\n")
