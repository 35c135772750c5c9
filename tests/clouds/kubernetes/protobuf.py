"""Reads the objects that client-go writes as protobuf. It accepts JSON in return."""

import base64
import io
from collections import defaultdict
from typing import Any

MAGIC = b"k8s\0"
_LENGTH_DELIMITED = 2


def decode(body: bytes) -> dict[str, Any]:
    """A ConfigMap, Secret or Namespace. Field numbers are from Kubernetes' generated.proto."""
    envelope = _fields(body.removeprefix(MAGIC))
    kind = _fields(envelope[1][0])[2][0]
    item = _fields(envelope[2][0])
    meta = _fields(item[1][0])
    metadata = {
        "name": b"".join(meta[1]).decode(),
        "generateName": b"".join(meta[2]).decode(),
        "labels": _map(meta[11]),
        "annotations": _map(meta[12]),
    }
    if kind == b"Secret":
        data = {
            key: base64.b64encode(text.encode()).decode() for key, text in _map(item[2]).items()
        }
        return {"metadata": metadata, "data": data, "type": b"".join(item[3]).decode()}
    return {"metadata": metadata} | ({"data": _map(item[2])} if kind == b"ConfigMap" else {})


def _map(entries: list[bytes]) -> dict[str, str]:
    return {pair[1][0].decode(): pair[2][0].decode() for pair in map(_fields, entries)}


def _fields(message: bytes) -> dict[int, list[bytes]]:
    """The length-delimited fields by number. These objects' only other fields are varints."""
    stream, fields = io.BytesIO(message), defaultdict(list)
    while stream.tell() < len(message):
        number, wire_type = divmod(_varint(stream), 8)
        value = _varint(stream)
        if wire_type == _LENGTH_DELIMITED:
            fields[number].append(stream.read(value))
    return fields


def _varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 0x80 else (byte & 0x7F) | _varint(stream) << 7
