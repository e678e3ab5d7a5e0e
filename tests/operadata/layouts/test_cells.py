import pytest

from operadata.layouts import cells


def read_column(*column):
    return [cells.number(cell, cells.uses_decimal_comma(column)) for cell in column]


def test_a_number_is_read_by_the_convention_of_its_file():
    assert read_column("1.234", "−0.5", "1e-120", "1,234.5") == [1.234, -0.5, 1e-120, 1234.5]
    assert read_column("1,234", "-0,125", "1,5E-09", "1.234,5") == [1.234, -0.125, 1.5e-9, 1234.5]


@pytest.mark.parametrize("column", [["1,234"], ["-1,234", "0.5"], ["1.234", "0,5"]])
def test_an_ambiguous_number_is_refused(column):
    with pytest.raises(ValueError, match="could be a decimal or thousands"):
        read_column(*column)


@pytest.mark.parametrize("cell", ["", "nan", "inf", "1e999", "1_000", "50%", "1,2,3"])
def test_other_text_is_not_a_number(cell):
    with pytest.raises(ValueError, match="is not a number"):
        read_column(cell)
