from plyground.core.machine import core_count


def test_cores_are_counted_within_a_containers_quota(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda count: 1)
    assert core_count() == 1
