"""Writes tests/fixtures/samples with NumPy and Pillow, whose files and results the tests expect.

$(./dev python example)/python tools/make_sample_fixtures.py
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

FIXTURES = Path(__file__).resolve().parent.parent / "tests/fixtures/samples"


def write_arrays() -> None:
    """Every array counts from 0 to 23 in row-major order."""
    counting = np.arange(24).reshape(2, 3, 4)
    codes = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">f4", ">i2"]
    arrays = {code.replace(">", "big_"): counting.astype(code) for code in codes}
    arrays["fortran"] = np.asfortranarray(counting.astype("f4"))
    np.savez_compressed(FIXTURES / "counting.npz", allow_pickle=False, names=np.array(["a", "b"]), **arrays)
    np.save(FIXTURES / "objects.npy", np.array({"image": 1}))
    with (FIXTURES / "version3.npy").open("wb") as file:
        np.lib.format.write_array(file, arrays["f4"], version=(3, 0))  # type: ignore[no-untyped-call]


def write_images() -> None:
    image = Image.fromarray(np.random.default_rng(1).integers(0, 256, (37, 53, 3), dtype=np.uint8))
    image.save(FIXTURES / "noise.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    image.save(FIXTURES / "turned.jpg", exif=turned, subsampling=0)
    bilinear = Image.Resampling.BILINEAR
    padded = Image.new("RGB", (14, 14), (114, 114, 114))
    padded.paste(image.resize((14, 10), bilinear), (0, 2))
    expected = {
        "bilinear": image.resize((20, 14), bilinear),
        "bicubic": image.resize((20, 14), Image.Resampling.BICUBIC),
        "nearest": image.resize((20, 14), Image.Resampling.NEAREST),
        "enlarged": image.resize((60, 40), bilinear),
        # What torchvision's Resize(16) and CenterCrop(14) ask of Pillow.
        "cropped": image.resize((22, 16), bilinear).crop((4, 1, 18, 15)),
        "padded": padded,
        "grey": image.convert("L").resize((20, 14), bilinear),
        "turned": ImageOps.exif_transpose(Image.open(FIXTURES / "turned.jpg")).resize((14, 20), bilinear),
    }
    arrays = {name: np.atleast_3d(picture) for name, picture in expected.items()}
    np.savez_compressed(FIXTURES / "pillow.npz", allow_pickle=False, **arrays)


if __name__ == "__main__":
    write_arrays()
    write_images()
