import io

import pandas as pd

from clinrisk.tables.write import write_csv


def test_formulas_stay_text_and_numbers_stay_numbers():
    file = io.BytesIO()
    write_csv(pd.DataFrame({"=A1": ["=1+1", "@x", "-5"], "n": [-1.5, 2, 3]}), file)
    assert file.getvalue().decode().split() == ["'=A1,n", "'=1+1,-1.5", "'@x,2.0", "-5,3.0"]
