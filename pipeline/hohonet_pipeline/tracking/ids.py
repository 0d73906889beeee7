"""Putting MLflow's ids into a table's files. A table names its runs by their keys, since it is made before they are."""

import json
import re
from pathlib import Path
from typing import Any

_KEY = re.compile(r"\bkey:([0-9a-f]{16})\b")


def stand_in(key: str) -> str:
    """What a table writes for a run's id. It stays true, as the run has its key as a tag."""
    return f"key:{key}"


class RunIds:
    """What the log stage wrote for one table. With no such file, the keys stay."""

    def __init__(self, path: Path | None) -> None:
        log = json.loads(path.read_bytes()) if path and path.is_file() else {}
        self.commit, self.runs = log.get("commit"), log.get("runs", {})

    def in_text(self, text: str) -> str:
        return _KEY.sub(lambda found: self.runs.get(found[1], {}).get("id", found[0]), text)

    def in_record(self, record: dict[str, Any]) -> dict[str, Any]:
        """A table's lineage.json, with the commit that logged it and its runs' ids and models."""
        for row in record["rows"]:
            for run in filter(None, (part.get("run") for part in (row, *row.get("members", ())))):
                run |= {name: value for name, value in self.runs.get(run["key"], {}).items() if name in run}
        return record | {"commit": self.commit or record["commit"]}
