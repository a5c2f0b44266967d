import json
from itertools import count

import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCNConv, global_mean_pool

from pgot_pyg import InputError, MeshData, Surrogate, fit
from pgot_pyg.datasets.plain import PlainDataset
from pgot_pyg.models import PGOT
from pgot_pyg.training import clock, evaluate_run, load_run, store
from pgot_pyg.training.batches import _join_points
from pgot_pyg.training.loop import Trainer
from pgot_pyg.training.run_folder import RunFolder
from tests.training.toys import SMALL, Tiny, clouds, same_weights, seeded_tiny, write_folder

QUICK = {"quiet": True, "batch_size": 4, "lr": 0.02}


def test_a_module_learns_and_its_error_is_that_of_the_test_cases():
    cases = clouds()
    surrogate = fit(Tiny(), cases, epochs=40, **QUICK)
    tested = [cases[int(name)] for name in surrogate.metrics["per_case"]]
    errors = [(surrogate.predict(case).fields["y"][:, 0] - case.y).norm() / case.y.norm() for case in tested]
    assert surrogate.metrics["cases"] == 2
    assert surrogate.metrics["relative_l2"]["y"] == pytest.approx(float(sum(errors) / 2))
    assert surrogate.metrics["relative_l2"]["y"] < 0.05
    assert cases[0].y.dim() == 1 and "name" not in cases[0]


def test_held_out_cases_shape_neither_weights_nor_statistics():
    cases = clouds()
    first = fit(seeded_tiny(), cases, epochs=2, **QUICK)
    for name in first.metrics["per_case"]:
        cases[int(name)].y *= 100
        cases[int(name)].x += 100
    second = fit(seeded_tiny(), cases, epochs=2, **QUICK)
    same_weights(first.model, second.model)
    torch.testing.assert_close(first.encoding.tensors(), second.encoding.tensors(), rtol=0, atol=0)


def test_millimetres_far_from_the_origin_with_huge_targets_train_as_well(tmp_path):
    settings = {"target": "p", "epochs": 25, "model_options": SMALL, "precision": "float32", **QUICK}
    unit = fit("pgot", write_folder(tmp_path / "unit"), **settings)
    huge = fit("pgot", write_folder(tmp_path / "huge", length=1e3, origin=1e8, unit=1e8), **settings)
    assert unit.metrics["relative_l2"]["p"] < 0.15
    assert huge.metrics["relative_l2"]["p"] == pytest.approx(unit.metrics["relative_l2"]["p"], rel=0.1)


def test_a_graph_module_keeps_its_edges_and_needs_no_inputs():
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = GCNConv(-1, 1)

        def forward(self, data):
            assert data.batch[data.edge_index].diff(dim=0).eq(0).all() and data.edge_index.max() == len(data.pos) - 1
            z = self.conv(data.pos, data.edge_index)
            return (z + global_mean_pool(z, data.batch, data.num_graphs)[data.batch]).squeeze(1)

    chains = [torch.arange(case.num_nodes).unfold(0, 2, 1).t() for case in clouds(10)]
    cases = [Data(pos=case.pos, y=case.y, edge_index=chain) for case, chain in zip(clouds(10), chains, strict=True)]
    assert fit(Net(), cases, epochs=10, **QUICK).metrics["relative_l2"]["y"] < 0.5


def test_spilled_cases_train_exactly_like_those_in_memory(monkeypatch):
    held = fit(seeded_tiny(), clouds(), epochs=2, subsample=30, **QUICK)
    monkeypatch.setattr(store, "MEMORY_BUDGET", 10_000)
    same_weights(held.model, fit(seeded_tiny(), clouds(), epochs=2, subsample=30, **QUICK).model)


def test_subsets_bound_every_pass_and_average_to_the_pointwise_answer():
    module, sizes = Tiny(), []
    module.register_forward_pre_hook(lambda _, args: sizes.append(int(args[0].ptr.diff().max())))
    surrogate = fit(module, clouds(), epochs=1, subsample=25, average_subsets=True, **QUICK)
    averaged = surrogate.predict(clouds()[-1]).values
    assert max(sizes) == 25
    surrogate.subset = None
    torch.testing.assert_close(averaged, surrogate.predict(clouds()[-1]).values, rtol=0, atol=1e-5)


@pytest.mark.parametrize("recipe", ["tuned", "paper"])
def test_tuned_keeps_the_best_weights_and_paper_the_last(recipe, monkeypatch):
    module, seen = Tiny(), []

    def worsening(trainer):
        seen.append(module.head.bias.item())
        return float(len(seen))

    monkeypatch.setattr(Trainer, "_validate", worsening)
    fit(module, clouds(), recipe=recipe, validation=True, epochs=5, **QUICK)
    assert len(set(seen)) > 1 and module.head.bias.item() == seen[0 if recipe == "tuned" else -1]


def test_too_few_cases_give_no_test_error():
    metrics = fit(Tiny(), clouds(3), epochs=1, **QUICK).metrics
    assert (metrics["cases"], metrics["relative_l2"]) == (0, {"y": None})
    assert "too few cases" in metrics["notes"][0]


def test_constant_columns_are_ignored_or_predicted_exactly():
    cases = [Data(pos=case.pos, x=case.x * 0 + 7, y=torch.stack([case.y, case.y * 0 + 1e8], 1)) for case in clouds()]
    surrogate = fit(Tiny(outputs=2), cases, epochs=1, **QUICK)
    values = surrogate.predict(cases[0]).values
    assert values.isfinite().all() and values[:, 1].eq(1e8).all()
    assert surrogate.predict(Data(pos=cases[0].pos, x=cases[0].x * 2)).values.equal(values)


def test_plain_cases_of_one_shape_stay_together():
    cases = [Data(pos=case.pos, y=case.y + shift) for case in clouds(10) for shift in (0, 1)]
    for indices in PlainDataset(cases).split_indices().values():
        assert indices and {index ^ 1 for index in indices} == set(indices)


def test_the_clock_fits_the_schedule_into_the_time_left(monkeypatch):
    ticks = count(30)
    monkeypatch.setattr(clock.time, "monotonic", lambda: next(ticks))
    timer, history = clock.Clock(started=0, steps=1, minutes=1), [0.0]
    timer.reserve = 10
    while history[-1] < 1:
        history.append(timer.progress(len(history), history[-1]))
    assert history[1:] == pytest.approx([step / 20 for step in range(19)] + [1])


def test_a_spent_budget_is_reported():
    assert "only 1 training steps" in fit(Tiny(), clouds(), minutes=1e-6, **QUICK).metrics["notes"][-1]


def test_divergence_keeps_a_sound_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("pgot_pyg.training.loop.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("pgot_pyg.training.loop.CHECKPOINT_SHARE", 1e9)
    module, calls = Tiny(), count()
    module.register_forward_hook(lambda *args: args[2] * torch.nan if next(calls) > 3 else None)
    with pytest.raises(InputError, match=r"diverged at step 3.*checkpoint"):
        fit(module, clouds(), epochs=5, out=tmp_path, **QUICK)
    assert RunFolder(tmp_path).checkpoint()["state"]["step"] == 2
    assert Surrogate.load(tmp_path, Tiny()).predict(clouds()[0]).values.isfinite().all()


def test_fine_tuning_starts_from_the_saved_model(tmp_path):
    old, new = write_folder(tmp_path / "old"), write_folder(tmp_path / "new", first=50, unit=1.5)
    parent = fit("PGOT", old, target="p", epochs=20, model_options=SMALL, out=tmp_path / "a", **QUICK)
    frozen = fit(dataset=new, init=tmp_path / "a", epochs=1, **QUICK | {"lr": 1e-12})
    same_weights(frozen.model, parent.model, 1e-9)
    torch.testing.assert_close(frozen.encoding.tensors(), parent.encoding.tensors())
    tuned = fit(dataset=new, init=tmp_path / "a", epochs=15, **QUICK)
    assert tuned.metrics["relative_l2"]["p"] < 0.5 * frozen.metrics["relative_l2"]["p"]

    surrogate, dataset, splits = load_run(tmp_path / "a")
    assert [dataset[index].name for index in splits["test"]] == list(parent.metrics["per_case"])
    assert evaluate_run(tmp_path / "a") == json.loads(json.dumps(parent.metrics))
    same_weights(surrogate.model, parent.model)


@pytest.mark.parametrize(
    ("model", "cases", "settings", "message"),
    [
        (Tiny(inputs=5), clouds(5), {}, "fails on a case with x of shape"),
        (Tiny(outputs=2), clouds(5), {}, "returns shape"),
        (torch.nn.Identity(), clouds(5), {}, "no parameters"),
        (Tiny, clouds(5), {}, "instance"),
        (PGOT(1, 1, 2, pos_scale=5.0, **SMALL), clouds(5), {}, "pos_scale"),
        (Tiny(), [], {}, "non-empty"),
        (Tiny(), [Data(pos=torch.rand(4, 2), y=torch.rand(1))], {}, "one row per point"),
        (Tiny(), [*clouds(5), Data(pos=torch.rand(4, 3), y=torch.rand(4))], {}, "'pos' has shape"),
        (Tiny(), [*clouds(5), clouds(1)[0].apply(lambda y: y / 0, "y")], {}, "NaN or infinite"),
        (Tiny(), clouds(5), {"epoch": 3}, "no setting 'epoch'"),
        (Tiny(), clouds(5), {"recipe": "fast"}, "paper, tuned"),
        (Tiny(), clouds(5), {"loss_terms": [{"region": "wall"}]}, "no region 'wall'"),
    ],
)
def test_bad_arguments(model, cases, settings, message):
    with pytest.raises(InputError, match=message):
        fit(model, cases, epochs=1, **settings)


def test_the_quick_collation_is_pygs():
    cases = [MeshData.of(case).update({"region:left": case.pos[:, 0] < 0.5}) for case in clouds(3)]
    ours, theirs = _join_points(cases), Batch.from_data_list(cases)
    assert ours.pop("num_graphs") == theirs.num_graphs
    torch.testing.assert_close(ours.to_dict(), theirs.to_dict())


def test_a_transform_of_the_whole_case_runs_once_and_before_subsampling():
    sizes = []

    class Watched(PGOT):
        def transforms(self):
            def watch(case):
                sizes.append(case.num_nodes)
                return case

            watch.whole_case = True
            return [watch]

    fit(Watched(1, 1, 2, **SMALL), clouds(5), epochs=2, subsample=10, average_subsets=True, **QUICK)
    assert sorted(sizes) == [case.num_nodes for case in clouds(5)]


def test_a_test_case_of_another_size_does_not_cost_the_run(tmp_path):
    odd = clouds(1)[0].apply(lambda pos: pos * 100, "pos").update({"split": "test"})
    assert fit(Tiny(), [*clouds(5), odd], epochs=1, out=tmp_path, **QUICK).metrics["cases"] == 1
    assert (tmp_path / "predictions.png").exists()


@pytest.mark.parametrize("factor", [1e3, 1e-3])
def test_one_case_in_other_units_is_named_before_training(factor):
    cases = clouds()
    cases[7].pos = cases[7].pos * factor
    with pytest.raises(InputError, match=r"^7: .* units"):
        fit(Tiny(), cases, epochs=1, **QUICK)
