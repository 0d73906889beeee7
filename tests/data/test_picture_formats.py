import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from hohonet.data.images import SUFFIXES, read_panorama, read_values
from hohonet.data.photos import read_sphere
from hohonet.data.source import SourceFile
from photo_forms import gpano

COLOURS = np.random.default_rng(0).integers(30, 226, (4, 8, 3), np.uint8)
COLOURS[:, -2:] = COLOURS[:, 1::-1]  # a panorama's ends meet
PICTURE = Image.fromarray(COLOURS).resize((200, 100), Image.Resampling.BICUBIC)
CLASSES = np.random.default_rng(0).integers(0, 13, (8, 16), np.uint8)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_suffix_is_read(tmp_path, suffix):
    PICTURE.save(path := tmp_path / f"a{suffix}", "JPEG" if suffix == ".insp" else None, quality=95)
    assert np.abs(read_sphere(SourceFile.at(path)).image.astype(int) - PICTURE).mean() < 3


@pytest.mark.parametrize("suffix", [".avif", ".heic", ".png", ".tif"])
def test_a_crop_is_placed_on_a_black_sphere(tmp_path, suffix):
    xmp = gpano(0, 20, 200, 60, 200)
    options = {"quality": 95, "xmp": xmp} if suffix in (".avif", ".heic") else {"tiffinfo": {700: xmp}}
    if suffix == ".png":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", xmp.decode())
    PICTURE.crop((0, 20, 200, 80)).save(path := tmp_path / f"a{suffix}", **options)
    photo = read_sphere(SourceFile.at(path), 100)
    assert np.array_equal(np.flatnonzero(photo.seen.any(axis=1)), np.arange(20, 80))
    assert np.abs(photo.image.astype(int) - PICTURE)[20:80].mean() < 3
    assert not photo.image[:20].any()


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("height", [24, 50, 128])
def test_a_whole_panorama_has_the_pixels_that_a_datasets_reader_gives(tmp_path, suffix, height):
    PICTURE.save(path := tmp_path / f"a{suffix}")
    assert np.array_equal(read_sphere(path, height).image, read_panorama(path, height))


def test_a_grey_palette_gives_its_greys_and_a_colour_palette_its_indices(tmp_path):
    greys = np.random.default_rng(1).permutation(13).astype(np.uint8)
    picture = Image.fromarray(np.argsort(greys).astype(np.uint8)[CLASSES])
    picture.putpalette(greys.repeat(3).tobytes())
    picture.save(tmp_path / "grey.png")
    assert np.array_equal(read_values(tmp_path / "grey.png"), CLASSES)
    picture = Image.fromarray(CLASSES)
    picture.putpalette(COLOURS.tobytes())
    picture.save(tmp_path / "colour.png")
    assert np.array_equal(read_values(tmp_path / "colour.png"), CLASSES)
