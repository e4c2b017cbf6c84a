"""Tuning from Python, and shipping its results."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import anysm
import pytest
from machine import ByExchange, ByInterface, floats_at, kernels_run_as

SOURCE = """
static_assert(BLOCK != 96 && RADIUS == 3);
template <class T> __global__ void __launch_bounds__(BLOCK) add(T* y, const T* x) { *y += x[BLOCK]; }
"""
DEFINES = {"BLOCK": [64, 96, 256, 512, 128], "RADIUS": 3}
FORMATS = Path(__file__).parents[2] / "formats"


@pytest.fixture(autouse=True)
def wider_is_quicker_and_512_is_wrong():
    def add(block, y):
        y[0] += 2 if block == 512 else 1
        return 1 / block

    Path("k.cu").write_text(SOURCE)
    with kernels_run_as(add):
        yield


def tune(y=None, **more):
    y = y or ByExchange()

    def run(kernel, defines):
        kernel(y, ByExchange(), grid=1, block=defines["BLOCK"])
        return y

    return anysm.tune("k.cu", "add", **{"defines": DEFINES, "run": run, **more})


@pytest.mark.parametrize("kind", [ByExchange, ByInterface])
def test_the_fastest_right_one_is_kept_and_the_data_stays(kind):
    y = kind()
    floats_at(y.address)[0] = 5
    tuned = tune(y)
    assert tuned[1:] == ({"BLOCK": 256, "RADIUS": 3}, "measured")
    assert floats_at(y.address)[0] == 5
    tuned.kernel(y, y, grid=1, block=256)
    assert floats_at(y.address)[0] == 6
    assert tune(run=None).origin == "stored"
    assert tune(run=None, size=(4, 4)).origin == "default"
    assert tune(where=lambda one: one["BLOCK"] < 200).defines["BLOCK"] == 128


def test_outputs_may_be_on_the_host():
    def run(kernel, defines):
        y = ByExchange()
        kernel(y, y, grid=1, block=defines["BLOCK"])
        return {"all": floats_at(y.address).copy(), "more": [1.5, 2]}

    assert tune(run=run).defines["BLOCK"] == 256


def test_the_authors_exceptions_come_through():
    def fail(*_):
        raise KeyboardInterrupt

    for argument in ["run", "where"]:
        with pytest.raises(KeyboardInterrupt):
            tune(**{argument: fail})
    with pytest.raises(anysm.ArgumentError, match="takes 2 arguments"):
        tune(run=lambda kernel, defines: kernel(threads=1))
    with pytest.raises(anysm.Error, match="launched nothing"):
        tune(run=lambda kernel, defines: None)


def test_memory_behind_a_struct_must_be_named():
    Path("k.cu").write_text(
        "struct S { float* p; }; __global__ void add(S s) { *s.p += BLOCK; }"
    )
    y = ByExchange()

    def run(kernel, defines):
        kernel(y.pointer, grid=1, block=defines["BLOCK"])
        return y

    with pytest.raises(anysm.Error, match="as scratch"):
        tune(run=run)
    assert tune(run=run, scratch=[y]).defines["BLOCK"] == 256
    assert floats_at(y.address)[0] == 0


def test_memory_behind_a_table_of_pointers_must_be_named():
    Path("k.cu").write_text(
        "__global__ void add(float** y, const float*) { **y += BLOCK; }"
    )
    with pytest.raises(anysm.Error, match=r"parameter 1 \(float\*\*\)"):
        tune()


def test_memory_that_a_struct_on_the_gpu_points_to_must_be_named():
    Path("k.cu").write_text(
        "struct S { float* p; }; __global__ void add(float* y, const S* s) { *y = *s->p += BLOCK; }"
    )
    y, table, hidden = ByExchange(), ByExchange(), ByExchange()
    floats_at(table.address).view("u8")[0] = hidden.address

    def run(kernel, defines):
        kernel(y, table, grid=1, block=defines["BLOCK"])
        return y

    with pytest.raises(anysm.Error, match=f"{hidden.address:#x}, which is stored in"):
        tune(run=run)
    assert tune(run=run, scratch=[hidden]).defines["BLOCK"] == 256


def start_from(package, gpu, **variables):
    script = f"""if True:
        import anysm, machine
        tuned = anysm.tune({str(package)!r}, "add", defines={{"BLOCK": [64, 128, 256]}})
        tuned.kernel(machine.ByExchange(), machine.ByExchange(), grid=1, block=tuned.defines["BLOCK"])
        print(tuned.defines["BLOCK"], tuned.origin)
    """
    variables.update(
        ANYSM_FAKE_DRIVER=f"gpu={gpu}",
        ANYSM_TOOLKITS="none",
        PYTHONPATH=os.pathsep.join([str(Path(__file__).parent), *sys.path]),
    )
    return subprocess.check_output(
        [sys.executable, "-c", script], env={**os.environ, **variables}, text=True
    ).strip()


@pytest.mark.parametrize("source", [True, False])
def test_choices_ship_in_a_package_and_are_warmed(source, monkeypatch):
    tune(file="k.tuning")
    monkeypatch.setenv("ANYSM_CACHE_DIR", os.path.abspath("fleet"))
    anysm.embed(
        "k.cu",
        output="first.anysm",
        tuning="k.tuning",
        defines={"RADIUS": 3},
        instantiate="add<float>",
        source=source,
    )
    anysm.embed("first.anysm", output="k.anysm")
    assert start_from("k.anysm", "86 First") == "256 stored"
    assert start_from("k.anysm", "61 Second") == "256 nearest"
    anysm.warm("k.anysm", arch=75)
    assert start_from("k.anysm", "75 Third", ANYSM_CACHE_ONLY="1") == "256 nearest"
    listing = subprocess.check_output(
        [sys.executable, "-m", "anysm", "inspect", "k.anysm"], text=True
    )
    assert "tuned: 'add' on First: BLOCK=256" in listing


def test_a_package_with_no_source_never_ignores_a_value():
    anysm.embed(
        "k.cu",
        output="k.anysm",
        defines={"BLOCK": 64, "RADIUS": 3},
        source=False,
        instantiate="add<float>",
    )
    assert anysm.tune("k.anysm", "add", defines={"BLOCK": [64]}).origin == "default"
    with pytest.raises(
        anysm.Error, match="no source that could be built with BLOCK=128"
    ):
        anysm.tune("k.anysm", "add", defines={"BLOCK": [128]})


def test_a_choice_for_other_source_is_not_shipped(caplog):
    tune(file="k.tuning")
    Path("k.cu").write_text(SOURCE.replace("+=", "-="))
    caplog.set_level(logging.WARNING)
    anysm.embed(
        "k.cu",
        output="k.anysm",
        tuning="k.tuning",
        defines={"BLOCK": 64, "RADIUS": 3},
        instantiate="add<float>",
    )
    assert "was made for other source" in caplog.text
    assert start_from("k.anysm", "86 First") == "64 default"


def test_an_empty_file_of_choices_is_named():
    Path("k.tuning").touch()
    with pytest.raises(anysm.Error, match="k.tuning.* has no choice"):
        anysm.embed("k.cu", output="k.anysm", tuning="k.tuning")


def test_stored_samples_still_serve():
    assert start_from(FORMATS / "package_v5.anysm", "86 First") == "256 stored"
    assert tune(run=None, file=FORMATS / "choices_v1.tuning").defines["BLOCK"] == 256
