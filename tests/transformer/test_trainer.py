import pytest

import tprog
from tprog.data.baselines import baselines
from tprog.data.metrics import overall_metrics, predict_examples
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.progress import Monitor
from tprog.training.devices import Device
from tprog.transformer.settings import Settings
from tprog.transformer.trainer import train


@pytest.mark.parametrize("task", ["hist", "rle", "dyck2"])
@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_baseline_is_no_worse_than_the_commonest_answer(task, is_stopped):
    dataset, monitor = draw_splits(size_task(TASKS[task]), 100).dataset, Monitor()
    model, _, finished = train(dataset, Settings(1, 1, 8, steps=1), Device(), monitor.within(0 if is_stopped else 9))
    examples = dataset.validation
    accuracy = overall_metrics(predict_examples(model, examples), examples, dataset.layout)["token_accuracy"]
    assert finished != is_stopped
    assert accuracy >= baselines(dataset, examples)["most_common"]["token_accuracy"]


def test_a_model_that_would_outlast_a_time_limit_is_refused():
    with pytest.raises(tprog.TprogError, match="under --time-limit"):
        tprog.baseline("hist", examples=10, layers=8, width=1024, time_limit=5)
