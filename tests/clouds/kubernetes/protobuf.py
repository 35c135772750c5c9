"""Reads the objects that client-go writes as protobuf. It accepts JSON in return."""

import base64
import io
from collections.abc import Iterator
from typing import Any

from clouds.kubernetes.kinds import KINDS, METADATA, Message

MAGIC = b"k8s\0"
_LENGTH_DELIMITED = 2


def decode(body: bytes) -> dict[str, Any]:
    envelope = dict(_fields(body.removeprefix(MAGIC)))
    kind = dict(_fields(envelope[1]))[2].decode()
    item = _message(envelope[2], {1: ("metadata", METADATA)} | KINDS[kind])
    if kind == "Secret":
        item["data"] |= item.pop("stringData")
    return item


def _message(data: bytes, shape: Message) -> dict[str, Any]:
    item: dict[str, Any] = {name: {} for name, of in shape.values() if isinstance(of, tuple)}
    for number, raw in _fields(data):
        if number not in shape:
            continue
        name, of = shape[number]
        if isinstance(of, list):
            item.setdefault(name, []).append(_value(raw, of[0]))
        elif isinstance(of, tuple):
            entry = dict(_fields(raw))
            item[name][entry[1].decode()] = _value(entry[2], of[1])
        elif raw != b"" or isinstance(of, dict):
            item[name] = _value(raw, of)
    return item


def _value(raw: Any, of: Any) -> Any:
    if isinstance(of, dict):
        return _message(raw, of)
    if of is bytes:
        return base64.b64encode(raw).decode()
    return raw.decode() if of is str else of(raw)


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """Each field's number, and its bytes or its varint. These objects have no other fields."""
    stream = io.BytesIO(message)
    while stream.tell() < len(message):
        number, wire_type = divmod(_varint(stream), 8)
        value = _varint(stream)
        yield number, stream.read(value) if wire_type == _LENGTH_DELIMITED else value


def _varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else (byte & 0x7F) | _varint(stream) << 7
