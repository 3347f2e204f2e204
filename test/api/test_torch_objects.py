"""A torch model in the middle of its training."""

from copy import deepcopy

import pytest

from instructmove_ros import InstructMoveError, evaluate
from instructmove_ros.api.policy_objects import WeightWatch

torch = pytest.importorskip("torch")

QUICK = {"episodes": 1, "time_limit": 1, "baseline": False}


class Net(torch.nn.Module):
    cameras = ()

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(14, 14), torch.nn.BatchNorm1d(14), torch.nn.Dropout()
        )

    def act(self, observation):
        state = torch.tensor(observation.state, dtype=torch.float32).repeat(30, 1)
        return state + 0.01 * self.layers(state + torch.randn_like(state))


def train(model):
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    model.layers(torch.randn(8, 14)).square().mean().backward()
    optimizer.step()


def test_training_goes_on_as_if_there_had_been_no_evaluation(tmp_path):
    first = Net()
    first.layers[2].eval()
    second, fingerprints = deepcopy(first), set()
    for model in (first, second):
        torch.manual_seed(1)
        for step in range(2):
            train(model)
            if model is second:
                table = evaluate(model, tmp_path, step=step, **QUICK)
                fingerprints |= set(table["fingerprint"].to_pylist())
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    assert [each.training for each in second.layers] == [True, True, False]
    assert len(fingerprints) == 2


def test_training_between_two_calls_of_the_policy_is_refused():
    model = Net()
    watch = WeightWatch(list(model.modules()))
    with watch.around_call():
        train(model)  # As a policy that adapts does.
    with watch.around_call():
        pass
    train(model)
    with pytest.raises(InstructMoveError, match="weights changed"), watch.around_call():
        pass
