"""Reads a LiteRT file's metadata. LiteRT's generated reader would cost each camera 4 MB of memory."""

from flatbuffers import Table, encode, number_types, packer

# Where each field's entry lies in its table's vtable, by LiteRT's schema.fbs.
_MODEL_BUFFERS, _MODEL_METADATA = 12, 16
_METADATA_NAME, _METADATA_BUFFER = 4, 6
_BUFFER_DATA = 4


def read_metadata(content: bytes) -> dict[str, memoryview]:
    if content[4:8] != b"TFL3":
        raise ValueError("no LiteRT identifier")
    model = Table(content, encode.Get(packer.uoffset, content, 0))
    buffers = _tables(model, _MODEL_BUFFERS)
    return {
        bytes(_bytes(entry, _METADATA_NAME)).decode(): _bytes(
            buffers[entry.GetSlot(_METADATA_BUFFER, 0, number_types.Uint32Flags)], _BUFFER_DATA
        )
        for entry in _tables(model, _MODEL_METADATA)
    }


def _vector(table: Table, field: int, item_bytes: int) -> range:
    """Where its items lie."""
    if not (offset := table.Offset(field)):
        return range(0)
    start = table.Vector(offset)
    if (end := start + table.VectorLen(offset) * item_bytes) > len(table.Bytes):
        raise ValueError("cut short")
    return range(start, end, item_bytes)


def _tables(table: Table, field: int) -> list[Table]:
    return [Table(table.Bytes, table.Indirect(place)) for place in _vector(table, field, 4)]


def _bytes(table: Table, field: int) -> memoryview:
    places = _vector(table, field, 1)
    return memoryview(table.Bytes)[places.start : places.stop]
