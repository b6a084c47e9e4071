from clinrisk.workspace import catalog
from tests.fixtures import stored_model
from tests.pages.app import click, page_text, signed_in, widget


def test_import_publish_roll_back_and_retire():
    app, content = signed_in("pages/admin/models.py"), stored_model("logistic")
    for given, expected in (
        (content[:999], "is damaged"),
        (content, "Imported as heart, version 1"),
    ):
        widget(app.file_uploader, "A model").set_value(("m.clinrisk", given, "application/zip"))
        widget(app.text_input, "Name").set_value("heart")
        assert expected in page_text(click(app, "Import"))
    versions = [catalog.current()["heart"].version]
    for label in ("Publish", "Roll back"):
        for box in app.checkbox:
            box.check().run()
        click(app, label)
        versions.append(catalog.current()["heart"].version)
    assert versions == [0, 1, 0]
    click(app, "Retire it")
    assert "heart" not in catalog.current()
    assert app.dataframe[-1].value.iloc[0].tolist()[1:] == ["ana", "retired heart"]
