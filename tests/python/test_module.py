"""The Python module, on the example. QUANTLENS_PROGRAMS names a build; without it, the installed ones run."""

import html
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import quantlens

EXAMPLE = Path(__file__).resolve().parents[2] / "resources/example"
FLOAT, QUANTIZED = EXAMPLE / "float.onnx", EXAMPLE / "quantized.onnx"
NAME = onnx.load(FLOAT).graph.input[0].name
IMAGES = np.load(EXAMPLE / "inputs.npz")[NAME][:24]


def scores_of(model):
    session = onnxruntime.InferenceSession(model)
    return np.concatenate([session.run(None, {NAME: image[None]})[0] for image in IMAGES]).astype(float)


def sqnr_db(model):
    expected = scores_of(FLOAT)
    return 10 * np.log10(np.sum(expected**2) / np.sum((scores_of(model) - expected) ** 2))


class Reader:
    def __init__(self):
        self.feeds = iter([])

    def get_next(self):
        return next(self.feeds, None)


class RewindingReader(Reader):
    def rewind(self):
        self.feeds = ({NAME: image[None]} for image in IMAGES)


INPUTS = {
    "array": lambda: IMAGES,
    "dictionary": lambda: {NAME: IMAGES},
    "list of arrays": lambda: list(IMAGES),
    "generator of dictionaries": lambda: ({NAME: image[None]} for image in IMAGES),
    "batches": lambda: [{NAME: IMAGES[:16]}, {NAME: IMAGES[16:]}],
    "used calibration reader": RewindingReader,
    "representative dataset": lambda: lambda: ([image[None]] for image in IMAGES),
}


@pytest.mark.parametrize("form", INPUTS)
def test_each_form_of_inputs_gives_onnx_runtimes_figure(form):
    result = quantlens.compare(FLOAT, QUANTIZED, inputs=INPUTS[form](), figures_only=True)
    assert result["inputs"]["samples"] == len(IMAGES)
    assert result["outputs"][0]["sqnr_db"] == pytest.approx(sqnr_db(QUANTIZED), abs=0.1)


def test_models_may_be_bytes_protos_or_odd_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("-模型 1.onnx").write_bytes(QUANTIZED.read_bytes())
    for pair in [(FLOAT.read_bytes(), onnx.load(QUANTIZED)), (str(FLOAT), "-模型 1.onnx")]:
        result = quantlens.compare(*pair, IMAGES)
        assert result["verdict"]["answers"] == "degraded"
        assert result["findings"][0]["kind"] == "channel-imbalance"


def test_labels_and_classes_may_be_lists():
    labels = scores_of(FLOAT).argmax(1)
    for given in (labels, list(labels), iter(labels.tolist())):
        result = quantlens.compare(
            FLOAT, QUANTIZED, IMAGES, labels=given, classes=list("零一二三四五六七八九")
        )
        assert [sample["label"] for sample in result["samples"]] == labels.tolist()
        assert {"class": labels[0], "name": "零一二三四五六七八九"[labels[0]]} in result["inputs"]["classes"]


def test_a_result_shows_the_report_and_keeps_files_that_were_asked_for(tmp_path):
    result = quantlens.compare(FLOAT, QUANTIZED, IMAGES, html=tmp_path / "r.html", json=tmp_path / "r.json")
    assert result == json.loads((tmp_path / "r.json").read_bytes())
    page = result._repr_html_().split('srcdoc="')[1].split('"')[0]
    assert html.unescape(page).replace('<base href="about:srcdoc">', "") == (tmp_path / "r.html").read_text(
        encoding="utf-8"
    )
    assert result["verdict"]["headline"] in repr(result)


def test_repair_writes_a_model_that_onnx_runtime_finds_better(tmp_path):
    fix = quantlens.compare(FLOAT, QUANTIZED, IMAGES)["findings"][0]["fixes"]
    images = np.load(EXAMPLE / "inputs.npz")[NAME]
    for options in ({}, {"fix": fix}):
        result = quantlens.repair(FLOAT, QUANTIZED, inputs=images, output=tmp_path / "fixed.onnx", **options)
        assert result["after"]["verdict"]["answers"] == "kept"
        assert sqnr_db(tmp_path / "fixed.onnx") > sqnr_db(QUANTIZED) + 10


def test_a_refusal_raises_the_commands_message():
    with pytest.raises(quantlens.QuantLensError, match=r"^absent\.onnx: "):
        quantlens.compare(FLOAT, "absent.onnx")
    with pytest.raises(quantlens.QuantLensError, match=r"^quantized: "):
        quantlens.compare(FLOAT, b"no model")
    with pytest.raises(quantlens.QuantLensError, match="--no-such"):
        quantlens.compare(FLOAT, QUANTIZED, no_such=1)
    with pytest.raises(quantlens.QuantLensError, match="used before"):
        quantlens.compare(FLOAT, QUANTIZED, Reader())
    with pytest.raises(TypeError, match="quantized model"):
        quantlens.compare(FLOAT, 3)


def test_a_failed_gate_raises_with_the_result():
    with pytest.raises(quantlens.GateError, match="agreement") as raised:
        quantlens.compare(FLOAT, QUANTIZED, IMAGES, min_agreement=0.99)
    assert raised.value.result["verdict"]["answers"] == "degraded"


def test_a_runtime_is_looked_for_in_this_python(monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = quantlens.compare(FLOAT, QUANTIZED, IMAGES[:2], on="onnxruntime", figures_only=True)
    assert onnxruntime.__version__ in json.dumps(result["device"])


def test_show_opens_the_window(tmp_path, monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    quantlens.show(onnx.load(FLOAT), QUANTIZED, IMAGES, page="graphs", screenshot=tmp_path / "window.png")
    assert (tmp_path / "window.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(quantlens.QuantLensError, match="^there is no page"):
        quantlens.show(FLOAT, page="none")


def test_the_script_becomes_the_command():
    code = "from quantlens._programs import become_command; become_command()"
    found = subprocess.run(
        [sys.executable, "-c", code, "inspect", "absent"], capture_output=True, env=os.environ
    )
    assert (found.returncode, found.stderr[:21]) == (2, b"quantlens-cli: absent")
