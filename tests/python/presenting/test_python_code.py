"""What Python code is told when it asks PyTorch, of which this folder has a mock."""

import os
import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PYTHON = ("anysm", "run", "--", sys.executable)
USE = """
import torch, gated
gated.run()
print("python=%d" % gated.sm, "torch=%d%d" % torch.own_capability())
print("script=%d%d" % torch.cuda.get_device_capability())
"""


@pytest.fixture
def install(build, tmp_path):
    """Puts the package gated on the path, with a library for each of the SMs."""

    def install_package(*built_for, metadata="Gated_Thing-1.0.dist-info"):
        site = tmp_path / "a site, with a comma"
        shutil.copytree(HERE.parents[1] / "cases/programs/gated", site / "gated")
        for sms in built_for:
            library = site / f"gated_libraries/gate_{sms.split('+')[0]}.so"
            build(library, sms, flags=["-shared", "-DLIBRARY", "-DTORCH"])
        files = [path.relative_to(site) for path in site.rglob("*.*")]
        if metadata:
            (site / metadata).mkdir()
            record = "".join(f"{file},sha256=x,1\r\n" for file in files)
            (site / metadata / "RECORD").write_text(record)
            (site / metadata / "top_level.txt").write_text("gated\ngated_libraries\n")
        return {"PYTHONPATH": f"{site}:{HERE}:{os.environ['PYTHONPATH']}"}

    return install_package


@pytest.mark.parametrize(
    "metadata", ["Gated_Thing-1.0.dist-info", "gated.egg-info", "EGG-INFO"]
)
def test_a_package_is_told_what_its_libraries_will_be(install, run, metadata):
    path = install("120+PTX", metadata=metadata)
    assert "no library" in run(sys.executable, "-c", USE, **path).said
    right = {"python": 120, "told": 120, "error": 0, "torch": 90, "script": 90}
    printed = run(*PYTHON, "-c", USE, ANYSM_REPORT="1", **path).has(**right)
    assert "the Python module 'gated' is told sm_120" in printed.said
    run(sys.executable, "-c", "import anysm; anysm.install()" + USE, **path).has(
        **right
    )
    assert "no library" in run(*PYTHON, "-c", USE, ANYSM_PRESENT="none", **path).said


@pytest.mark.parametrize(
    "built_for, python, kernel",
    [
        (["100+PTX", "120+PTX"], 100, 100),
        (["75+PTX", "120+PTX"], 90, 75),
        (["100", "120+PTX"], 120, 120),
    ],
)
def test_of_several_libraries_the_nearest_decides(
    install, run, built_for, python, kernel
):
    run(*PYTHON, "-c", USE, **install(*built_for)).has(
        python=python, kernel=kernel, error=0
    )


def test_a_rehearsal_reaches_the_script_and_spares_pytorch(install, run):
    limit = "print('kb=%d' % (torch.cuda.get_device_properties().shared_memory_per_block_optin >> 10))"
    printed = run(*PYTHON, "-c", USE + limit, ANYSM_MAX_ARCH="61", **install("120+PTX"))
    printed.has(python=120, shared_kb=48, torch=90, script=61, kb=48)


def test_present_names_an_editable_install(install, run, tmp_path):
    path = install("120+PTX", metadata=None)
    assert "no library" in run(*PYTHON, "-c", USE, **path).said
    run(*PYTHON, "-c", USE, ANYSM_PRESENT="120:gated", **path).has(
        python=120, script=90
    )

    metadata = tmp_path / "elsewhere/gated_thing-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "RECORD").write_text("leads_there.pth,,\n")
    (metadata.parent / "leads_there.pth").write_text(path["PYTHONPATH"].split(":")[0])
    path["PYTHONPATH"] += f":{metadata.parent}"
    run(*PYTHON, "-c", USE, ANYSM_PRESENT="120:Gated-Thing", **path).has(python=120)


def test_present_is_refused_for_a_distribution_with_other_machine_code(install, run):
    printed = run(*PYTHON, "-c", USE, ANYSM_PRESENT="120:gated.thing", **install("90"))
    assert "it is unsafe to present sm_120" in printed.has(python=90, told=90).said


def test_the_users_sitecustomize_runs_and_nothing_else_is_imported(run, tmp_path):
    show = "import sys; print(sorted(set(sys.modules) - {'sitecustomize'}), sys.path)"
    assert run(*PYTHON, "-c", show).out == run(sys.executable, "-c", show).out

    (tmp_path / "sitecustomize.py").write_text("print('ran=1')\nvalue = 7")
    show = "import sitecustomize; print('value=%d' % sitecustomize.value)"
    printed = run("anysm", "run", *PYTHON, "-c", show, PYTHONPATH=str(tmp_path))
    assert printed.out == "ran=1\nvalue=7\n" and printed.said == ""
