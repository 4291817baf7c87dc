"""Reads the YAML that people write. Every scalar stays text, so `no` and `1.10` mean what was typed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from ...memory import InputError
from ...memory.base.errors import first_line
from ...memory.base.text import ENCODINGS, decoded
from ...memory.base.validation import Location

_MOST_BYTES = 5_000_000
_MOST_VALUES = 200_000
_DEEPEST = 40
_NULL = "tag:yaml.org,2002:null"


@dataclass(frozen=True)
class YamlFile:
    path: Path
    data: dict[str, Any]
    lines: dict[Location, int]

    def place(self, location: Location) -> str:
        """Return the file and line of the value at `location`, or of the nearest one around it."""
        while location and location not in self.lines:
            location = location[:-1]
        return f"{self.path}, line {self.lines.get(location, 1)}"


def read_yaml(path: Path) -> YamlFile:
    lines: dict[Location, int] = {}

    def plain(node: Any, location: Location) -> Any:
        line = lines.setdefault(location, node.start_mark.line + 1)
        if len(location) > _DEEPEST or len(lines) > _MOST_VALUES:
            raise InputError(f"{path}, line {line}: over {_MOST_VALUES:,} values or {_DEEPEST} levels of nesting.")
        if isinstance(node, ScalarNode):
            scalar: Any = node
            return None if scalar.tag == _NULL else scalar.value
        if not isinstance(node, MappingNode):
            return [plain(item, (*location, index)) for index, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        pairs: Any = node
        for key, value in pairs.value:
            line = key.start_mark.line + 1
            if not isinstance(key.value, str):
                raise InputError(f"{path}, line {line}: put quotes around text that starts with a brace or bracket.")
            if key.value in mapping:
                raise InputError(f"{path}, line {line}: '{key.value}' is given twice. Remove one.")
            lines[*location, key.value] = line
            mapping[key.value] = plain(value, (*location, key.value))
        return mapping

    root = _compose(path)
    data: Any = None if root is None else plain(root, ())
    if data is not None and not isinstance(root, MappingNode):
        raise InputError(f"{path}, line {lines[()]}: expected lines of the form 'name: value'.")
    return YamlFile(path, data or {}, lines)


def _compose(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise InputError(f"{path} is over the limit of {_MOST_BYTES // 10**6} MB for a YAML file.")
        if (text := decoded(content)) is None:
            raise InputError(f"{path} is not {ENCODINGS} text. Save it as UTF-8.")
        yaml: Any = YAML(typ="safe", pure=True)
        return yaml.compose(text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except MarkedYAMLError as error:
        fault: Any = error
        started = f" ({fault.context}, from line {fault.context_mark.line + 1})" if fault.context_mark else ""
        raise InputError(f"{path}, line {fault.problem_mark.line + 1}: not YAML: {fault.problem}{started}.") from error
    except YAMLError as error:
        raise InputError(f"{path} is not YAML text: {first_line(error)}. Save it as UTF-8.") from error
    except RecursionError:
        raise InputError(f"{path} has over {_DEEPEST} levels of nesting.") from None
