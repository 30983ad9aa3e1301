"""Times `quantlens-cli checkpoint` on checkpoints of 10 GB, and fails if one takes a second.

The files are sparse, so they take next to no room on a disk.
"""

import io
import json
import resource
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

NAMES = [f"layers.{index // 10}.part{index % 10}.weight" for index in range(1000)]
SHAPE = (1250, 2000)
TENSOR_BYTES = SHAPE[0] * SHAPE[1] * 4


class SparseFile(io.FileIO):
    def write(self, data: Any) -> int:
        if len(data) != TENSOR_BYTES:
            return super().write(data)
        self.seek(TENSOR_BYTES, io.SEEK_CUR)
        return TENSOR_BYTES


def write_safetensors(path: Path) -> None:
    index = {
        name: {"dtype": "F32", "shape": SHAPE, "data_offsets": [at * TENSOR_BYTES, (at + 1) * TENSOR_BYTES]}
        for at, name in enumerate(NAMES)
    }
    header = json.dumps(index).encode()
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(header)) + header)
        file.truncate(file.tell() + len(NAMES) * TENSOR_BYTES)


def pickled_state() -> bytes:
    """What torch.save() writes for a dictionary of float tensors."""

    def text(value: str) -> bytes:
        return b"X" + struct.pack("<I", len(value)) + value.encode()

    def numbers(*values: int) -> bytes:
        return b"".join(b"J" + struct.pack("<i", value) for value in values)

    entries = b""
    for at, name in enumerate(NAMES):
        storage = text("storage") + b"ctorch\nFloatStorage\n" + text(str(at)) + text("cpu")
        entries += (
            text(name) + b"ctorch._utils\n_rebuild_tensor_v2\n((" + storage + numbers(TENSOR_BYTES // 4)
        )
        entries += b"tQ" + numbers(0, *SHAPE) + b"\x86" + numbers(SHAPE[1], 1) + b"\x86\x89}tR"
    return b"\x80\x02}(" + entries + b"u."


def write_pytorch(path: Path) -> None:
    zeros = bytes(TENSOR_BYTES)
    with SparseFile(path, "w") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/data.pkl", pickled_state())
        for at in range(len(NAMES)):
            archive.writestr(f"model/data/{at}", zeros)


def main() -> None:
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, write in (("model.safetensors", write_safetensors), ("model.pt", write_pytorch)):
            path = Path(folder, name)
            write(path)
            start = time.perf_counter()
            answer = subprocess.check_output([sys.argv[1], "checkpoint", path, path], text=True)
            seconds = time.perf_counter() - start
            assert f"{len(NAMES)} of {len(NAMES)}" in answer, answer
            print(f"{name}: {path.stat().st_size / 1e9:.1f} GB in {seconds:.3f} s")
            slowest = max(slowest, seconds)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MiB")
    sys.exit(slowest >= 1)


if __name__ == "__main__":
    main()
