"""constraints.txt pins everything that `make` installs, in a way that suits any computer."""

import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from clinrisk.base.files import APP_FOLDER

LINES = (APP_FOLDER / "constraints.txt").read_text().splitlines()
PINS = [Requirement(line) for line in LINES if not line.startswith("#")]


def test_each_line_is_one_version_with_no_build_or_address():
    # A build such as torch==2.13.0+cpu exists on only some platforms and indexes.
    assert [pin for pin in PINS if not re.fullmatch(r"==[\w.]+", str(pin.specifier))] == []


def test_each_requirement_has_a_pin_that_satisfies_it():
    settings = tomllib.loads((APP_FOLDER / "pyproject.toml").read_text(encoding="utf-8"))
    extras = settings["project"]["optional-dependencies"]
    (references,) = re.findall("REFERENCES := (.+)", (APP_FOLDER / "Makefile").read_text())
    wanted = [*settings["build-system"]["requires"], *settings["project"]["dependencies"]]
    wanted += [*extras["federated"], *extras["dev"], *references.split(), "uv"]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in PINS}
    for requirement in map(Requirement, wanted):
        if (name := canonicalize_name(requirement.name)) != "clinrisk":
            assert name in versions, f"{name} has no pin. Run `make constraints`."
            assert versions[name] in requirement.specifier, f"{name}'s pin is out of its range."
