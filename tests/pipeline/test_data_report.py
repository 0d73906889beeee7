import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from hohonet.data.cache import DESCRIPTION, INDEX, Cache
from hohonet.data.images import read_image
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.data.synthetic.generate import Homes, generate
from hohonet.files import write_json
from hohonet.tasks.gallery import TRUTH
from hohonet_pipeline.reports import data_figures
from hohonet_pipeline.reports.data_report import write_data_report


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prepared")
    for dataset in ("zind", "stanford2d3d"):
        generate(dataset, folder / f"raw_{dataset}", Homes(homes=3, panoramas=4, height=32), workers=1)
        source = Source(folder / f"raw_{dataset}")
        prepare(dataset, source, folder / dataset, [32], provenance={"synthetic": True}, workers=1)
    return folder


@pytest.fixture
def zind(prepared, tmp_path):
    return shutil.copytree(prepared / "zind", tmp_path / "cache")


def report(cache, out):
    write_data_report(Cache(cache), out)
    return (out / "README.md").read_text()


@pytest.mark.parametrize(
    ("dataset", "overlays"), [("zind", ["layout.jpg"]), ("stanford2d3d", ["depth.jpg", "semantic.jpg"])]
)
def test_a_synthetic_report_counts_its_cache_and_comes_out_the_same_twice(prepared, tmp_path, dataset, overlays):
    text = report(prepared / dataset, tmp_path / "a")
    for split, rows in Cache(prepared / dataset).index.groupby("split"):
        assert f"| {split} | {len(rows)} | {rows['house'].nunique()} |\n" in text
    assert "**Synthetic.**" in text
    assert "Published" not in text
    assert "| Houses in two splits | 0 houses | at most 0 | passed |" in text
    figures = re.findall(r"\]\((.+)\)", text)
    assert figures == ["distributions.png", *overlays]
    assert report(prepared / dataset, tmp_path / "b") == text
    for name in figures:
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
        assert (tmp_path / "a" / name).stat().st_size < 150_000


def test_real_data_stands_beside_the_published_counts_and_a_subset_says_so(zind, tmp_path):
    description = json.loads((zind / DESCRIPTION).read_bytes())
    write_json(zind / DESCRIPTION, description | {"synthetic": False, "subset": "houses 0000, 0001"})
    text = report(zind, tmp_path / "out")
    assert re.search(r"\| train \| \d+ \| \d+ \| 1,260 \|", text)
    assert "**A subset:** houses 0000, 0001." in text
    assert f"| train | {(Cache(zind).table('pairs')['split'] == 'train').sum()} | rebuilt" in text


def test_rejects_remarks_and_a_leaked_house_are_shown_as_text(zind, tmp_path):
    rejects = [(f"<b>{n}</b>", "cut | short", False) for n in range(32)] + [("closet", "outside", True)] * 3
    pd.DataFrame(rejects, columns=["id", "cause", "by_rule"]).to_parquet(zind / "rejects.parquet")
    index = Cache(zind).index.assign(house="*leaky*")
    index["notes"] = [["turned"] if row < 2 else [] for row in range(len(index))]
    index.to_parquet(zind / INDEX)
    text = report(zind, tmp_path / "out")
    assert "Damaged: 32. Excluded by the dataset's own rule: 3." in text
    assert r"| \<b\>0\</b\> | cut \| short |" in text
    assert "2 more are in" in text
    assert "| outside | 3 |" in text
    assert "| turned | 2 |" in text
    assert re.search(r"Houses in two splits \| 1 houses .*\*\*failed.*\\\*leaky\\\*", text)


def test_the_distributions_count_every_pixel_of_a_small_cache(prepared):
    cache = Cache(prepared / "stanford2d3d")
    records = [cache.read(position) for position in range(len(cache))]
    depth, classes = data_figures.panels(cache, None)
    assert depth.counts[:8].sum() == sum(((record.depth > 0) & (record.depth < 2)).sum() for record in records)
    assert classes.counts[classes.names.index("floor")] == sum((record.semantic == 8).sum() for record in records)


def test_an_overlay_draws_the_named_panoramas_floor_where_it_is(prepared, tmp_path):
    cache = Cache(prepared / "zind")
    first, *_ = data_figures.write_overlays(tmp_path / "sheet.jpg", cache, "layout")
    layout = cache.read(list(cache.index["id"]).index(first)).layout
    height = data_figures.HEIGHT
    rows = ((0.5 + layout.boundary(2 * height)[1] / np.pi) * height).astype(int)
    on_the_line = read_image(tmp_path / "sheet.jpg")[2 + rows, 2 + np.arange(2 * height)]
    blue_over_red = on_the_line[:, 2].astype(int) - on_the_line[:, 0]
    assert np.median(blue_over_red) > (TRUTH[2] - TRUTH[0]) / 4
