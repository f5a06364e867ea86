"""Cubins, fatbins and runtimes, cut down to the bytes that tell their toolkit."""

import struct

import zstandard

from orchestrator.cuda import cubins, runtime

PTX, CUBIN = 1, 2
LZ4, ZSTD = 0x2000, 0x8000

# The start of the sm_80 cubin in an object from `nvcc -Xfatbin -compress-all` 12.4.
LZ4_FROM_12_4 = bytes.fromhex(
    "a27f454c460201013307000100660200be007c000100238009080011060700f50e005005500040003800"
)


def cubin(toolkit, name=b"kernel"):
    major, minor = map(int, toolkit.split("."))
    if major < 13:
        return _elf_header(major * 10 + minor) + name
    return _elf_header(1) + name + f"\0Cuda compilation tools, release {toolkit}, V".encode()


def _elf_header(version):
    return struct.pack("<4s12xHHI40x", cubins.ELF_MAGIC, 2, 190, version)


def entry(payload, kind=CUBIN, flags=0):
    packed_size = len(payload) if flags else 0
    header = struct.pack("<HHIQI20xQ16x", kind, 0x101, 64, len(payload), packed_size, flags)
    return header + payload


def zstd_entry(payload):
    return entry(zstandard.compress(payload), flags=ZSTD)


def fatbin(*entries):
    body = b"".join(entries)
    return cubins.FATBIN_MAGIC + struct.pack("<Q", len(body)) + body


def device_code(toolkit, name=b"kernel"):
    return fatbin(entry(cubin(toolkit, name)))


def x86_runtime(version):
    return runtime.X86_CODE + struct.pack("<I", version) + b"\x31\xc0\xc3" + runtime.RUNTIME_TEXT


def reader(data):
    return lambda offset, size: data[offset : offset + size]
