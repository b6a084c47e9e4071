import io

import pandas as pd

from clinrisk.tables.write import with_results, write_csv


def test_formulas_stay_text_and_numbers_stay_numbers():
    file = io.BytesIO()
    write_csv(pd.DataFrame({"=A1": ["=1+1", "@x", "-5"], "n": [-1.5, 2, 3]}), file)
    assert file.getvalue().decode().split() == ["'=A1,n", "'=1+1,-1.5", "'@x,2.0", "-5,3.0"]


def test_results_keep_their_names_beside_older_results():
    joined = with_results(pd.DataFrame({"id": [7], "risk": [0.9]}), pd.DataFrame({"risk": [0.1]}))
    assert list(joined.iloc[0].items()) == [("id", 7), ("risk (2)", 0.9), ("risk", 0.1)]
