from genevals.text.numbers import numbers


def keeps_figures(output, case):
    """Every figure of the reference summary is in the output."""
    given = {number.value for number in numbers(output)}
    missing = [number.text for number in numbers(case["reference"]) if number.value not in given]
    assert not missing, f"leaves out {' and '.join(missing)}: {output}"
    return True
