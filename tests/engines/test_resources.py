import pytest

from ftops.engines import resources

GB = 1 << 30
VERSIONS = {
    "0::/pods/mine/task": {
        "pods/memory.max": 4 * GB,
        "pods/mine/memory.max": 2 * GB,
        "pods/mine/cpu.max": "100000 100000",
        "pods/mine/task/memory.max": "max",
        "pods/mine/task/cpu.max": "max 100000",
    },
    "4:memory:/mine\n3:cpu,cpuacct:/mine\n1:name=systemd:/": {
        "memory/memory.limit_in_bytes": 2**63 - 4096,
        "memory/mine/memory.limit_in_bytes": 2 * GB,
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
        "cpu,cpuacct/mine/cpu.cfs_quota_us": 50000,
        "cpu,cpuacct/mine/cpu.cfs_period_us": 100000,
    },
}


@pytest.mark.parametrize("own", VERSIONS, ids=["v2", "v1"])
def test_the_tightest_limit_of_this_cgroup_and_those_above_it(bench, monkeypatch, own):
    root = bench.path()
    for name, value in VERSIONS[own].items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
    monkeypatch.setattr(resources, "CGROUPS", root)
    monkeypatch.setattr(resources, "OWN_CGROUPS", bench.file(own))
    assert (resources.memory_limit(), resources.threads.__wrapped__()) == (2 * GB, 1)
