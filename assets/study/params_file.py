"""Reading and editing `params.yaml`."""

import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from assets.study.parameters import Study
from operadata.common.errors import InputError
from operadata.common.files import write_text

MAX_BYTES = 1 << 20
ABSENT = object()
MESSAGES = {
    "extra_forbidden": "there is no such key",
    "missing": "this key is required",
    "string_pattern_mismatch": "a name starts with a letter, and has at most 60 letters, digits, `-` and `_`",
    "model_type": "it should be a mapping; write {} for the defaults",
    "dict_type": "it should be a mapping; write {} for an empty one",
}


def read_yaml(path: Path) -> Any:
    """Parses the file as DVC does: as YAML 1.2, in which `1e-4` is a number and a repeated key is an error."""
    try:
        return YAML(typ="safe").load(path.read_text(encoding="utf-8"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except YAMLError as error:
        problem = str(error).replace('in "<unicode string>", ', "").split("\n\n")[0]
        raise InputError(f"{path} is not valid YAML: {problem}") from error


def read_params(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MB.")
    return read_yaml(path)


def check_study(values: Any, path: Path) -> Study:
    try:
        return Study.model_validate(values, context={"root": path.parent})
    except ValidationError as error:
        raise InputError("\n".join([f"{path}:", *(f"  {_explain(fault)}" for fault in error.errors())])) from error


def lookup(values: Mapping[str, Any], key: str) -> Any:
    """Returns the value at a dotted key, or `ABSENT`."""
    value: Any = values
    for part in key.split("."):
        value = value.get(part, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def edit_params(path: Path, change: Callable[[Any], None]) -> None:
    """Applies `change` to the file, keeping its comments. Nothing is written unless the result is a valid study."""
    yaml = YAML()
    yaml.width = 120
    document = yaml.load(path.read_text(encoding="utf-8"))
    change(document)
    text = io.StringIO()
    yaml.dump(document, text)
    check_study(YAML(typ="safe").load(text.getvalue()), path)
    write_text(path, text.getvalue())


def _explain(fault: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    message = MESSAGES.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    if fault["type"] not in MESSAGES and fault["type"] != "value_error":
        message = f"{message.replace('Input', 'it', 1)}, not {fault['input']!r}"
    return f"{key}: {message}" if key else message
