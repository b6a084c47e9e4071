"""Opens a model's offline calculator from a file."""

import json

import clinrisk


def open_calculator(page, model, folder, name="calculator"):
    clinrisk.export(model, "html", path := folder / f"{name}.html", name=name, version=0)
    page.goto(path.as_uri())
    return path


def calculated(page, patients, **options):
    # As text, since Playwright is slow to send large objects.
    script = """([patients, options]) => JSON.stringify(
        JSON.parse(patients).map((answers) => window.clinrisk.predict(answers, options)))"""
    return json.loads(page.evaluate(script, [json.dumps(patients), options]))
