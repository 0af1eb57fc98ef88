import pytest
from hypothesis import given
from hypothesis import strategies as st

import ftops
from ftops.columns.fields import Field, Vector
from ftops.columns.schema import Schema
from tests.support import lines, scaler

SCHEMA = Schema.named([Field(name) for name in ["id", "Price", "q1-2", "2024", "x", "x"]])


def test_a_list_has_positions_ranges_and_names():
    assert SCHEMA.resolve(["price", "q1-2", "3 - 4", "0"]) == ("Price", "q1-2", "2024", "x#4", "id")


@pytest.mark.parametrize(
    ("schema", "item", "message"),
    [
        (SCHEMA, "0-999999999", "no column 999999999"),
        (Schema((), vector=Vector()), "0-999999999", "at most 1,000,000 columns"),
        (SCHEMA, "3-1", "runs backwards"),
        (SCHEMA, "prise", 'Did you mean "Price"'),
        (SCHEMA, "x", 'no column "x"'),
        (Schema.unnamed([Field("")] * 2), "price", "no header"),
    ],
)
def test_refusals(schema, item, message):
    with pytest.raises(ftops.InputError, match=message):
        schema.resolve([item])


def test_blank_and_repeated_names_are_written_back_as_they_were(bench):
    assert lines(bench.run(scaler("maxabs", "2"), ",x,x\n0,1,2\n")) == [",x,x", "0,1,1.0"]


@given(st.lists(st.text("019 -x²", max_size=25), max_size=4))
def test_a_mangled_list_resolves_or_is_refused(items):
    try:
        columns = SCHEMA.resolve(items)
    except ftops.InputError:
        return
    assert set(columns) <= set(SCHEMA.names)


def test_a_range_of_names_is_the_run_between_them_unless_it_is_a_name():
    schema = Schema.named([Field(n) for n in ["I1", "x", "I2", "I1-x", "a-b", "k", "c-d"]])
    assert schema.resolve(["i1 - I2", "I1-x"]) == ("I1", "x", "I2", "I1-x")
    assert schema.resolve(["a-b-c-d"]) == ("a-b", "k", "c-d")
    with pytest.raises(ftops.InputError, match="runs backwards"):
        schema.resolve(["I2-I1"])


def test_the_ends_of_a_range_mark_a_header(bench):
    fit = bench.run(scaler("minmax", "a-b"), "a,2024,b\n1,2,3\n2,4,6\n")
    assert lines(fit) == ["a,2024,b", "0.0,0.0,0.0", "1.0,1.0,1.0"]
