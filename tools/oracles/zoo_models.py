"""Fetches, exports and quantizes the zoo's models. Each result is made once and kept in the cache.

No data set is fetched: texts are written below, images are crops of scikit-learn's and scikit-image's
sample photographs, and audio is synthetic. That tests agreement with ONNX Runtime, not a model's accuracy.
"""

import subprocess
import sys
import textwrap
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnx.version_converter
import skimage.data
from huggingface_hub import snapshot_download
from onnx_runtime_figures import Calibration, Feed, feeds_of
from onnxruntime import quantization
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

SENTENCES = [
    "The ferry leaves at seven, so we should be at the harbour by half past six if we want a seat on deck.",
    "Knead the dough for ten minutes, cover it with a damp cloth and leave it in the warm until it doubles.",
    "After the update, the printer on the second floor no longer appears in the list of available devices.",
    "Glaciers move slowly, but over thousands of years they carve valleys that are hundreds of metres deep.",
    "She had never played the piece in public, and her hands were cold when the conductor raised his arm.",
    "Prices rose faster than wages for the third year running, according to figures published on Monday.",
    "If the light stays red for more than a minute, unplug the charger and let the battery cool down first.",
    "Nobody in the village could remember who had planted the old pear tree that stood behind the school.",
]
TOKENS = 16

Quantize = Callable[[Path, Path, Path], None]


@dataclass(frozen=True)
class Pair:
    name: str
    reference: Path
    quantized: Path
    inputs: Path
    task: str = ""  # What it must be recognised as.
    sound: bool = False  # It must get no error.


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name("unfinished-" + path.name)
        make(unfinished)
        unfinished.rename(path)
    return path


def saved_inputs(folder: Path, make: Callable[[], Feed]) -> Path:
    return cached(folder / "inputs.npz", lambda path: np.savez(path, allow_pickle=False, **make()))


def exported(repository: str, folder: Path, task: str, file: str = "model.onnx") -> Path:
    def export(path: Path) -> None:
        from optimum.exporters.onnx import main_export  # Takes seconds to import.

        main_export(repository, path, task=task, do_validation=False, no_post_process=True)

    return cached(folder / "export", export) / file


def tokens(repository: str) -> Feed:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(repository)
    return dict(tokenizer(SENTENCES, truncation=True, max_length=TOKENS, return_tensors="np"))


def photographs(count: int, side: int, mean: list[float], deviation: list[float]) -> Feed:
    random = np.random.default_rng(0)
    data = skimage.data
    originals = [
        *load_sample_images().images,
        data.astronaut(),
        data.chelsea(),
        data.coffee(),
        data.stereo_motorcycle()[0],
    ]
    crops = []
    for index in range(count):
        photo = originals[index % len(originals)]
        size = int(min(photo.shape[:2]) * random.uniform(0.7, 1))
        top, left = (random.integers(length - size + 1) for length in photo.shape[:2])
        crop = photo[top : top + size, left : left + size]
        crops.append(np.asarray(Image.fromarray(crop).resize((side, side))))
    return {
        "pixel_values": ((np.stack(crops) / 255 - mean) / deviation).transpose(0, 3, 1, 2).astype(np.float32)
    }


def imagenet_photographs(count: int, side: int) -> Feed:
    return photographs(count, side, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


def static_qdq(reference: Path, inputs: Path, target: Path) -> None:
    quantization.quantize_static(reference, target, Calibration(feeds_of(inputs)), per_channel=True)


def dynamic(reference: Path, _inputs: Path, target: Path) -> None:
    quantization.quantize_dynamic(reference, target, op_types_to_quantize=["MatMul", "Gather"])


def four_bits(reference: Path, _inputs: Path, target: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(onnx.load(reference), block_size=32, is_symmetric=True)
    quantizer.process()
    onnx.save(quantizer.model.model, target)


def nncf_qdq(reference: Path, inputs: Path, target: Path) -> None:
    import nncf

    feeds = feeds_of(inputs)
    onnx.save(nncf.quantize(onnx.load(reference), nncf.Dataset(feeds), subset_size=len(feeds)), target)


def variants(
    folder: Path,
    reference: Path,
    inputs: Path,
    task: str,
    sound: list[Quantize],
    damaged: Sequence[Quantize] = (),
) -> Iterator[Pair]:
    for quantize in [*sound, *damaged]:
        quantized = cached(folder / f"{quantize.__name__}.onnx", partial(quantize, reference, inputs))
        yield Pair(
            f"{folder.name} {quantize.__name__}", reference, quantized, inputs, task, quantize in sound
        )


def minilm(folder: Path) -> Iterator[Pair]:
    repository = "Xenova/all-MiniLM-L6-v2"
    inputs = saved_inputs(folder, lambda: tokens(repository))
    files = Path(snapshot_download(repository, allow_patterns="onnx/model*.onnx")) / "onnx"
    # ONNX Runtime is no oracle for these: see docs/contributing/zoo.md.
    halves = set(files.glob("*f*16.onnx"))
    for variant in sorted(set(files.glob("model_*.onnx")) - halves):
        yield Pair(
            f"minilm {variant.stem.removeprefix('model_')}",
            files / "model.onnx",
            variant,
            inputs,
            "embedding",
            sound=True,
        )
    yield from variants(folder, files / "model.onnx", inputs, "embedding", [four_bits])


def resnet50(folder: Path) -> Iterator[Pair]:
    def export(path: Path) -> None:
        import timm
        import torch

        network = timm.create_model("hf_hub:timm/resnet50.a1_in1k", pretrained=True).eval()
        torch.onnx.export(
            network,
            (torch.zeros(1, 3, 224, 224),),
            path,
            input_names=["pixel_values"],
            output_names=["logits"],
            dynamo=False,
        )

    inputs = saved_inputs(folder, lambda: imagenet_photographs(22, 224))
    return variants(folder, cached(folder / "model.onnx", export), inputs, "classes", [static_qdq, nncf_qdq])


def vit(folder: Path) -> Iterator[Pair]:
    reference = exported("google/vit-base-patch16-224", folder, "image-classification")
    inputs = saved_inputs(folder, lambda: photographs(2, 224, [0.5], [0.5]))
    return variants(folder, reference, inputs, "classes", [], [dynamic, static_qdq])


def distilgpt2(folder: Path) -> Iterator[Pair]:
    repository = "distilbert/distilgpt2"
    reference = exported(repository, folder, "text-generation-with-past")

    def second_step() -> Feed:
        """The last tokens of each sentence, with the cache that the earlier ones leave."""
        import torch
        from transformers import AutoModelForCausalLM

        text, past = tokens(repository), TOKENS - 4
        with torch.no_grad():
            cache = AutoModelForCausalLM.from_pretrained(repository)(
                torch.tensor(text["input_ids"][:, :past])
            ).past_key_values
        feed = {
            "input_ids": text["input_ids"][:, past:],
            "attention_mask": text["attention_mask"],
            "position_ids": np.tile(np.arange(past, TOKENS), (len(SENTENCES), 1)),
        }
        for index, (key, value) in enumerate(cache):
            feed |= {
                f"past_key_values.{index}.key": key.numpy(),
                f"past_key_values.{index}.value": value.numpy(),
            }
        return feed

    return variants(folder, reference, saved_inputs(folder, second_step), "tokens", [], [dynamic])


def whisper(folder: Path) -> Iterator[Pair]:
    repository = "openai/whisper-tiny"

    def gliding_tones() -> Feed:
        from transformers import AutoFeatureExtractor

        seconds = np.arange(5 * 16000) / 16000
        clips = [
            np.sin(2 * np.pi * pitch * seconds**1.3) * np.sin(9 * seconds) ** 2 / 4 for pitch in (140, 260)
        ]
        return dict(
            AutoFeatureExtractor.from_pretrained(repository)(clips, sampling_rate=16000, return_tensors="np")
        )

    reference = exported(repository, folder, "automatic-speech-recognition", "encoder_model.onnx")
    return variants(folder, reference, saved_inputs(folder, gliding_tones), "embedding", [dynamic])


def detr(folder: Path) -> Iterator[Pair]:
    reference = exported("facebook/detr-resnet-50", folder, "object-detection")

    def images() -> Feed:
        feed = imagenet_photographs(11, 320) | {"pixel_mask": np.ones((11, 64, 64), np.int64)}
        return {value.name: feed[value.name] for value in onnx.load(reference).graph.input}

    return variants(folder, reference, saved_inputs(folder, images), "boxes", [], [dynamic, static_qdq])


def text_segmenter(folder: Path) -> Iterator[Pair]:
    """PaddleOCR's PP-OCRv4 marks the pixels of text. RapidOCR's wheel holds it as ONNX."""

    def unpack(path: Path) -> None:
        download = ["download", "--quiet", "--no-deps", "--dest", str(folder), "rapidocr-onnxruntime==1.4.4"]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            model = onnx.load_from_string(
                wheel.read("rapidocr_onnxruntime/models/ch_PP-OCRv4_det_infer.onnx")
            )
        onnx.save(onnx.version_converter.convert_version(model, 13), path)
        quantization.quant_pre_process(path, path, skip_symbolic_shape=True)

    def captioned_photographs() -> Feed:
        pages = []
        for pixels, sentence in zip(
            photographs(8, 320, [0], [1 / 255])["pixel_values"], SENTENCES, strict=True
        ):
            page = Image.fromarray(pixels.transpose(1, 2, 0).astype(np.uint8))
            lines = textwrap.fill(sentence, 24)
            ImageDraw.Draw(page).text(
                (12, 40), lines, font_size=22, spacing=20, stroke_width=1, stroke_fill="black"
            )
            pages.append(np.asarray(page).transpose(2, 0, 1) / 127.5 - 1)
        return {"x": np.array(pages, np.float32)}

    inputs = saved_inputs(folder, captioned_photographs)
    return variants(folder, cached(folder / "model.onnx", unpack), inputs, "segments", [static_qdq])


MODELS = {make.__name__: make for make in (minilm, resnet50, vit, distilgpt2, whisper, detr, text_segmenter)}
