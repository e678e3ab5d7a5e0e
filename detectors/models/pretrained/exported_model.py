"""Reads and runs a `.pt2` file of `torch.export.save`, without `torch.export.load`.

That function is unsafe for a stranger's file: it unpickles sample inputs and constants, evaluates shape expressions and
guards as Python, imports the modules that the file names, and loads compiled libraries. This module reads only the JSON
graph and the raw tensors, and calls only ATen's tensor operators and arithmetic on sizes.
"""

import json
import operator
import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from detectors.models.pretrained.network import Description, Weights, in_fixed_batches, square_side
from detectors.recipes.pretrained import Pretrained

# The numbers are those of the format's schema.
DTYPES = {1: torch.uint8, 2: torch.int8, 3: torch.int16, 4: torch.int32, 5: torch.int64, 6: torch.float16}
DTYPES |= {7: torch.float32, 8: torch.float64, 10: torch.complex64, 12: torch.bool, 13: torch.bfloat16}
MEMORY_FORMATS = {1: torch.contiguous_format, 2: torch.channels_last, 4: torch.preserve_format}
KEYWORD = 2
ARITHMETIC = {f"_operator.{name}": getattr(operator, name) for name in ("add", "sub", "mul", "floordiv", "truediv")}
ARITHMETIC |= {
    f"_operator.{name}": getattr(operator, name) for name in ("mod", "neg", "eq", "ne", "lt", "le", "gt", "ge")
}
TEXT_ARGUMENTS = ("approximate", "equation", "indexing", "mode", "norm", "padding", "reduce", "rounding_mode")
"""The only arguments that may be text, so that no operator can be given a file's name."""
ASSERTIONS = ("torch.ops.aten._assert", "torch.ops.aten.sym_constrain")
STORED = {"parameter": "parameter_name", "buffer": "buffer_name", "tensor_constant": "tensor_constant_name"}
Node = dict[str, Any]


class ExportedNetwork(nn.Module):
    """Interprets the graph, one operator at a time."""

    def __init__(self, structure: dict[str, Any]) -> None:
        super().__init__()
        self.structure = structure
        self.steps = [(_operator(node), node) for node in structure["nodes"]]
        for number, (_, kind, dtype, sizes) in enumerate(structure["tensors"]):
            tensor = torch.empty(sizes, dtype=DTYPES[dtype])
            holder = nn.Parameter(tensor, requires_grad=False) if kind == "parameter" else nn.Buffer(tensor)
            setattr(self, f"tensor_{number}", holder)
        last_use = {name: step for step, node in enumerate(structure["nodes"]) for name in _names(node["inputs"])}
        self.freed: list[list[str]] = [[] for _ in self.steps]
        for name in last_use.keys() - {structure["output"]}:
            self.freed[last_use[name]].append(name)

    def forward(self, images: Tensor) -> Tensor:
        return in_fixed_batches(self._run, images, self.structure["batch"])

    def _run(self, images: Tensor) -> Tensor:
        structure = self.structure
        values = {name: getattr(self, f"tensor_{number}") for number, (name, *_) in enumerate(structure["tensors"])}
        values[structure["input"]] = images.to(DTYPES[structure["dtype"]]).contiguous()
        for (function, node), freed in zip(self.steps, self.freed, strict=True):
            given = [(each, _value(each["arg"], values, images.device)) for each in node["inputs"]]
            result = function(
                *(value for each, value in given if each.get("kind") != KEYWORD),
                **{each["name"]: value for each, value in given if each.get("kind") == KEYWORD},
            )
            for output, value in zip(node["outputs"], result if len(node["outputs"]) > 1 else [result], strict=False):
                parts = value if "as_tensors" in output else [value]
                if not all(isinstance(part, Tensor | int | float | None) for part in parts):
                    raise ValueError(f"{node['target']} gives something other than tensors and numbers")
                values.update(zip(_names(output), parts, strict=False))
            for name in freed:
                del values[name]
        return values[structure["output"]]


def read(path: Path, recipe: Pretrained) -> tuple[Description, Weights]:
    with zipfile.ZipFile(path) as archive:
        files = {name.partition("/")[2]: name for name in archive.namelist()}
        if not {"models/model.json", "data/weights/model_weights_config.json"} <= files.keys():
            raise ValueError("it is compiled, or in an old format that is pickled. Save it with `torch.export.save`")
        module = json.loads(archive.read(files["models/model.json"]))["graph_module"]
        stored = dict(_stored_tensors(lambda name: archive.read(files[name])))
    tensors: list[Any] = []
    graph, weights, inputs = module["graph"], {}, []
    for ((kind, spec),) in (each.items() for each in module["signature"]["input_specs"]):
        if kind in STORED:
            dtype, tensor = stored[spec[STORED[kind]]]
            weights[f"tensor_{len(tensors)}"] = tensor
            tensors.append([spec["arg"]["name"], kind, dtype, list(tensor.shape)])
        else:
            inputs.append(spec.get("arg", {}).get("as_tensor", {}).get("name"))
    meta = graph["tensor_values"].get(inputs[0]) if len(inputs) == 1 else None
    if not meta or len(meta["sizes"]) != 4:
        raise ValueError("it must take one batch of images and nothing else")
    batch, _, height, width = (size.get("as_int") for size in meta["sizes"])
    outputs = [each["user_output"] for each in module["signature"]["output_specs"] if "user_output" in each]
    nodes = [{key: node[key] for key in ("target", "inputs", "outputs")} for node in graph["nodes"]]
    structure = {
        "nodes": [node for node in nodes if not node["target"].startswith(ASSERTIONS)],
        "tensors": tensors,
        "input": inputs[0],
        "output": next(_names(outputs)),
        "dtype": meta["dtype"],
        "batch": batch,
    }
    return Description("exported_model", structure, recipe.size or square_side(height, width)), weights


def build(structure: dict[str, Any]) -> nn.Module:
    return ExportedNetwork(structure)


def _stored_tensors(read_file: Callable[[str], bytes]) -> Iterator[tuple[str, tuple[int, Tensor]]]:
    """Yields the name of each weight and constant, with its type's number and its value."""
    for kind in ("weights", "constants"):
        for name, entry in json.loads(read_file(f"data/{kind}/model_{kind}_config.json"))["config"].items():
            if entry["use_pickle"]:
                raise ValueError(f"{name} is pickled, and unpickling could run code")
            meta, data = entry["tensor_meta"], bytearray(read_file(f"data/{kind}/{entry['path_name']}"))
            sizes, strides = ([each["as_int"] for each in meta[key]] for key in ("sizes", "strides"))
            flat = torch.frombuffer(data, dtype=DTYPES[meta["dtype"]]) if data else torch.empty(0)
            yield name, (meta["dtype"], flat.as_strided(sizes, strides, meta["storage_offset"]["as_int"]))


def _operator(node: Node) -> Callable[..., Any]:
    """Returns the function that a node calls, if it and its arguments are allowed."""
    target, arguments = node["target"], {each["name"]: each["arg"] for each in node["inputs"]}
    if any(arguments.get(name) == {"as_bool": True} for name in ("train", "training")):
        raise ValueError("it was exported in training mode. Call `eval()` before exporting")
    texts = [each["name"] for each in node["inputs"] if "as_string" in each["arg"]]
    named = re.fullmatch(r"torch\.ops\.aten\.(\w+)\.([A-Za-z]\w*)", target)
    if named and named[1] not in ("from_file", "save") and set(texts) <= set(TEXT_ARGUMENTS):
        packet = getattr(torch.ops.aten, named[1])
        if named[2] in packet.overloads():
            return getattr(packet, named[2])
    if target in ARITHMETIC and not texts:
        return ARITHMETIC[target]
    raise ValueError(f"it calls {target}, which is not a plain tensor operator. Try exporting it to ONNX")


def _names(part: Any) -> Iterator[str]:
    """Yields the names of the graph's values that this part of the JSON refers to."""
    if isinstance(part, list):
        for each in part:
            yield from _names(each)
    elif isinstance(part, dict) and len(part) == 1 and (name := part.get("name") or part.get("as_name")):
        yield name
    elif isinstance(part, dict):
        yield from _names(list(part.values()))


def _value(argument: dict[str, Any], values: dict[str, Any], device: torch.device) -> Any:
    """Returns the value of an argument, which is a mapping from its kind to its content."""
    ((key, content),) = argument.items()
    match kind := key.removeprefix("as_"):
        case "name":
            return values[content]
        case "tensor" | "optional_tensor" | "sym_int" | "sym_float" | "sym_bool":
            return _value(content, values, device)
        case "tensors" | "optional_tensors" | "sym_ints" | "sym_floats" | "sym_bools":
            return [_value(each, values, device) for each in content]
        case "none":
            return None
        case "device":
            return device
        case "layout":
            return torch.strided
        case "scalar_type":
            return DTYPES[content]
        case "memory_format":
            return MEMORY_FORMATS[content]
        case "string":
            return str(content)
        case "int" | "float" | "bool":  # An infinite float is written as text.
            return {"int": int, "float": float, "bool": bool}[kind](content)
        case "ints" | "floats" | "bools":
            return [_value({key[:-1]: each}, values, device) for each in content]
    raise ValueError(f"its graph has an argument of the kind {key}")
