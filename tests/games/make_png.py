"""Writes a PNG that is slow to decode to standard output. It is too big to commit."""

import random
import struct
import sys
import zlib

SIDE = 1400
PAETH_FILTER = b"\x04"


def chunk(kind: bytes, data: bytes) -> bytes:
    checksum = zlib.crc32(kind + data)
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)


def main() -> None:
    # Noise of four bits, since zlib would store noise of eight and have nothing to decode.
    low_bits = bytes(value % 16 for value in range(256))
    noise = random.Random(0)
    rows = (noise.randbytes(SIDE * 3).translate(low_bits) for _ in range(SIDE))
    pixels = b"".join(PAETH_FILTER + row for row in rows)
    sys.stdout.buffer.write(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", SIDE, SIDE, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(pixels, 1))
        + chunk(b"IEND", b"")
    )


if __name__ == "__main__":
    main()
