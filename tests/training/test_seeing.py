"""What a training records, and whether it is known again in another cache."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hohonet.architectures.blind import BlindConfig
from hohonet.data.cache import Cache
from hohonet.data.images import resize_image, write_image
from hohonet.data.prepare import prepare
from hohonet.data.source import Source
from hohonet.errors import HohonetError
from hohonet.models.checkpoints import load_checkpoint, save_checkpoint
from hohonet.models.network import MARK_BYTES, Seen
from hohonet.training.evaluator import ScoredPanoramas
from hohonet.training.recipe import Recipe
from hohonet.training.seeing import seen_by
from hohonet.training.trainer import train
from small import small_hohonet

BLIND = BlindConfig(tasks=("depth",), height=32)


@pytest.fixture(scope="module")
def stanford(synthetic_cache):
    return synthetic_cache("stanford2d3d")


def counts(seen, cache, splits=("all",), task="depth", height=32):
    model = BlindConfig(tasks=(task,), height=height).build()
    overlap = ScoredPanoramas(cache, task, splits, model).overlap(seen)
    return overlap.scored, overlap.pictures, overlap.housemates


def folder_of(pictures, folder, suffix=".png", height=32):
    for name, picture in pictures.items():
        write_image(folder / f"{name}{suffix}", picture, quality=75)
        write_image(folder / f"{name}.depth.png", np.full((32, 64), 2000, np.uint16))
    return prepare("folder", Source(folder), folder.with_suffix(".cache"), [height], workers=1)


def altered(cache, folder, houses=None, **description):
    """A copy that says something else of itself."""
    shutil.copytree(cache.folder, folder)
    older = {key: value for key, value in cache.description.items() if key != "house_family"}
    (folder / "cache.json").write_text(json.dumps(older | description))
    if houses is not None:
        cache.index.assign(house=houses).to_parquet(folder / "panoramas.parquet")
    return Cache(folder)


def test_a_checkpoint_keeps_what_was_seen_and_a_fine_tuning_adds_to_it(stanford, tmp_path):
    config, recipe = small_hohonet(backbone="simple"), Recipe(steps=1, batch=2, pretrained=False)
    first, _ = train(config, recipe, stanford, ["fold2/test"])
    save_checkpoint(first, tmp_path / "first.safetensors")
    seen = load_checkpoint(tmp_path / "first.safetensors").seen
    assert counts(seen, stanford) == (21, 6, 0)
    assert seen.is_synthetic

    tuned, _ = train(config, recipe, stanford, ["test"], initial=first.state_dict(), seen_before=seen)
    assert (counts(tuned.seen, stanford), tuned.seen.complete) == ((21, 12, 0), True)
    of_unknown, _ = train(config, recipe, stanford, ["test"], initial=first.state_dict())
    assert (counts(of_unknown.seen, stanford), of_unknown.seen.is_synthetic) == ((21, 6, 0), False)


def test_the_image_blind_baseline_has_a_record_and_equal_trainings_give_equal_files(stanford, tmp_path):
    for name, splits in (("a", ["fold2/test", "test"]), ("b", ["test", "fold2/test"])):
        save_checkpoint(train(BLIND, Recipe(), stanford, splits)[0], tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert counts(load_checkpoint(tmp_path / "a").seen, stanford) == (21, 12, 0)


def test_a_picture_is_known_at_another_size_and_under_another_name_and_format(stanford, tmp_path):
    seen = seen_by(BLIND, stanford, ["train"])
    pictures = {f"photo{n}": resize_image(stanford.read(n).image, 100) for n in range(len(stanford))}
    assert counts(seen, folder_of(pictures, tmp_path / "copy", ".jpg", height=48), height=48) == (21, 15, 0)


@pytest.mark.parametrize("kind", ["rooms", "noise", "plain"])
def test_other_pictures_of_the_same_names_are_not_taken_for_them(stanford, tmp_path, kind):
    def picture(n):
        noise = np.random.default_rng(n).integers(0, 256, (256, 512, 3), np.uint8)
        return {"rooms": stanford.read(n).image, "noise": noise, "plain": np.full_like(noise, 10 * n)}[kind]

    ours, theirs = (folder_of({f"a/room{n}": picture(n + at) for n in range(4)}, tmp_path / f"{at}") for at in (0, 4))
    seen = seen_by(BLIND, ours, ["all"])
    assert (counts(seen, ours), counts(seen, theirs)) == ((4, 4, 0), (4, 0, 0))


def test_a_house_is_known_by_any_of_its_pictures(stanford, tmp_path):
    seen = seen_by(
        BLIND, folder_of({"one": stanford.read(stanford.select(["test"])[0]).image}, tmp_path / "a"), ["all"]
    )
    assert counts(seen, stanford, ["test"]) == (6, 1, 2)
    one_house = altered(stanford, tmp_path / "b", houses="the house")
    assert counts(seen, one_house, ["train"]) == (15, 0, 15)


def test_a_published_house_is_known_by_its_name_and_a_synthetic_one_is_another(synthetic_cache, stanford, tmp_path):
    zind = synthetic_cache("zind")

    def overlap(ours, theirs):
        """Of two caches with no picture in common, and one name for their houses."""
        name = f"{ours}{theirs}"
        first = altered(stanford, tmp_path / f"{name}1", houses="0000", dataset=ours[0], synthetic=ours[1])
        second = altered(zind, tmp_path / f"{name}2", houses="0000", dataset=theirs[0], synthetic=theirs[1])
        return counts(seen_by(BLIND, first, ["all"]), second, task="layout")[1:]

    assert overlap(("matterport3d", False), ("matterport_layout", False)) == (0, len(zind))
    assert overlap(("zind", False), ("zind", False)) == (0, len(zind))
    assert overlap(("zind", True), ("zind", False)) == (0, 0)
    assert overlap(("zind", True), ("zind", True)) == (0, 0)
    assert overlap(("zind", False), ("matterport3d", False)) == (0, 0)


@given(st.frozensets(st.binary(min_size=MARK_BYTES, max_size=MARK_BYTES)), st.frozensets(st.text()), st.booleans())
def test_a_record_comes_back_as_it_was_written(pictures, houses, real):
    seen = Seen(pictures, houses, real, complete=not real)
    assert Seen.from_json(json.loads(json.dumps(seen.to_json()))) == seen


def test_the_record_of_60000_pictures_is_small_and_a_damaged_one_is_named(tmp_path):
    model, path = BLIND.build(), tmp_path / "model.safetensors"
    model.seen = Seen(frozenset(map(bytes, np.random.default_rng(0).integers(0, 256, (60_000, MARK_BYTES), np.uint8))))
    save_checkpoint(model, path)
    assert path.stat().st_size < 2.3e6
    path.write_bytes(path.read_bytes().replace(b"houses", b"horses"))
    with pytest.raises(HohonetError, match="record of what it was trained on is damaged"):
        load_checkpoint(path)


def test_real_photographs_are_known_again_and_never_confused(reference, tmp_path):
    from hohonet.data.images import read_panorama

    files = sorted((reference / "data/panocontext/train").glob("*.jpg"))[:40]
    pictures = {file.stem: read_panorama(file, 128) for file in files}
    seen = seen_by(BLIND, folder_of(dict(list(pictures.items())[:25]), tmp_path / "a"), ["all"])
    smaller = {f"{n}": resize_image(picture, 80) for n, picture in enumerate(pictures.values())}
    assert counts(seen, folder_of(smaller, tmp_path / "b", ".jpg", height=64), height=64) == (40, 25, 0)


def test_a_cache_that_states_its_family_of_houses_needs_no_reader(stanford, tmp_path):
    stated, unknown = (
        altered(stanford, tmp_path / name, houses="Mill", dataset="absent", synthetic=False, **family)
        for name, family in (("stated", {"house_family": "scans"}), ("unknown", {}))
    )
    assert [seen_by(BLIND, cache, ["train"]).houses for cache in (stated, unknown)] == [{"scans/mill"}, set()]
