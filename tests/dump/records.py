"""Builds dumps byte by byte, sharing no code with the reader under test."""

import struct
from pathlib import Path

import numpy as np

CODES = {"float32": 0, "float16": 1, "int8": 2, "int32": 3, "uint8": 4, "int16": 6, "uint16": 7}
CODES |= {"uint32": 8, "int64": 9, "uint64": 10, "float64": 11, "bool": 12}
BFLOAT16 = 27
MIB = 1 << 20


def u32(*numbers):
    return np.array(numbers, "<u4").tobytes()


def u64(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *(number % 2**64 for number in numbers))


def pad(data, unit, byte=b"\xee"):
    return data + byte * (-len(data) % unit)


def record(tag, *parts):
    value = b"".join(parts)
    return u32(tag, len(value)) + value


def call(template, arguments):
    """The part that all message records share."""
    strings = (template if isinstance(template, bytes) else template.encode()) + b"\0"
    slots = b""
    for left, argument in zip(range(len(arguments), 0, -1), arguments, strict=True):
        match argument:
            case str():
                slots += u64(8 * left + len(strings))
                strings += argument.encode() + b"\0"
            case float():
                slots += np.float32(argument).tobytes() + bytes(4)
            case _:
                slots += u64(argument)
    return pad(u64(len(slots) + 8) + slots + strings, 8)


def printf(template, *arguments, block=0, tag=1):
    return record(tag, u32(block, 0), call(template, arguments))


def simt_printf(block, thread, template, *arguments):
    return record(0xF0F00F0F, u32(*block, *thread), bytes(16), call(template, arguments))


def extents(shape):
    return u32(len(shape), *shape).ljust(40, b"\xee")


def shape(*shape):
    return record(3, extents(shape))


def typed(values):
    return values if isinstance(values, np.ndarray) else np.array(values, "int32")


def tensor(label, values, *, block=0, code=None, shape=None, position=1):
    """An array of more than one dimension brings its shape along."""
    values = typed(values)
    code = CODES[values.dtype.name] if code is None else code
    shape = (values.shape if values.ndim > 1 else ()) if shape is None else shape
    about = u32(0x1200, code, label, 0, position | block << 16) + extents(shape)
    return record(2, about, u32(values.nbytes), pad(values.tobytes(), 32))


def pieces(label, values, size):
    """A large tensor, as a list of records."""
    data = values.tobytes()
    about = u32(0, CODES[values.dtype.name], label, 0, 0) + extents(values.shape) + bytes(4)
    records = []
    for at in range(0, len(data), size):
        part = data[at : at + size]
        tag, start = (12, bytes(8)) if at else (11, about)
        records.append(record(tag, start, u64(len(data), at), u32(len(part), 0), pad(part, 32)))
    return records


def timestamp(ident, cycle, *, block=0, entry=0):
    return record(6, u32(ident, block), u64(cycle, 0x40, entry, 0))


def launch(number):
    return record(int.from_bytes(b"KSLA", "little"), u32(number, 0, 2, 1), u64(0))


def fifo(*records, core=0, kind=1, ring=64 * MIB):
    return u32(ring + 104, core, 75, ring, 0xAE86 | kind << 16).ljust(56, b"\0") + b"".join(records)


def workspace_printf(template, *arguments, tag=1):
    return record(tag, call(template, arguments))


def workspace_tensor(label, values):
    values = typed(values)
    return record(2, u32(0, CODES[values.dtype.name], label, 0, 1, values.size), pad(values.tobytes(), 32))


def block(*records, core=0, size=1024, overflowed=False, meta=0x00020001):
    """`meta` is by default one block on a vector core; in the older SIMT area it is the thread."""
    body = record(5, u32(meta, 0)) + b"".join(records)
    header = u32(size, core, 1, size - 32 - len(body), 0x5AA5BCCD, 7 if overflowed else 0) + u64(0)
    return (header + body).ljust(size, b"\xee")


def save(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def save_run(folder, *cores):
    """Saves each list of records as one vector core's file."""
    for core, records in enumerate(cores):
        save(Path(folder, f"asc_kernel_data_aiv_{core}.bin"), fifo(*records, core=core))
    return Path(folder)
