"""What each function means, which a saved model relies on. DuckDB is the oracle."""

import datetime
import math
import re

import duckdb
import polars as pl
import pytest

import ftops
from ftops.expressions.functions import ALIASES, FUNCTIONS
from tests.support import ROOT

TIMES = ["2024-02-29 23:59:59.5", "2021-01-03 00:00:00", None, "1969-12-31 12:30:00"]
TABLE = pl.DataFrame(
    {
        "i": [7, -7, None, 0],
        "j": [2, 3, 1, None],
        "x": [2.5, -0.125, None, 1234.5],
        "p": [0.25, 1.0, None, 0.5],
        "s": ["Ab c_é", "a.b.c", None, "12"],
        "f": [True, False, None, True],
        "t": pl.Series(TIMES).str.to_datetime("%F %T%.f"),
    }
)
AS_IN_DUCKDB = """
i + j * 2 - 1; -i; i / j; i // j; i % j; mod(i, j); x % 2; x * 1.10; j ^ 2; pow(j, -1)
power(j, 70); abs(i); sign(x); round(x); round(x, 2); round(x, -2); trunc(x); ceiling(x)
log(2, p); atan2(x, p); pi(); 1e3 + .5; (i + 1) * 2; ln(p); log2(p); log10(p); exp(p); sqrt(p)
cbrt(p); floor(p); ceil(p); sin(p); cos(p); tan(p); tanh(p); asin(p); acos(p); atan(p)
radians(p); degrees(p); greatest(i, 0); least(i, j, 2.5); coalesce(i, j); ifnull(s, '-')
nullif(i, 7); if(f, 'a', s); case when i > 0 then x when i < 0 then 1 end
case j when 2 then 'b' end; i = 7 or j <> 3 and not f; i <= j; i between 0 and 7; i not in (0, j)
s in ('12'); i is null; s is not null; f is true; f is not false; s < 'a'; t > '2021-01-03'
cast(i as double); try_cast(s as int); i::varchar; cast(f as int); t::date; cast(j as boolean)
date(t); cast('2024-01-02' || ' 10:00:00' as timestamp); lower(s); upper(s); reverse(s)
length(s); char_length(s); trim(' ' || s); ltrim(s, 'a'); rtrim(s, '2c'); left(s, 2); right(s, j)
s || i; substr(s, 2); substr(s, j, 2); substr(s, -2); substr(s, 0, 2); substring(s from 1 for 2)
replace(s, '.', '$1'); strpos(s, 'é'); position('b' in s); split_part(s, '.', 2)
split_part(s, '.', -1); starts_with(s, 'a'); ends_with(s, 'c'); lpad(s, 4, '0'); rpad(s, 6, '-')
concat(s, '-', i); concat_ws('-', s, j); s like 'a._%'; s not ilike 'A%'; 'it''s'; "s"
extract(isodow from t); extract(isoyear from t); extract(dow from t); extract(doy from t)
extract(epoch from t); year(t); quarter(t); month(t); week(t); day(t); hour(t); minute(t)
second(t); dayofweek(t); dayofyear(t); dayofmonth(t); date_part('hour', t)
date_trunc('month', t); date_trunc('week', t); strftime(t, '%Y/%m')
datediff('year', t, timestamp '2024-03-01 00:00:01')
datediff('month', t, timestamp '2024-03-01 00:00:01')
datediff('day', t, timestamp '2024-03-01 00:00:01'); date_diff('hour', date '2024-03-01', t)
t + interval '1 year'; t - interval 36 hours; extract(epoch from t - timestamp '2024-03-01')
strptime('1/2/2024', '%d/%m/%Y')
"""
SPELT_OTHERWISE = {
    "try_strptime('1' || s || '9', '%Y')": "try_strptime('1' || s || '9', '%Y')",
    "div(i, j)": "i // j",
    "log1p(p)": "ln(1 + p)",
    "(i > 0) + (j > 2) - 2": "(i > 0)::int + (j > 2)::int - 2",
    "cast(x as int)": "trunc(x)::int",
    "`x` || '' -- a remark": "x::varchar",
    "(j * 1.0)::text": "j::varchar",
    "initcap('ab cd')": "'Ab Cd'",
    "s ~ 'b'": "regexp_matches(s, 'b')",
    "regexp_like(s, '^a')": "regexp_matches(s, '^a')",
    "regexp_extract(s, 'b(.)')": "regexp_extract(s, 'b(.)', 1)",
    r"regexp_replace(s, '([a-c])', '\1$')": r"regexp_replace(s, '([a-c])', '\1$', 'g')",
    "to_timestamp(x)": "make_timestamp((x * 1e6)::bigint)",
    "coalesce(j / i, -1)": "coalesce(j / nullif(i, 0), -1)",
    "sqrt(x) > 1": "case when x >= 0 then sqrt(x) > 1 end",
    "strptime('10:00 +0200 2024-01-02', '%H:%M %z %F')": "timestamp '2024-01-02 08:00:00'",
}
CASES = {own: own for own in re.split("; |\n", AS_IN_DUCKDB.strip())} | SPELT_OTHERWISE


def plain(value):
    if value is None or value == "" or isinstance(value, bool | str | datetime.date):
        return None if value == "" else value
    return pytest.approx(float(value), rel=1e-12) if math.isfinite(value) else None


@pytest.mark.parametrize("expression", CASES)
def test_it_gives_what_duckdb_gives(bench, expression):
    theirs = duckdb.from_arrow(TABLE.to_arrow()).select(CASES[expression]).fetchall()
    expected, job = [plain(value) for (value,) in theirs], ftops.Derive(config={"r": expression})
    TABLE.write_csv(path := bench.path())
    for model in ftops.fit(job, TABLE), ftops.load(bench.run(job, path)["model"]):
        assert model.transform(TABLE)["r"].to_list() == expected
    assert [model.transform_row(row)["r"] for row in TABLE.to_dicts()] == expected


def test_every_function_is_tried_and_documented():
    manual, tried = (ROOT / "docs" / "expressions.md").read_text(), " ".join(CASES)
    for name in filter(str.isidentifier, [*FUNCTIONS, *ALIASES]):
        assert name in tried
        assert f"`{name}" in manual or f" {name} " in manual, name


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        *(
            (own, "looks past its row")
            for own in [
                "x - avg(x)",
                "count(*)",
                "row_number() over ()",
                "abs(x) over (order by x)",
                "(select 1)",
                "x in (SELECT * from read_csv('a.csv'))",
                "now()",
                "current_date",
                "random()",
            ]
        ),
        ("", "ends too soon"),
        ("1 +", "ends too soon"),
        ("ln(x", r'"\)" is missing at the end'),
        ("a b", 'an operator is missing before "b"'),
        ("a; b", 'an operator is missing before ";"'),
        ("a = 'b", "a value is missing before"),
        ("case when a then 1", '"end" is missing'),
        ("lenght(s)", 'Did you mean "length"'),
        ("log(x)", "Use ln, log10 or log2"),
        ("extract(huor from t)", 'Did you mean "hour"'),
        ("x::blob", "no type"),
        ("(" * 5000, "operations deep"),
        ("1+" * 5000, "operations deep"),
    ],
)
def test_a_mistake_is_refused_with_no_data(expression, message):
    with pytest.raises(ftops.InputError, match=f"The expression .* for r: .*{message}"):
        ftops.Derive(config={"r": expression})


@pytest.mark.parametrize(
    ("expression", "expected"),
    [("+".join("j" * 110), 220), ("i" + " % 5" * 110, 2), ("abs(" * 110 + "j" + ")" * 110, 2)],
    ids=["sum", "remainder", "nested"],
)
def test_the_deepest_expressions_run(expression, expected):
    job, frame = ftops.Derive(config={"r": expression}), TABLE.head(1)
    assert ftops.fit(job, frame).transform(frame)["r"][0] == expected
