from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from genevals.text.numbers import last_number, numbers


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("It comes to (37).", "37"),
        ("-7, −8 and x=-9", "-7 -8 -9"),
        ("pages 5-7, 10-3=7, COVID-19", "5 7 10 3 7 19"),
        ("- 7", "7"),
        ("$1,200.50 or -$5 or $-6", "1200.5 -5 -6"),
        ("1.200,50 € or 1.200.000 or 3,5 or 0,125", "1200.5 1200000 3.5 0.125"),
        ("1\u202f200 or 1'200 or 1 200,5 or 12,34,567", "1200 1200 1200.5 1234567"),
        ("1,2,3 and 10, 200", "1 2 3 10 200"),
        (".5 and so...5", "0.5 5"),
        ("3/4, 1 1/2 and 3/4/2020", "3/4 3/2 3 4 2020"),
        (r"\boxed{1{,}200} -\frac{1}{2} \$3", "1200 -1/2 3"),
        ("2.5e-3, 3 × 10^8, 1.5 million", "0.0025 300000000 1500000"),
        ("10^3, 2^{-1} and -2^2", "1000 1/2 -4"),
        ("50% of 12kg on the 3rd", "50 12 3"),
        ("24 m^2 of H2O in version 1.2.3", "24"),
        ("答案是37。٤٢ １２", "37 42 12"),
        ("the answer is 12.The end.5", "12 5"),
        ("no digits", ""),
    ],
)
def test_numbers_as_people_write_them(text, values):
    assert [number.value for number in numbers(text)] == [Fraction(value) for value in values.split()]


@given(
    st.decimals(-(10**20), 10**20, places=2),
    st.sampled_from(["{}", "{:,}", "{:e}"]),
    st.sampled_from(["{}", "Of 3, it is {}.", "**{}**", "({} kg)", "= ${}\n", "共{}元"]),
)
def test_a_formatted_number_is_read_back_exactly(value, form, sentence):
    assert last_number(sentence.format(form.format(value))).value == value


@given(st.text("0123456789.,-/e^ $x٣{}\\"))
def test_spans_are_in_order_and_hold_their_text(text):
    end = 0
    for number in numbers(text):
        assert end <= number.start < number.end
        assert text[number.start : (end := number.end)] == number.text


@pytest.mark.parametrize("text", ["7 and then 1/0", "7 and then 9^99999999", "7 and then " + "9" * 5000])
def test_an_earlier_number_does_not_stand_in_for_an_unreadable_one(text):
    assert last_number(text) is None
