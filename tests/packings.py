"""The same files in each kind of archive, and random damage to them."""

import bz2
import gzip
import io
import lzma
import struct
import sys
import tarfile
import zipfile
import zlib

import py7zr

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def tarred(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(as_bytes(content))
            archive.addfile(info, io.BytesIO(as_bytes(content)))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def seven_zipped(files, plain_index=False, **options):
    packed = io.BytesIO()
    with py7zr.SevenZipFile(packed, "w", **options) as archive:
        archive.set_encoded_header_mode(not plain_index)
        for name, content in files.items():
            archive.writestr(as_bytes(content), name)
    return packed.getvalue()


PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tar.gz": lambda files: gzip.compress(tarred(files), mtime=0),
    "tar.bz2": lambda files: bz2.compress(tarred(files)),
    "tar.xz": lambda files: lzma.compress(tarred(files)),
    "tar.zst": lambda files: zstd.compress(
        tarred(files), options={zstd.CompressionParameter.checksum_flag: 1}
    ),
    "7z": seven_zipped,
}


def mangled(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 1, 2, 8])):
        near_end = len(data) - 1 - chance.randrange(min(200, len(data)))
        place = chance.choice([chance.randrange(len(data)), near_end])
        match chance.randrange(8):
            case 0:
                del data[place + 1 :]
            case 1:
                data[place : place + 4] = chance.choice(
                    [b"\xff" * 4, bytes(4), b"\xff\xff\xff\x7f"]
                )
            case 2:
                data[place:place] = chance.randbytes(chance.randrange(1, 9))
            case _:
                data[place] = chance.randrange(256)
    return bytes(data)


def with_right_checksums(data):
    """So that damage to the index of a tar or a 7z gets as far as the code that reads it."""
    data = bytearray(data)
    if data.startswith(b"7z") and len(data) > 32:
        start, size = struct.unpack_from("<QQ", data, 12)
        struct.pack_into("<I", data, 28, zlib.crc32(data[32 + start : 32 + start + size]))
        struct.pack_into("<I", data, 8, zlib.crc32(data[12:32]))
    for start in range(0, len(data) - 511, 512):
        if data[start + 257 : start + 262] == b"ustar":
            data[start + 148 : start + 156] = b" " * 8
            data[start + 148 : start + 155] = b"%06o\0" % sum(data[start : start + 512])
    return bytes(data)
