import pytest

from tprog.progress import Monitor, Update
from tprog.training.devices import Device


@pytest.mark.parametrize(
    ("gpu", "chosen", "reason"),
    [(1, "cuda", ""), (9, "cpu", "is slower"), (RuntimeError("CUDA error: launch failure"), "cpu", "launch failure")],
)
def test_auto_takes_the_faster_device_that_works(monkeypatch, gpu, chosen, reason):
    now, said, taken = [0], [], []
    monkeypatch.setattr(
        "tprog.training.devices.Stopwatch", lambda: type("Watch", (), {"seconds": property(lambda _: now[0] / 100)})()
    )

    def train(device, monitor):
        now[0] += 500 * (device.type == "cuda")  # starting up is not held against it
        for step in range(1, 21):
            if isinstance(cost := gpu if device.type == "cuda" else 3, Exception):
                raise cost
            now[0] += cost
            taken.append(device.type)
            monitor.report(Update("training", step, 20))
        return device.type

    assert Device("cuda", falls_back=True).run(train, Monitor(say=said.append)) == chosen
    assert reason in "".join(said) and len(taken) <= 20 + 2 * 4
