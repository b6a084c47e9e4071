from clinrisk.studies.study import Study
from clinrisk.ui.admin.study_tables import study_tables


def test_every_result_is_shown_once_under_a_readable_heading():
    names = ["auroc", "low", "high", "behind_best", "behind_low", "behind_high", "attack_auroc"]
    names += ["half_blank_auroc", "log_loss", "macro_f1", "raw_macro_f1"]
    names += [f"auroc at site {number}" for number in range(16)]
    numbers = {name: 0.1 + position / 1000 for position, name in enumerate(names)}
    labels = {"model": "logistic", "quasi_identifiers": "few"}
    study = Study(
        study="privacy",
        n=100,
        folds=2,
        labels=tuple(labels),
        metric="auroc",
        results=(labels | numbers,),
        best=None,
        notes=(),
    )
    tables = [table for _, table in study_tables(study)]
    assert tables[0]["Behind the best (95% interval)"][0] == "0.103 (0.104 to 0.105)"
    shown = " ".join(cell for table in tables for cell in table.iloc[0])
    assert all(shown.count(f"{number:.3f}") == 1 for number in numbers.values())
    assert not any("_" in heading for table in tables for heading in table)
    assert max(table.shape[1] for table in tables) <= 8
