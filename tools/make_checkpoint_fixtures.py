"""Writes tests/fixtures/checkpoints: one small network as PyTorch and safetensors save it.

Run: "$(./dev python checkpoints)/python" tools/make_checkpoint_fixtures.py
TensorFlow's checkpoints come from make_tensorflow_fixtures.py.
"""

import json
from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import save_file

FOLDER = Path(__file__).resolve().parent.parent / "tests/fixtures/checkpoints"


def network(classes: int) -> torch.nn.Module:
    layers = OrderedDict(
        conv=torch.nn.Conv2d(1, 2, 3), bn=torch.nn.BatchNorm2d(2), fc=torch.nn.Linear(2, classes)
    )
    return torch.nn.Sequential(layers)


def write_log(name: str, model: torch.nn.Module, state: dict[str, torch.Tensor]) -> None:
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        (FOLDER / name).write_text(f"RuntimeError: {error}\n")


def main() -> None:
    torch.manual_seed(0)
    (FOLDER / "sharded").mkdir(parents=True, exist_ok=True)
    model = network(3)
    state = model.state_dict()
    save_file(state, FOLDER / "plain.safetensors", {"format": "pt"})
    torch.save(model, FOLDER / "module.pt")
    torch.save(state, FOLDER / "old.pth", _use_new_zipfile_serialization=False)

    optimizer = torch.optim.Adam(model.parameters())
    model.fc(torch.ones(2)).sum().backward()
    optimizer.step()
    wrapped = OrderedDict((f"module.{name}", value) for name, value in state.items())
    nested = {
        "epoch": 3,
        "best": torch.tensor(0.5),
        "run": {"net": wrapped},
        "optimizer": optimizer.state_dict(),
    }
    torch.save(nested, FOLDER / "nested.pt", pickle_protocol=4)

    names = ["bfloat16", "float16", "float64", "int8", "bool", "complex64", "float8_e4m3fn", "uint16"]
    types = {name: torch.zeros(2, 3).to(getattr(torch, name)) for name in names}
    types["qint8"] = torch.quantize_per_tensor(torch.zeros(2, 3), 0.1, 0, torch.qint8)
    types["float32"] = torch.nn.Parameter(torch.zeros(2, 3))
    types["int64"] = torch.ones(2, 3, dtype=torch.int64).to_sparse()
    torch.save(types, FOLDER / "types.pt")

    shards = {name: f"model-0000{1 + name.startswith('fc')}-of-00002.safetensors" for name in state}
    for shard in set(shards.values()):
        save_file({name: state[name] for name in state if shards[name] == shard}, FOLDER / "sharded" / shard)
    (FOLDER / "sharded/model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))

    write_log("prefix.log", model, wrapped)
    write_log("classes.log", network(10), state)


if __name__ == "__main__":
    main()
