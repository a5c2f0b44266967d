"""Each kind of bad input gives one line that names its cause, a non-zero status, and changes no file."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import pyvista as pv
from safetensors.torch import save_file

from pgot_pyg.cli import main

TRAIN = "train --dataset cases --target p --epochs 1 --out new"
PREDICT = "predict run cases --out out"
MODEL, CASE, TABLE = "run/model.safetensors", "cases/case_3.vtu", "cases/cases.csv"


def write(path, text):
    return lambda: Path(path).write_text(text)


def edit(path, change):
    return lambda: Path(path).write_bytes(change(Path(path).read_bytes()))


def halve(path):
    return edit(path, lambda content: content[: len(content) // 2])


def swap(path, old, new):
    return edit(path, lambda content: content.replace(old.encode(), new.encode()))


def remesh(change):
    def act():
        mesh = pv.read(CASE)
        change(mesh)
        mesh.save(CASE)

    return act


def remove(path):
    return lambda: Path(path).unlink()


KINDS = {
    "unknown command": ("fly", None, "'fly'"),
    "unknown flag": (f"{TRAIN} --speedy", None, "--speedy"),
    "text for a number": (f"{TRAIN} --seed one", None, "seed"),
    "zero epochs": (f"{TRAIN} --epochs 0", None, "--epochs"),
    "negative minutes": ("train --minutes -1", None, "--minutes"),
    "infinite rate": (f"{TRAIN} --lr .inf", None, "--lr"),
    "negative seed": (f"{TRAIN} --seed -4", None, "--seed"),
    "epochs and minutes": (f"{TRAIN} --minutes 1", None, "--minutes"),
    "resume and overwrite": (f"{TRAIN} --resume --overwrite", None, "--overwrite"),
    "too many devices": (f"{TRAIN} --devices 100000", None, "--devices"),
    "unknown recipe": (f"{TRAIN} --recipe best", None, "tuned"),
    "unknown model": (f"{TRAIN} --model GPT", None, "Transolver"),
    "unknown model option": (f"{TRAIN} --model-options.depth=3", None, "num_layers"),
    "text as a model option": (f"{TRAIN} --model-options.heads=many", None, "heads"),
    "impossible model": (f"{TRAIN} --model-options.heads=7", None, "heads"),
    "memory on a model without": (f"{TRAIN} --model MLP --memory 0", None, "memory"),
    "unknown feature": (f"{TRAIN} --features Magic", None, "WallFeatures"),
    "loss on no target": (f'{TRAIN} --loss-terms [{{"fields":["T"]}}]', None, "'T'"),
    "missing configuration": ("train --config none.yaml", None, "none.yaml"),
    "broken configuration": ("train --config a.yaml", write("a.yaml", "epochs: [1"), "a.yaml"),
    "unknown setting": ("train --config a.yaml", write("a.yaml", "epoch: 1"), "epoch"),
    "unknown dataset": ("train --dataset Plates", None, "ShapeNetCar"),
    "unknown dataset option": ("prepare --dataset Plate --dataset-options.size=3", None, "cases"),
    "file as dataset": (f"prepare --dataset {CASE}", None, "folder"),
    "empty folder": ("prepare --dataset empty --target p", lambda: Path("empty").mkdir(), "empty"),
    "no target": ("train --dataset cases --out new", None, "--target"),
    "unknown field": (f"{TRAIN} --target cp", None, "U"),
    "target as input": (f"{TRAIN} --input p", None, "both"),
    "unknown parameter": (f"{TRAIN} --param mach", None, "speed"),
    "file without the target": (TRAIN, remesh(lambda mesh: mesh.point_data.remove("p")), "case_3"),
    "NaN values": (TRAIN, remesh(lambda mesh: mesh["p"].fill(np.nan)), "case_3"),
    "infinite coordinates": (TRAIN, remesh(lambda mesh: mesh.points.fill(np.inf)), "case_3"),
    "truncated mesh": (TRAIN, halve(CASE), "case_3"),
    "row without a file": (TRAIN, remove(CASE), "case_3"),
    "no training cases": (
        TRAIN,
        write(TABLE, "file,split\n" + "".join(f"case_{i}.vtu,test\n" for i in range(10))),
        "train",
    ),
    "existing run": (f"{TRAIN} --out run", None, "--overwrite"),
    "bad data with overwrite": (f"{TRAIN} --out run --overwrite", halve(CASE), "case_3"),
    "file as run folder": (f"{TRAIN} --out {TABLE}", None, "is a file"),
    "resume with other settings": (f"{TRAIN} --out run --resume", None, "--epochs was 2"),
    "newer run": ("evaluate run", swap("run/run.json", '"format_version": 1', '"format_version": 9'), "Upgrade"),
    "damaged record": ("inspect run", halve("run/run.json"), "run.json is damaged"),
    "fine-tuning in place": ("train --dataset cases --init run --out run --overwrite", None, "lost"),
    "fine-tuning another task": (f"{TRAIN} --init run", None, "does not fit"),
    "missing run": ("evaluate nowhere", None, "nowhere"),
    "folder that is no run": ("evaluate cases", None, "model.safetensors"),
    "model without its cases": ("evaluate m.safetensors", lambda: shutil.copy(MODEL, "m.safetensors"), "--dataset"),
    "evaluating without a parameter": ("evaluate run --dataset cases", remove(TABLE), "speed"),
    "truncated model": (PREDICT, halve(MODEL), "damaged"),
    "flipped bit in a model": (PREDICT, edit(MODEL, lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:]), "damaged"),
    "other safetensors file": (PREDICT, lambda: save_file({}, MODEL), "did not write"),
    "newer model": (PREDICT, swap(MODEL, '"format_version":"1"', '"format_version":"9"'), "Upgrade"),
    "missing parameter": (PREDICT, remove(TABLE), "--set speed"),
    "parameter the model lacks": (f"{PREDICT} --set mach=2", None, "speed"),
    "malformed set": (f"{PREDICT} --set speed", None, "NAME=NUMBER"),
    "NaN parameter": (f"{PREDICT} --set speed=nan", None, "NAME=NUMBER"),
    "no output folder": ("predict run cases", None, "out"),
    "predicting over the inputs": ("predict run cases --out cases", None, "overwritten"),
    "predicting over other results": (PREDICT, lambda: shutil.copytree("cases", "out"), "overwritten"),
    "missing mesh": ("predict run none.vtu --out out", None, "none.vtu"),
    "3D mesh for a 2D model": ("predict run s.stl --out out --set speed=1", lambda: pv.Cube().save("s.stl"), "s.stl"),
    "inspecting an empty file": ("inspect e.vtu --json", write("e.vtu", ""), "e.vtu"),
    "inspecting an unknown format": ("inspect a.docx", write("a.docx", "hello"), "a.docx"),
}


@pytest.mark.parametrize(("command", "spoil", "cause"), KINDS.values(), ids=KINDS)
def test_bad_input(command, spoil, cause, trained, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "home"))
    if spoil:
        spoil()

    def contents():
        return {path: path.read_bytes() for path in Path().rglob("[!.]*") if path.is_file()}

    before, _ = contents(), capsys.readouterr()
    assert main(command.split()) in (1, 2)
    printed = capsys.readouterr()
    message = printed.err[printed.err.index("pgot: ") :]
    assert not printed.out and message.count("\n") == 1 and cause in message
    assert contents() == before and not Path("new").exists()
