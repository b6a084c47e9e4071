"""Opens a model's offline calculator from a file."""

import json

import clinrisk
from clinrisk.exports.calculator.checks import checks_of


def open_calculator(page, model, folder, name="calculator"):
    clinrisk.export(model, "html", path := folder / f"{name}.html", name=name, version=0)
    page.goto(path.as_uri())
    return path


def differences(page, model, patients, **options):
    """Where the calculator's numbers, flags or sentences are not Python's."""
    script = """(checks) => {
        const model = checkedModel();
        return JSON.parse(checks).flatMap((check) => differences(model, check));
    }"""
    return page.evaluate(script, json.dumps(checks_of(model, patients, **options)))


def calculated(page, patients, **options):
    # As text, since Playwright is slow to send large objects.
    script = """([patients, options]) => JSON.stringify(
        JSON.parse(patients).map((answers) => window.clinrisk.predict(answers, options)))"""
    return json.loads(page.evaluate(script, [json.dumps(patients), options]))
