"""Put tables, figures and data reports together as one folder that reads well on a git host."""

import json
import re
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from hohonet.files import write_json, write_text
from hohonet.git_ignore import ignore_in_git
from hohonet_pipeline.core.places import RECORD, RUNS
from hohonet_pipeline.reports import privacy
from hohonet_pipeline.reports.pages import Markdown, write_page
from hohonet_pipeline.stages.plan import StagePlan
from hohonet_pipeline.tracking.ids import RunIds

PAGES = ("README.md", "results.csv", "published.md")
_LINK = re.compile(r"(?P<escape>\\.)|\]\(")


class Plan(StagePlan):
    title: str
    profile: str
    tables: dict[Path, Path]  # each table's folder, and what the log stage wrote for it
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
    print(f"The report is {whole / 'README.md'}")
    if is_split:
        print(f"Git ignores it. {plan.out}, which git takes, has only the parts that owe nothing to real data.")


def _write(
    plan: Plan, about: dict[Path, Any], out: Path, left_out: Collection[Path] = (), is_private: bool = False
) -> None:
    joined = shutil.ignore_patterns("README.md", "results.csv", "about.json", RECORD, RUNS)
    shown = [part for part in plan.parts if part not in left_out]
    for part in shown:
        ignore = None if part in plan.datasets.values() else joined
        shutil.copytree(part, out / part.name, ignore=ignore, copy_function=shutil.copyfile, dirs_exist_ok=True)
    ids = {part: RunIds(plan.tables.get(part)) for part in plan.parts}
    for part in (part for part in shown if part in plan.tables):
        write_json(out / part.name / RECORD, ids[part].in_record(json.loads((part / RECORD).read_bytes())))
    results = {
        part: ids[part].in_text((part / "results.csv").read_bytes().decode()).partition("\n") for part in plan.tables
    }
    headers = [header + "\n" for header, _, _ in results.values()]
    write_text(out / "results.csv", "".join([*headers[:1], *(results[part][2] for part in shown if part in results)]))

    sections = [_section(part, ids[part]) for part in shown if part not in plan.datasets.values()]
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


def _section(part: Path, ids: RunIds) -> Markdown:
    """The part's page, with its links going through its folder."""
    page = ids.in_text((part / "README.md").read_text(encoding="utf-8").strip())
    return Markdown(_LINK.sub(lambda match: match["escape"] or f"]({part.name}/", page))


def _anchor(title: str) -> Markdown:
    """As git hosts name a heading."""
    return Markdown("#" + re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))
