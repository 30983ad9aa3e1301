"""Writes resources/targets/ort-cpu.json from the kernel registry of the installed ONNX Runtime.

Run it with $(./dev python targets)/python after changing the version in tools/requirements/targets.txt.
"""

import json
import textwrap
from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as registry

TARGET = Path(__file__).parents[2] / "resources/targets/ort-cpu.json"
DOMAINS = ("", "ai.onnx.ml", "com.microsoft")
OLDEST_OPSET = 7
OPEN_END = 2**31 - 1
SPELLINGS = {"float": "float32", "double": "float64"}

# What the registry does not show.
UNREGISTERED_RULES = [
    {
        "ops": ["GRU", "LSTM", "RNN"],
        "require": "attr('layout', 0) == 0",
        "rule": "The sequence axis must come first.",
        "fix": "Export with layout 0, between transposes.",
    },
    {
        "ops": ["HardSwish", "Mish"],
        "require": "input[0].type in ['float16', 'float32']",
        "rule": "There must be kernels for the operators that it is expanded into.",
        "fix": "Cast to float32.",
    },
    {
        "ops": ["CastLike"],
        "require": "not any(input.type == 'float4_e2m1')",
        "rule": "There must be kernels for the operators that it is expanded into.",
        "fix": "Use another type than float4.",
    },
    {
        "ops": ["Bernoulli"],
        "require": "opset < 22",
        "rule": "There must be kernels for the operators that it is expanded into.",
        "fix": "Export at opset 21 or lower.",
    },
    {
        "ops": ["AveragePool"],
        "when": "input[0].codes in ['int8', 'uint8'] and output[0].quantized",
        "require": "count(attr('dilations')) == 0",
        "rule": "It is fused into a QLinearAveragePool, which has no attribute dilations.",
        "fix": "Remove the attribute, or leave the node in float.",
    },
    {
        "ops": ["SwiGLU"],
        "require": "false",
        "rule": "There must be kernels for the operators that it is expanded into.",
        "fix": "Write it with Sigmoid and Mul.",
    },
    {
        "ops": ["StringNormalizer"],
        "require": "attr('case_change_action', 'NONE') == 'NONE' and attr('is_case_sensitive', 0) or unknown",
        "rule": "Its locale must be installed on the machine.",
        "fix": "Install the locale, which is en_US.UTF-8 by default.",
    },
]
SPEED_RULES = [
    {
        "ops": ["QLinearConv", "com.microsoft:QLinearConv"],
        "require": "input[0].type != 'int8'",
        "rule": "With int8 activations it has no fast kernel on x86, and runs slower than in float.",
        "fix": "Quantize activations to uint8, or use the QDQ format.",
    }
]

Kernel = dict[str, frozenset[str]]  # The types allowed at each place, such as "input[0]".


def our_name(onnx_type: str) -> str:
    name = onnx_type.removeprefix("tensor(").removesuffix(")")
    return SPELLINGS.get(name, name.replace("float8", "float8_").replace("float4", "float4_"))


def tensor_types(types: list[str]) -> frozenset[str]:
    return frozenset(our_name(name) for name in types if name.startswith("tensor(") and "complex" not in name)


def allowed_types(kernel: Any, schema: Any) -> Kernel:
    places = [(f"input[{i}]", p.typeStr) for i, p in enumerate(schema.inputs)]
    places += [(f"output[{i}]", p.typeStr) for i, p in enumerate(schema.outputs)]
    valid = {c.type_param_str: tensor_types(c.allowed_type_strs) for c in schema.type_constraints}
    allowed = {}
    for parameter, types in kernel.type_constraints.items():
        place = next((place for place, name in places if name == parameter), None)
        names = tensor_types(types)
        if "float32" in names:
            names |= {"float16"}  # The runtime puts casts around a float32 kernel.
        if place and names and parameter in valid and not valid[parameter] <= names:
            allowed[place] = names
    return allowed


def condition(kernels: list[Kernel]) -> str:
    """Empty where every valid model passes."""
    if not kernels:
        return "false"
    places = sorted({place for kernel in kernels for place in kernel})
    for place in places:  # Kernels that differ in one place only become one.
        merged: dict[frozenset[Any], Kernel] = {}
        for kernel in kernels:
            rest = frozenset((p, types if p != place else None) for p, types in kernel.items())
            if rest in merged and place in kernel:
                merged[rest][place] |= kernel[place]
            else:
                merged[rest] = dict(kernel)
        kernels = list(merged.values())
    if not all(kernels):
        return ""
    return " or ".join(
        sorted(" and ".join(f"{p}.type in {sorted(k[p] - {'string'})}" for p in sorted(k)) for k in kernels)
    )


def loads(opset: int = OLDEST_OPSET, ir_version: int = 10) -> bool:
    value = onnx.helper.make_tensor_value_info
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Relu", ["x"], ["y"])], "probe", [value("x", 1, [1])], [value("y", 1, [1])]
    )
    model = onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", opset)], ir_version=ir_version
    )
    try:
        onnxruntime.InferenceSession(model.SerializeToString())
    except (registry.Fail, registry.NotImplemented, registry.InvalidGraph):
        return False
    return True


def conditions_by_opset(
    schemas: list[Any], kernels: list[Any], opsets: range, expands: bool
) -> dict[int, str]:
    result = {}
    for opset in opsets:
        schema = max(
            (s for s in schemas if s.since_version <= opset), key=lambda s: s.since_version, default=None
        )
        if schema is None:
            continue
        since = schema.since_version
        fitting = [
            allowed_types(k, schema)
            for k in kernels
            if k.version_range[0] == since or k.version_range[0] <= since <= k.version_range[1] < OPEN_END
        ]
        # Without any kernel at this opset, the runtime expands the operator's definition, if it has one.
        found = condition(fitting)
        result[opset] = "" if expands and found == "false" else found
    return result


def main() -> None:
    newest = next(opset for opset in range(40, OLDEST_OPSET, -1) if loads(opset))
    newest_ir = next(version for version in range(40, 2, -1) if loads(ir_version=version))
    schemas, kernels = defaultdict(list), defaultdict(list)
    for schema in registry.get_all_operator_schema():
        schemas[schema.domain, schema.name].append(schema)
    for kernel in registry.get_all_opkernel_def():
        kernels[kernel.domain, kernel.op_name].append(kernel)
    functions = {
        (s.domain, s.name)
        for s in onnx.defs.get_all_schemas()
        if s.has_function or s.has_context_dependent_function
    }

    operators, rules = [], defaultdict(list)
    for key in sorted(k for k in {*kernels, *functions} if k[0] in DOMAINS and k in schemas):
        name = f"{key[0]}:{key[1]}" if key[0] else key[1]
        operators.append(name)
        opsets = range(1 if key[0] else OLDEST_OPSET, newest + 1)
        by_opset = conditions_by_opset(schemas[key], kernels[key], opsets, key in functions)
        for require, run in groupby(by_opset, by_opset.__getitem__):
            span = list(run)
            bounds = [f"opset >= {span[0]}"] * (span[0] > min(by_opset)) + [f"opset <= {span[-1]}"] * (
                span[-1] < newest
            )
            if require:
                rules[" and ".join(bounds), require].append(name)

    entries: list[dict[str, Any]] = [
        {
            "require": f"ir_version <= {newest_ir}",
            "rule": f"The file's IR version must be {newest_ir} at most.",
            "fix": f"Set model.ir_version to {newest_ir} or less before saving.",
        },
        *UNREGISTERED_RULES,
        {
            "require": f"opset <= {newest}",
            "rule": f"The opset must be {newest} at most.",
            "fix": "Convert the model with onnx.version_converter.",
        },
        {
            "except": [name for name in operators if ":" in name],
            "require": f"opset >= {OLDEST_OPSET} or unknown",
            "rule": f"Opsets below {OLDEST_OPSET} are supported only in part.",
            "fix": "Convert the model with onnx.version_converter.",
        },
    ]
    for (when, require), ops in rules.items():
        reason = {
            "rule": "There must be a kernel for these types.",
            "fix": "Cast to float32, or try a newer opset.",
        }
        entries.append({"ops": ops, **({"when": when} if when else {}), "require": require, **reason})
    head = {
        "quantlens_target": 1,
        "name": "ort-cpu",
        "title": "ONNX Runtime (CPU)",
        "source": "The CPU provider's kernel registry, written out by tools/targets/ort_cpu_target.py.",
        "version": onnxruntime.__version__,
        "checked": "run",
        "formats": ["onnx"],
        "on_miss": "refuse",
        "unlisted_fix": "Register its library of custom operators, or rewrite it with standard ones.",
        "speed_rules": SPEED_RULES,
    }
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in head.items()]
    names = textwrap.indent(textwrap.fill(json.dumps(operators)[1:-1], 106), "    ")
    listed = ",\n".join("    " + json.dumps(entry) for entry in entries)
    TARGET.write_text(
        "\n".join(["{", *lines, '  "operators": [', names, "  ],", '  "rules": [', listed, "  ]", "}\n"])
    )


if __name__ == "__main__":
    main()
