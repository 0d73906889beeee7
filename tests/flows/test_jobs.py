from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hohonet.files import write_json, write_text
from hohonet_pipeline.flows.jobs import GB, Job, Resources, make_job, needs
from hohonet_pipeline.flows.machine import free_memory

KINDS = ["source", "prepare", "train", "score", "rescore", "speed", "not_run", ""]


def job(kind, pixels=0, steps=0):
    return Job(kind, [], Path(), [], [], kind, pixels, steps)


@given(
    st.sampled_from(KINDS),
    st.integers(0, 2**26),
    st.builds(Resources, st.integers(1, 256), st.floats(GB, 999 * GB), st.integers(0, 8)),
    st.none() | st.integers(1, 999),
)
def test_every_job_fits_an_idle_machine(kind, pixels, machine, threads):
    wanted = needs(job(kind, pixels), machine, threads)
    assert machine.covers(wanted)
    assert wanted.cores >= 1


def test_networks_get_a_gpu_each_and_a_timing_gets_the_machine(monkeypatch):
    machine = Resources(40, 256 * GB, 4)
    assert [needs(job(kind), machine, None).gpus for kind in KINDS] == [0, 0, 1, 1, 1, 4, 0, 0]
    assert needs(job("speed"), machine, 1) == machine
    monkeypatch.setenv("HOHONET_TRAIN_PROCESSES", "2")
    assert [needs(job(kind), machine, None).gpus for kind in ("train", "score")] == [2, 1]


@pytest.mark.parametrize(("homes", "cores"), [({"homes": 7}, 8), (None, 1)])
def test_rendering_takes_half_the_machine_and_a_download_one_core(tmp_path, homes, cores):
    write_json(tmp_path / "plan.json", {"stage": "hohonet_pipeline.stages.source", "plan": {"homes": homes}})
    source = make_job("source@a", ["hohonet stage plan.json"], tmp_path, [], [])
    assert needs(source, Resources(16, 64 * GB, 0), None).cores == cores


def test_two_large_trainings_do_not_share_a_small_memory():
    machine, large = Resources(16, 12 * GB, 0), job("train", 4 * 512 * 1024)
    assert not (machine - needs(large, machine, None)).covers(needs(large, machine, None))


@pytest.mark.parametrize(
    ("group", "limits"),
    [
        ("0::/", {"memory.max": 5000}),
        ("0::/job/step", {"job/memory.max": 5000, "job/step/memory.max": "max", "other/memory.max": 1}),
        ("5:cpu:/\n4:memory:/docker/unseen", {"memory/memory.limit_in_bytes": 5000}),
    ],
)
def test_a_container_or_a_batch_job_is_held_to_its_own_memory(tmp_path, group, limits):
    assert free_memory(tmp_path) > 5000
    write_text(tmp_path / "proc/self/cgroup", f"{group}\n")
    for name, limit in limits.items():
        write_text(tmp_path / "sys/fs/cgroup" / name, f"{limit}\n")
    assert free_memory(tmp_path) == 5000


def test_timings_go_first_and_the_longest_training_before_the_rest():
    jobs = [job("train", 10, 10), job("train", 10, 99), job("score"), job("speed")]
    assert sorted(jobs, key=lambda job: job.priority) == jobs[::-1]
