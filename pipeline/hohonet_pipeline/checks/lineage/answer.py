"""What `hohonet lineage` says of a row: as values for --json, and as text."""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator

from hohonet_pipeline.checks.lineage.currency import (
    ABSENT,
    HERE,
    OTHER,
    differences,
    field_state,
    file_state,
    why_stale,
    why_unchecked,
)
from hohonet_pipeline.checks.lineage.finding import Traced, Values
from hohonet_pipeline.core.environment import ARITHMETIC, VERSION

WIDTH = 12


def answer(traced: Traced) -> Values:
    """The record's row, with its cells, the state of each file, and the verdicts."""
    row, table, places = traced.row, traced.table, traced.places

    def checked(file: Values | None) -> Values | None:
        return file | {"state": file_state(file)} if file and file["path"] else file

    def located(data: Values | None) -> Values | None:
        if data is None:
            return None
        cache, manifest = places.cache(data["key"]), places.manifest(data["key"])
        in_cache = field_state(cache / "cache.json", "content", data["content"])
        in_manifest = field_state(manifest, "sha256", data["source_sha256"])
        return {name: data.get(name) for name in ("key", "synthetic", "subset", "environment")} | {
            "cache": {"path": cache.as_posix(), "content": data["content"], "state": in_cache},
            "source": {"path": manifest.as_posix(), "sha256": data["source_sha256"], "state": in_manifest},
        }

    found: Values = {name: table[name] for name in ("profile", "table", "commit")} | row | {"cells": traced.cells}
    found |= {"scores": checked(row["scores"]), "speed": checked(row["speed"]) if traced.has_speeds else None}
    found |= {"members": [checked(member) for member in row["members"]]}
    found |= {name: located(row[name]) for name in ("trained_on", "scored_on")}
    del found["not_run"]

    data = [found[name][part] for name in ("trained_on", "scored_on") if found[name] for part in ("cache", "source")]
    states = {
        file["path"]: file.get("state") for file in [found["scores"], found["speed"], *found["members"], *data] if file
    }
    others = [f"{path} is not the one that gave these numbers" for path, state in states.items() if state == OTHER]
    narrowed = [] if traced.has_scores else ["--protocol", "forward-pass"]
    return found | {
        "stale": [*others, *why_stale(traced)],
        "differs": _differences(found),
        "not_pulled": [path for path, state in states.items() if state == ABSENT],
        "not_checked": list(why_unchecked(traced)),
        "remake": shlex.join(["hohonet", "lineage", table["table"], row["key"], *narrowed, "--remake"]),
    }


def _differences(found: Values) -> list[str]:
    """Where the environments of its data, trainings and scoring are not today's. That makes nothing stale."""
    is_auto = found["parameters"]["recipe"].get("precision") == "auto" and found["kind"] == "trained"
    steps = [(f"prepare {data['key']}", data, False) for data in (found["trained_on"], found["scored_on"]) if data]
    steps += [(f"train {member['name']}", member, is_auto) for member in found["members"]] + [("score", found, False)]
    by_difference = defaultdict(list)
    for step, record, picks_precision in steps:
        for difference in differences(record.get("environment") or {}, picks_precision):
            by_difference[difference].append(step)
    return [f"{difference} ({', '.join(dict.fromkeys(where))})" for difference, where in by_difference.items()]


def as_text(found: Values) -> str:
    title = f"{found['table']}, {found['label']} ({found['key']}) on {found['dataset']}; profile {found['profile']}"
    lines = [f"{heading:<{WIDTH}}{text}" for heading, text in _lines(found)]
    return "\n".join([title, "", *(f"  {line}" for line in _cell_lines(found["cells"])), "", *lines])


def _cell_lines(cells: list[Values]) -> list[str]:
    rows = [
        [
            *(cell[name] for name in ("protocol", "stratum", "metric")),
            f"{cell['value']:g} {cell['unit']}".strip(),
            f"{cell['low']:g} to {cell['high']:g}" if cell["low"] is not None else "",
            f"n={cell['n']}",
            cell["status"],
        ]
        for cell in cells
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _lines(found: Values) -> Iterator[tuple[str, str]]:
    yield "scores", _file(found["scores"])
    yield from _environment(found)
    if overlap := found.get("overlap"):
        yield "OVERLAP" if found["trained_on_test_data"] else "  overlap", f"with training: {overlap}"
    if speed := found["speed"]:
        yield "speed", _file(speed)
        yield "", f"the network with fresh weights, on {speed['device']}"
    yield "run", _run(found["run"])
    yield "commit", f"{found['commit']} built the table" if found["commit"] else "unknown until the table is logged"
    for member in found["members"]:
        yield from _member(found, member)
    for number, (name, value) in enumerate(item for item in found["parameters"].items() if item[1] != {}):
        yield "" if number else "parameters", f"{name}: {json.dumps(value, ensure_ascii=False)}"
    trained, scored = found["trained_on"], found["scored_on"]
    uses = {"data": scored} if trained in (None, scored) else {"trained on": trained, "scored on": scored}
    for heading, data in uses.items():
        yield heading, ", ".join(filter(None, [data["key"], data["synthetic"] and "synthetic", data["subset"]]))
        yield "  cache", _file(data["cache"], "content")
        yield "  source", _file(data["source"])
    yield from (("differs", difference) for difference in found["differs"])
    yield from (("STALE", reason) for reason in found["stale"])
    if found["not_pulled"]:
        yield "not pulled", f"`dvc pull --with-deps table@{found['table']}` fetches what is marked so"
    yield from (("not checked", reason) for reason in found["not_checked"])
    if not (found["stale"] or found["not_checked"]):
        yield "state", "up to date"
    yield "remake", found["remake"]


def _member(found: Values, member: Values) -> Iterator[tuple[str, str]]:
    if not member["path"]:
        yield "predictions", f"given for {found['experiment']} {member['name']}  sha256 {member['sha256']}"
        return
    yield "checkpoint", _file(member)
    if member["commit"]:
        splits = ", ".join(member["train_on"])
        yield "  trained", f"on {member['samples']:,} samples of {splits}, at commit {member['commit']}"
        yield from _environment(member)
        yield from (("  KEPT", f"by `hohonet keep` {note}") for note in member.get("kept", ()))
    else:
        yield "  given", f"as experiments.{found['experiment']}.weights"
    yield "  run", _run(member["run"])
    if member["run"]["model"]:
        yield "  model", member["run"]["model"]


def _environment(record: Values) -> Iterator[tuple[str, str]]:
    if not (used := record.get("environment")):
        yield "  with", "versions and a device that were not recorded"
        return
    if "device" in used:
        yield "  on", f"{used['device']}; threads {used['threads']}; {used['precision']}"
    yield "  with", ", ".join(f"{name.removeprefix(VERSION)} {used[name]}" for name in used if name not in ARITHMETIC)


def _file(file: Values, digest: str = "sha256") -> str:
    state = "" if file["state"] == HERE else f"  ({file['state']})"
    return f"{file['path']}  {digest} {file[digest] or 'unknown'}{state}"


def _run(run: Values) -> str:
    known = (
        "not yet logged when this was written; search MLflow for"
        if run["id"].startswith("key:")
        else f"id {run['id']} "
    )
    return f"\"{run['name']}\"  {known} tags.key = '{run['key']}'"
