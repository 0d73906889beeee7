"""Put tables, figures and data reports together as one folder that reads well on a git host."""

import json
import re
import shutil
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from hohonet.files import digest, sha256, write_bytes
from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.reports import privacy
from hohonet_pipeline.reports.pages import Markdown, write_page
from hohonet_pipeline.stages.plan import StagePlan
from hohonet_pipeline.tracking.publishing import Entry, Run, current_commit, files_in, publish_all

PAGES = ("README.md", "results.csv", "published.md")
_LINK = re.compile(r"(?P<escape>\\.)|\]\(")


class Plan(StagePlan):
    title: str
    profile: str
    tables: tuple[Path, ...]
    figures: tuple[Path, ...]
    datasets: dict[str, Path]  # by title
    real_parts: tuple[Path, ...]  # the figures and data reports of real datasets. A table says so itself
    lists_published: bool
    out: Path

    @property
    def parts(self) -> tuple[Path, ...]:
        return (*self.tables, *self.figures, *self.datasets.values())


def run(plan: Plan) -> None:
    """A report that git takes is written without its parts from real data, and whole in a private folder beside it."""
    about = {part: json.loads((part / "about.json").read_bytes()) for part in plan.tables}
    private = {*plan.real_parts, *(part for part, table in about.items() if table["private"])}
    whole, is_split = plan.out, bool(private) and privacy.is_shared(plan.out)
    privacy.clear(privacy.private_place(plan.out), needed=is_split)
    if is_split:
        whole = privacy.private_place(plan.out)
        _write(plan, about, plan.out, left_out=private)
    if private:
        ignore_in_git(whole, [*PAGES, *(part.name for part in plan.parts)])
    _write(plan, about, whole, is_private=bool(private))
    if is_split:
        privacy.bind(plan.out)
    if runs := {part.name: table["run"] for part, table in about.items() if table["run"]}:
        _publish(plan, whole, runs)
    print(f"The report is {whole / 'README.md'}")
    if is_split:
        print(f"Git ignores it. {plan.out}, which git takes, has only the parts that owe nothing to real data.")


def _write(
    plan: Plan, about: dict[Path, Any], out: Path, left_out: Collection[Path] = (), is_private: bool = False
) -> None:
    joined = shutil.ignore_patterns("README.md", "results.csv", "about.json")
    shown = [part for part in plan.parts if part not in left_out]
    for part in shown:
        ignore = None if part in plan.datasets.values() else joined
        shutil.copytree(part, out / part.name, ignore=ignore, copy_function=shutil.copyfile, dirs_exist_ok=True)
    results = {part: (part / "results.csv").read_bytes().splitlines(keepends=True) for part in plan.tables}
    lines = [line for part in shown for line in results.get(part, [])[1:]]
    write_bytes(out / "results.csv", b"".join([*next(iter(results.values()), [])[:1], *lines]))

    sections = [_section(part) for part in shown if part not in plan.datasets.values()]
    titles = [Markdown(section.partition("\n")[0].removeprefix("## ")) for section in sections]
    write_page(
        out / "README.md",
        "report.md.jinja",
        title=plan.title,
        profile=plan.profile,
        synthetic=any(flag for part in shown if part in about for flag in about[part]["synthetic"]),
        real=is_private,
        left_out=[part.name for part in plan.parts if part in left_out],
        whole=privacy.private_place(plan.out).as_posix(),
        lists_published=plan.lists_published,
        contents=[(title, _anchor(title)) for title in titles],
        sections=sections,
        datasets={part.name: title for title, part in plan.datasets.items() if part in shown},
    )
    if plan.lists_published:
        tables = {table["title"]: map(Markdown, table["published"]) for table in about.values() if table["published"]}
        write_page(out / "published.md", "published.md.jinja", tables=tables)


def _publish(plan: Plan, folder: Path, tables: dict[str, str]) -> None:
    files = files_in(folder)
    key = digest([plan.out.name, {name: sha256(path) for name, path in files.items()}])
    tags = {"stage": "report", "profile": plan.profile, "commit": current_commit()}
    run = Run(key, f"report {plan.out.name}", tags=tags, ended=time.time())
    publish_all([Entry(run, files, links={f"table.{name}": table for name, table in tables.items()})])


def _section(part: Path) -> Markdown:
    """The part's page, with its links going through its folder."""
    page = (part / "README.md").read_text(encoding="utf-8").strip()
    return Markdown(_LINK.sub(lambda match: match["escape"] or f"]({part.name}/", page))


def _anchor(title: str) -> Markdown:
    """As git hosts name a heading."""
    return Markdown("#" + re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
