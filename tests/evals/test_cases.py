import pytest
from hypothesis import given
from hypothesis import strategies as st

from router.errors import InputError
from router.evals.case_files import as_csv
from router.evals.cases import Case, balanced, load_cases, split

ROUTES, AGENTS = ["default", "billing"], ["default", "billing", "far"]


def load(reyn, name, text):
    reyn.write(name, text)
    return load_cases(reyn.root / name, ROUTES, AGENTS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", 'message,route,remember\n"Order #1, late: why",billing,no\n'),
        (
            "c.CSV",
            "\ufeffMy cases;;\r\n\r\n Route ;Message;Remember;Note\r\n"
            "Billing ;Order #1, late: why;FALSE;x\r\n;;;\r\n",
        ),
        ("c.tsv", "sep=\t\nmessage\troute\tremember\t\nOrder #1, late: why\tbilling\t0\t\n"),
        (
            "c.jsonl",
            '\n{"Message": "Order #1, late: why", "route": "billing", "remember": false}\n',
        ),
        ("c.yaml", "- message: Order #1, late: why\n  route: billing\n  remember: no\n"),
    ],
)
def test_a_file_as_people_save_it(reyn, name, text):
    (case,) = load(reyn, name, text)
    assert (case.message, case.route, case.remember) == ("Order #1, late: why", "billing", False)


@pytest.mark.parametrize(
    "history",
    ['"user: a\nagent: b"', '"[""a"", ""b""]"', '"[{""role"": ""user"", ""text"": ""a""}, ""b""]"'],
)
def test_history(reyn, history):
    (case,) = load(reyn, "c.csv", f"message,route,history\nhi,default,{history}")
    assert [(m.role, m.text) for m in case.history] == [("user", "a"), ("agent", "b")]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "message,route\nhi,default\n\nhi,biling",
            "row 4: there is no agent 'biling' .did you mean",
        ),
        ("message,route\nhi,far", "row 2: far cannot be reached"),
        ("message,route\nhi,", "row 2: it has no route"),
        ("message,route\nhi, there,billing", "row 2: it has more cells"),
        ('message,route\n"hi,billing\nyo,billing', "row 2"),
        ("message,route,remember\nhi,default,maybe", "expected yes or no"),
        ("message,route,remeber\nhi,default,yes", "did you mean 'remember'"),
        ("text,label\nhi,default", "no header row"),
        ("message,route\n", "no cases"),
    ],
)
def test_a_faulty_file_names_its_row(reyn, text, said):
    with pytest.raises(InputError, match=said):
        load(reyn, "c.csv", text)


@given(st.text(st.sampled_from("=+-@',;\"\n a")).filter(lambda text: text and text == text.strip()))
def test_any_message_survives_a_spreadsheet_as_text(reyn, message):
    text = as_csv([[message, "billing"]])
    assert text.splitlines()[1].removeprefix('"')[:1] not in ("=", "+", "-", "@")
    assert load(reyn, "c.csv", text)[0].message == message


@given(
    st.lists(st.tuples(st.integers(0, 99), st.sampled_from("abc")), min_size=40), st.integers(1, 60)
)
def test_splits_share_no_message_and_a_limit_is_balanced(rows, limit):
    cases = [Case(str(n), f"m{number}", route) for n, (number, route) in enumerate(rows)]
    cases += [Case(f"x{n}", f"extra {n}", "abc"[n % 3]) for n in range(60)]
    parts = [{case.message for case in part} for part in split(cases)]
    assert sum(map(len, parts)) == len({case.message for case in cases})
    counts = [sum(case.route == route for case in balanced(cases, limit)) for route in "abc"]
    assert (sum(counts), max(counts) - min(counts) <= 1) == (limit, True)
