import re

import pytest

from workspace import Workspace


@pytest.mark.slow
def test_measuring_needs_no_data_and_gives_each_tables_memory_and_time(tmp_path):
    workspace = Workspace(tmp_path, "smoke")
    with workspace.params() as params:
        params["seeds"] = 2
        params["profiles"]["smoke"]["only"] = ["semantic_low", "layout_hohonet", "psmnet"]
        params["profiles"]["smoke"]["every"]["recipe"]["steps"] = 100_000
    output = workspace.run("hohonet", "doctor", "--measure").stdout
    peak, pace = map(float, re.search(r"semantic_low: (\S+) GB, 600,000 steps of (\S+) s", output).groups())
    hours = float(re.search(rf"table hohonet-3b: (\S+) hours of training, at most {peak} GB", output)[1])
    assert 0.1 < peak < 4
    assert hours * 3600 / 600_000 == pytest.approx(pace, abs=0.006)
    assert re.findall(r"table (\S+):", output) == ["hohonet-3b", "hohonet-3c", "psmnet-1"]
    assert not (tmp_path / "data").exists()
