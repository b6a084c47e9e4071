import torch

from clinrisk.training.neural.samplers import epoch_order

OUTCOME = (torch.arange(1000) < 30).float()


def test_a_plain_epoch_visits_each_row_once():
    order = epoch_order(OUTCOME, 64, None, torch.Generator().manual_seed(0))
    assert sorted(order.tolist()) == list(range(1000)) != order.tolist()


def test_each_batch_has_the_class_ratio():
    order = epoch_order(OUTCOME, 50, 0.1, torch.Generator().manual_seed(0))
    assert {int(OUTCOME[batch].sum()) for batch in order.split(50)} == {5}
    assert set(range(30)) <= set(order.tolist())
