"""Writes HTML reports with quantlens-cli and uses them in headless Chromium, as a reader would."""

import argparse
import base64
import hashlib
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from playwright.sync_api import expect, sync_playwright

EXAMPLE = Path(__file__).parents[2] / "resources" / "example"
AWKWARD_NAME = "\"'><img src=x onerror=alert(1)></script></svg><b id=injected>{{title}}&amp;"
MOST_BYTES = 5_000_000
MOST_SECONDS = 2.0
WIDTH = 32


def write_chain(path: Path, names: list[str], quantized: bool) -> list[Any]:
    """Saves a Gemm and a Relu for each name, in QDQ form if asked, and returns the float weights."""
    random = np.random.default_rng(0)
    nodes, constants, all_weights = [], [], []

    def constant(name: str, value: Any) -> str:
        constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def rounded(name: str) -> str:
        if not quantized:
            return name
        grid = [constant(f"{name}_scale", np.float32(0.03)), constant(f"{name}_zero", np.uint8(0))]
        nodes.append(helper.make_node("QuantizeLinear", [name, *grid], [f"{name}_q"]))
        nodes.append(helper.make_node("DequantizeLinear", [f"{name}_q", *grid], [f"{name}_dq"]))
        return f"{name}_dq"

    value = rounded("x")
    for name in names:
        weights = (random.normal(size=(WIDTH, WIDTH)) * 0.15).astype(np.float32)
        all_weights.append(weights)
        if quantized:
            scale = np.float32(np.abs(weights).max() / 127)
            codes = constant(f"{name}.codes", np.round(weights / scale).astype(np.int8))
            operands = [codes, constant(f"{name}.scale", scale)]
            nodes.append(helper.make_node("DequantizeLinear", operands, [f"{name}.weight"]))
        else:
            constant(f"{name}.weight", weights)
        bias = constant(f"{name}.bias", random.uniform(0, 1, WIDTH).astype(np.float32))
        nodes.append(helper.make_node("Gemm", [value, f"{name}.weight", bias], [f"{name}_sum"], name))
        nodes.append(helper.make_node("Relu", [f"{name}_sum"], [f"{name}_output"]))
        value = rounded(f"{name}_output")
    ends = [[helper.make_tensor_value_info(end, TensorProto.FLOAT, [1, WIDTH])] for end in ("x", value)]
    graph = helper.make_graph(nodes, "chain", ends[0], ends[1], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return all_weights


class Checker:
    def __init__(self, program: Path, folder: Path, browser: Any) -> None:
        self.program, self.folder, self.browser = program, folder, browser

    def report(self, name: str, *arguments: str | Path) -> Path:
        path = self.folder / f"{name}.html"
        subprocess.run([self.program, *arguments, "--html", path], check=True, stdout=subprocess.DEVNULL)
        return path

    def chain_report(self, name: str, layers: list[str]) -> tuple[Path, list[Any]]:
        pair = [self.folder / f"{name}-{side}.onnx" for side in ("float", "int8")]
        weights = write_chain(pair[0], layers, quantized=False)
        write_chain(pair[1], layers, quantized=True)
        inputs = self.folder / "inputs.npz"
        np.savez(inputs, x=np.random.default_rng(1).uniform(0, 4, (32, WIDTH)).astype(np.float32))
        return self.report(name, "compare", *pair, "--inputs", inputs), weights

    @contextmanager
    def opened(self, path: Path, **options: Any) -> Iterator[Any]:
        """Fails on any console message, script error, dialog, or request but that for the page itself."""
        context = self.browser.new_context(viewport={"width": 1366, "height": 768}, offline=True, **options)
        page = context.new_page()
        address = path.resolve().as_uri()
        trouble: list[str] = []
        requests: list[str] = []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", lambda dialog: dialog.dismiss())
        page.on("dialog", lambda dialog: trouble.append(dialog.message))
        page.on("request", lambda request: requests.append(request.url))
        self.meter = context.new_cdp_session(page)
        self.meter.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(address)
        yield page
        context.close()
        assert not trouble, trouble
        assert requests == [address], requests

    def example(self) -> Path:
        models = [EXAMPLE / "float.onnx", EXAMPLE / "quantized.onnx"]
        path = self.report("example", "compare", *models, "--inputs", EXAMPLE / "inputs.npz")
        for scheme in ("light", "dark"):
            with self.opened(path, color_scheme=scheme) as page:
                page.screenshot(path=self.folder / f"example-{scheme}.png", full_page=True)
                expect(page.locator("section").first).to_have_id("verdict")
                for file in [*models, EXAMPLE / "inputs.npz"]:
                    expect(page.locator("#reproduce")).to_contain_text(
                        hashlib.sha256(file.read_bytes()).hexdigest()
                    )
                use_table(page)
                use_graphs(page)
                page.screenshot(path=self.folder / f"selected-{scheme}.png")
                page.keyboard.press("Escape")
                expect(page.locator(".selected")).to_have_count(0)
        return path

    def without_script(self, path: Path) -> None:
        with self.opened(path, java_script_enabled=False) as page:
            expect(page.locator(".verdict")).to_be_visible()
            expect(page.locator(".view svg:visible")).to_have_count(2)
            expect(page.locator("button:visible")).to_have_count(0)
            page.locator('#layers td a[href="#layer-2"]').click()
            expect(page.locator("#layer-2 figure").first).to_be_visible()

    def printed(self, path: Path) -> None:
        with self.opened(path, color_scheme="dark") as page:
            page.emulate_media(media="print")
            page.screenshot(path=self.folder / "printed.png", full_page=True)
            expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
            page.pdf(path=self.folder / "example.pdf", format="A4", margin={"left": "12mm", "right": "12mm"})

    def one_model(self) -> None:
        with self.opened(self.report("alone", "inspect", EXAMPLE / "quantized.onnx")) as page:
            expect(page.locator(".view")).to_have_count(1)
            expect(page.locator(".view")).to_contain_text("W8 A8")
            page.screenshot(path=self.folder / "alone.png", full_page=True)

    def awkward_names(self) -> None:
        path, weights = self.chain_report("names", ["plain", AWKWARD_NAME, "名前 é\x07"])
        with self.opened(path) as page:
            page.locator('#layers td a[href="#layer-2"]').click()
            expect(page.locator("#layer-2 dl")).to_contain_text(AWKWARD_NAME)
            expect(page.locator("#injected, img")).to_have_count(0)
            expect(page.locator("script")).to_have_count(1)
        text = path.read_text()
        assert base64.b64encode(weights[0].tobytes()[:30]).decode() not in text
        assert not any(f"{abs(weight):.6f}" in text for weight in weights[0][0])

    def thousand_layers(self) -> None:
        names = [f"/model/stage{layer // 10}/block{layer % 10}/Gemm" for layer in range(1000)]
        path, _ = self.chain_report("large", names)
        with self.opened(path) as page:
            page.evaluate("""document.querySelector('#layers td a[href="#layer-900"]')
                             .dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}))""")
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            metrics = self.meter.send("Performance.getMetrics")["metrics"]
            seconds = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
            expect(page.locator("#layer-900")).to_be_visible()
            expect(page.locator(".view a.selected")).to_have_count(2)
            expect(page.locator("#layers table").first.locator("tbody tr")).to_have_count(1001)
            expect(page.locator("#layers tr.selected")).to_be_visible()
            page.locator("#layers").get_by_text("Previous rows").first.click()
            expect(page.locator("#layers output").first).to_have_text("801–900 / 1001")
        size = path.stat().st_size
        print(f"1,000 layers: {size / 1e6:.2f} MB, {seconds:.2f} s of CPU to open and draw a selection")
        assert size < MOST_BYTES and seconds < MOST_SECONDS


def use_table(page: Any) -> None:
    table = page.locator("#layers .table").first
    rows = table.locator("tbody tr:visible")
    count = rows.count()
    for descending in (False, True):
        table.get_by_role("button", name="Own").click()
        figures = [
            float(text.split()[0])
            for text in rows.locator("td:nth-child(6)").all_inner_texts()
            if "dB" in text
        ]
        assert len(figures) > 5 and figures == sorted(figures, reverse=descending), figures
    table.locator("input").fill("GEMM")
    expect(rows).to_have_count(1)
    table.locator("input").fill("")
    expect(rows).to_have_count(count)


def use_graphs(page: Any) -> None:
    reference, quantized = page.locator(".view").all()
    page.locator('nav a[href="#graphs"]').click()
    width = reference.locator("svg").bounding_box()["width"]
    page.get_by_role("button", name="Zoom in").first.click()
    assert abs(reference.locator("svg").bounding_box()["width"] / width - 1.25) < 0.01

    area = reference.bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + 300
    top = reference.evaluate("view => view.scrollTop")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y - 200, steps=5)
    page.mouse.up()
    assert abs(reference.evaluate("view => view.scrollTop") - top - 200) < 3
    expect(page.locator(".selected")).to_have_count(0)
    page.keyboard.down("Control")
    page.mouse.wheel(0, 112)
    page.keyboard.up("Control")
    page.wait_for_function(
        f"() => document.querySelector('.view svg').getBoundingClientRect().width < {width * 1.1}"
    )

    card = quantized.locator('a[href="#layer-6"]').first
    expect(card.locator(".m2")).to_be_visible()
    page.get_by_text("Accumulated error", exact=True).click()
    expect(card.locator(".m2")).to_be_hidden()
    expect(card.locator(".m0")).to_be_hidden()
    page.get_by_text("Own error", exact=True).click()
    card.click()
    expect(reference.locator('a.selected[href="#layer-6"]').first).to_be_in_viewport()
    expect(page.locator('#layers tr.selected a[href="#layer-6"]')).to_have_count(1)
    expect(page.locator("#layer-6 figure").first).to_be_visible()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="quantlens-cli")
    parser.add_argument("folder", type=Path, help="where the reports and their screenshots go")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        checker = Checker(arguments.program, arguments.folder, browser)
        example = checker.example()
        checker.without_script(example)
        checker.printed(example)
        checker.one_model()
        checker.awkward_names()
        checker.thousand_layers()
    print(f"The reports work. They and their screenshots are in {arguments.folder}.")


if __name__ == "__main__":
    main()
