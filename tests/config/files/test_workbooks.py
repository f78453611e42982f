import openpyxl
import pytest
import xlsxwriter

from genevals.config.files import read_rows
from genevals.model.errors import InvalidInput

TABLE = [["id", "output"], [1, "a"], [2, "b"]]


@pytest.fixture
def book():
    return openpyxl.Workbook()


@pytest.fixture
def read(book, tmp_path):
    def saved_and_read(**options):
        book.save(path := tmp_path / "a.xlsx")
        return [row for _, row in read_rows(path, {"id", "output"}, **options)]

    return saved_and_read


def fill(sheet, rows):
    for row in rows:
        sheet.append(row)
    return sheet


@pytest.mark.parametrize("other", [[["id", "answer"], [3, "c"]], [["nr", "reply"], [3, "c"]], [["output"], ["c"]]])
def test_a_second_table_is_not_dropped(book, read, other):
    fill(book.active, TABLE)
    fill(book.create_sheet("More"), other)
    with pytest.raises(InvalidInput, match="Sheet and More could each hold rows; choose with `sheet`"):
        read()
    assert len(read(sheet="Sheet")) == 2


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(book, read, state):
    fill(book.active, [["output"], ["shown"]])
    fill(book.create_sheet("Old"), TABLE).sheet_state = state
    assert read() == [{"output": "shown"}]
    assert len(read(sheet="Old")) == 2


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("#N/A", "is the error #N/A"), ("#DIV/0!", "is the error #DIV/0!"), ('=A2&"<"', 'is the formula =A2&"<", which')],
)
def test_a_cell_without_a_value_is_never_empty(book, read, cell, cause):
    sheet = fill(book.active, [["id", "output", "remark"], [1, "a", cell]])
    assert read() == [{"id": 1, "output": "a", "remark": cell}]
    sheet.append([None, cell])
    with pytest.raises(InvalidInput, match=f"a.xlsx:3: `output` {cause}"):
        read()


def test_a_formula_with_a_value_is_that_value(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, TABLE[0])
        sheet.write_formula(1, 0, "=1+1", None, 2)
        sheet.write_formula(1, 1, '="a"&"b"', None, "ab")
    assert list(read_rows(path, {"id", "output"})) == [(2, {"id": 2, "output": "ab"})]


@pytest.mark.parametrize("address", ["Z1048576", "XFD1048576", "XFD900"])
def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded(book, read, address):
    fill(book.active, TABLE)[address] = "x"
    with pytest.raises(InvalidInput, match=f"row {address.lstrip('XFDZ')} and column [XFDZ]+, and is almost empty"):
        read()


def test_an_empty_cell_with_a_format_is_not_stray(book, read):
    fill(book.active, TABLE)["XFD1048576"].number_format = "0.0"
    assert len(read()) == 2
