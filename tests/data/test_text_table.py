import pytest
from library_support import FILE_ROWS, read_rows

from genbounds.core.errors import GenboundsError

CLEAN = "a,b,Saison\n1.5,-2,été\n0.25,1000,hiver\n3,4,été\n-1.125,0,hiver\n2,7,hiver\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (EUROPEAN, "cp1252"),
        (EUROPEAN.replace("1000", "1.000,0"), "utf-8"),
        (CLEAN.replace("1000", '"1,000"').replace("-2", "\u22122"), "utf-8"),
        ("Saison, by day\nSaison;;\n\n" + EUROPEAN, "utf-8"),
        (CLEAN.replace("\n", "\n,,\n\n"), "utf-8"),
        (CLEAN.replace("Saison", " SAISON ").replace("7,hiver", "7, Hiver "), "utf-8"),
        (CLEAN.replace("\n", ",\n"), "utf-8"),
        (CLEAN.replace(",", " \t "), "utf-8"),
        (CLEAN.replace(",", "   "), "utf-8"),
        ("," + CLEAN.strip().replace("\n", "\n7,"), "utf-8"),
        (CLEAN.replace("4,été", "4,e\u0301te\u0301"), "utf-8"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(tmp_path, text, encoding):
    (tmp_path / "d.csv").write_bytes(text.encode(encoding))
    assert read_rows(tmp_path / "d.csv") == FILE_ROWS


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("3,4", "3,"), "row 4, column 'b': the value is missing"),
        (CLEAN.replace("3,4", "3,four"), "row 4, column 'b': 'four' is not"),
        (CLEAN.replace("3,4", "inf,4"), "row 4, column 'a'"),
        (CLEAN.replace("3,4", "1e60,4"), "row 4, column 'a'"),
        (CLEAN.replace("3,4,été", "3,4"), "row 4, column 'Saison': the value is missing"),
        (CLEAN.replace("3,4", "3,5,4"), "row 4, column 4"),
        (EUROPEAN.replace("0,25", "0.25"), "row 3, column 'a': '0.25'"),
        ("a;Saison\n1,234;x\n5;y\n", "row 2, column 'a': '1,234' has either"),
        (CLEAN.replace("Saison", "Season"), "no column 'Saison'. Did you mean 'Season'"),
        (CLEAN.replace("b,", "Saison,"), "both called"),
        ("a,,Saison\n0,1,x\n1,2,y\n", "row 2, column 2: '1' is in a column with no name"),
        (CLEAN.replace("1.5,", "?,"), "row 2, column 'a': the value is missing"),
        (CLEAN.replace("1.5,", "one,"), "row 2, column 'a': 'one' is not"),
        (CLEAN.replace("3,4,", '3,4,"'), "line 4: a quote opens a cell"),
        (CLEAN.replace("été", "hiver"), "only one class"),
        (CLEAN.replace("7,hiver", "7,hiver."), "differ only by a full stop"),
        ("a,Saison\n", "no rows"),
        ("", "is empty"),
    ],
)
def test_a_fault_in_a_table_is_located(tmp_path, text, words):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(GenboundsError, match=words):
        read_rows(tmp_path / "d.csv")


def test_options_settle_what_is_ambiguous(tmp_path):
    (tmp_path / "d.csv").write_text("id;a;Saison\nx;1,234;10\ny;5;2,0\nz;6;2\n")
    found = read_rows(tmp_path / "d.csv", decimal=",", features=["A"])
    assert found == [([pytest.approx(1.234)], "10"), ([5], "2"), ([6], "2")]
