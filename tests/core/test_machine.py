import pytest

from plyground.core import machine


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/jobs/a/b", {"jobs/cpu.max": "250000 100000", "jobs/a/b/cpu.max": "max 100000"}, 3),
        ("0::/jobs/a", {"jobs/cpu.max": "800000 100000", "jobs/a/cpu.max": "50000 100000"}, 1),
        ("0::/jobs/a", {"other/cpu.max": "100000 100000"}, 16),
        (
            "3:memory:/x\n2:cpu,cpuacct:/jobs/a",
            {
                "cpu,cpuacct/jobs/cpu.cfs_quota_us": "400000",
                "cpu,cpuacct/jobs/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/jobs/a/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/jobs/a/cpu.cfs_period_us": "100000",
            },
            4,
        ),
    ],
)
def test_cores_are_counted_within_the_quota_of_every_cgroup_above(tmp_path, monkeypatch, own, files, cores):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    assert machine.core_count() == cores
