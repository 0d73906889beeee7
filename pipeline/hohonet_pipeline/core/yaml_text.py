"""YAML as users type it, within limits far above any that they need."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from hohonet.errors import HohonetError

ADVICE = "Indent with plain spaces, not tabs or no-break spaces, and keep backslashes out of double quotes"
MAX_DEPTH = 50
MAX_CHARACTERS = 1_000_000
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"
TOO_LONG = f"it is longer than {MAX_CHARACTERS:,} characters"


def parse_yaml(text: str | bytes, name: object, yaml: YAML | None = None) -> Any:
    """By default as DVC reads it, as YAML 1.2: `1e-4` is a number and `off` is a word."""
    if len(text) > MAX_CHARACTERS:
        raise HohonetError(f"{name}: {TOO_LONG}")
    yaml = yaml or YAML(typ="safe", pure=True)
    yaml.Composer = _Measuring
    try:
        return yaml.load(text)
    except _PastLimit as error:
        raise HohonetError(f"{name}, line {error.problem_mark.line + 1}: {error.problem}") from None
    except MarkedYAMLError as error:
        # The library's own message quotes the line and its value, which may be a private path.
        problem, repeated, _ = str(error.problem).partition(" with value")
        advice = "" if repeated else f". {ADVICE}"
        raise HohonetError(f"{name}, line {error.problem_mark.line + 1}: {problem}{advice}") from None
    except YAMLError:
        raise HohonetError(f"{name} is not UTF-8 text; save it as that") from None
    except ValueError as error:
        raise HohonetError(f"{name}: a value looks like a date or a number and is none ({error}); quote it") from None
    except (KeyError, TypeError):
        raise HohonetError(f"{name}: a key is not plain text, or a value does not suit its `!!` tag") from None


def require_sound_yaml(path: Path) -> None:
    """Before DVC reads this file, if there is one. DVC has no limits, and past ours it crashes or never ends."""
    if path.is_file():
        parse_yaml(path.read_bytes(), path)


class _PastLimit(MarkedYAMLError):
    pass


class _Measuring(Composer):
    """Measures each node as it would be with its aliases written out, since ten lines of aliases can make gigabytes."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self._open = 0
        self._measures: dict[int, tuple[int, int]] = {}  # the depth and the length of each finished node, by its id

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.parser.peek_event().start_mark
        if self._open > MAX_DEPTH:
            raise _PastLimit(problem=TOO_DEEP, problem_mark=mark)
        is_alias = self.parser.check_event(AliasEvent)
        self._open += 1
        node = super().compose_node(parent, index)
        self._open -= 1
        if not is_alias:
            self._measures[id(node)] = self._measure(node)
        elif id(node) not in self._measures:
            raise _PastLimit(problem="an alias stands inside what it names", problem_mark=mark)
        depth, length = self._measures[id(node)]
        if depth > MAX_DEPTH or length > MAX_CHARACTERS:
            problem = TOO_DEEP if depth > MAX_DEPTH else TOO_LONG
            raise _PastLimit(problem=f"with its aliases written out, {problem}", problem_mark=mark)
        return node

    def _measure(self, node: Node) -> tuple[int, int]:
        if isinstance(node, ScalarNode):
            return 0, 1 + len(node.value)
        parts = [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
        measures = [self._measures[id(part)] for part in parts]
        return 1 + max((depth for depth, _ in measures), default=0), 1 + sum(length for _, length in measures)
