"""Cases that name a tool, and the rule that an evaluation has no effects."""

import json
import shutil

import pytest

from router.testing import act, call, consult, hand_over, op, reply
from tests.evals.conftest import by_subject, labelled, routing_by
from tests.shop import add_servers, open_shop, ran
from tests.support import CHECKOUT, cli, invoke, printed, write_phase
from tests.toolbox.mcp_support import logged, stdio

BILLING = hand_over("billing")
LOOK_UP = call("order", order_id="7")
REFUND = call("refund", order_id="7", amount=20.0)


@pytest.fixture
def score(live, run):
    open_shop(live)

    def scored(*more, options=(), **case):
        live.write("c.json", json.dumps([{"message": "Refund 7", **c} for c in (case, *more)]))
        return run("eval", "c.json", "--concurrency", 1, *options)

    return scored


def faults(result):
    assert result["failure"] == ""
    return [fault for failure in result["failures"] for fault in failure["faults"]]


def test_a_look_up_runs_and_the_case_ends_at_the_refund(live, server, score):
    server.answer(BILLING, LOOK_UP, REFUND, reply())
    result = score(route="billing", tool="refund", arguments={"amount": 20})
    assert (result["accuracy"], result["tool_accuracy"], result["model_calls"]) == (1, 1, 3)
    assert result["tools"] == {"refund": {"cases": 1, "called": 1, "right": 1}}
    assert "asked_by" in json.dumps(server.requests[2])
    assert (ran(live), result["stopped_at_effects"]) == (["order 7"], 1)


@pytest.mark.parametrize("profile", [{}, {"auto_approve": ["*"]}, {"risk_profile": "free"}])
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({"tool": "refund"}, []),
        ({"tool": "refund", "reply_contains": "paid"}, []),
        ({"route": "billing"}, []),
        ({"tool": "none"}, ["called refund, and should call no tool"]),
        ({"tool": "order"}, ["called refund, not order"]),
        ({"reply_contains": "paid"}, ["ended at refund, before any reply"]),
    ],
)
def test_no_effect_is_run_or_left_waiting(live, server, score, profile, case, expected):
    live.settings(risk_profiles={"free": {"level": "full"}})
    open_shop(live, **profile)
    server.answer(REFUND, reply("paid"))
    result = score(**case, options=["--agent", "billing"])
    assert (faults(result), result["model_calls"], ran(live)) == (expected, 1, [])
    assert json.loads(printed(live, "approvals", "list", "--json")) == []


def test_a_case_ends_at_a_write_that_needs_consent(live, server, score):
    write_phase(live, "classify", permissions={"file.write": [{"path": "{project}/out"}]})
    server.answer(act(op("write", ".reyn/../out", content="a")), reply("done"))
    result = score(reply_contains="done")
    assert faults(result) == ["ended at a write that needs approval, before any reply"]
    assert (result["model_calls"], (live.root / "out").exists()) == (1, False)


def test_a_case_ends_as_soon_as_its_checks_are_known(live, server, score):
    server.answer(BILLING, LOOK_UP, BILLING, LOOK_UP)
    result = score({"tool": "none", "message": "Hi"}, route="billing", tool="order")
    assert faults(result) == ["called order, and should call no tool"]
    assert (result["model_calls"], ran(live)) == (4, [])


def test_a_call_before_the_hand_over_does_not_hide_the_route(live, server, score):
    live.agent("default", tools=["order"])
    server.answer(LOOK_UP, BILLING)
    result = score(route="billing", tool="order")
    assert (faults(result), result["model_calls"]) == ([], 2)


def test_the_route_is_still_the_first_send(server, score):
    server.answer(consult("travel"), reply(), BILLING, REFUND)
    assert faults(score(route="travel", tool="refund")) == []


def test_a_delegate_that_breaks_down_is_not_right_to_call_nothing(server, score):
    server.answer(BILLING, "prose")
    result = score(route="billing", tool="none")
    assert (faults(result), result["tool_accuracy"]) == (["gave no answer"], 0)
    assert result["route_accuracy"] == 1


@pytest.mark.parametrize(
    ("wanted", "fault"),
    [
        ({"order_id": 7, "amount": "20"}, ""),
        ({"why": " GOODWILL"}, ""),
        ({"extra": {"tags": ["A  b"]}}, ""),
        ({"amount": 20.01}, "amount 20.0, not 20.01"),
        ({"order_id": "07"}, 'order_id "7", not "07"'),
        ({"extra": {"gift": 1}}, "extra {"),
        ({"extra": {"tags": []}}, "extra {"),
        ({"extra": None}, "not null"),
    ],
)
def test_the_listed_arguments_must_match(server, score, wanted, fault):
    extra = {"tags": ["a b"], "gift": True}
    server.answer(BILLING, call("refund", order_id="7", amount=20.0, extra=extra))
    found = "".join(faults(score(tool="refund", arguments=wanted)))
    assert fault in found and bool(found) == bool(fault)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", 'Message;Tool;Arguments\nRefund 7;refund;"{""why"": ""2027-01-02""}"\nHi;None;'),
        (
            "c.yaml",
            "- {message: Refund 7, tool: refund, arguments: {why: 2027-01-02}}\n"
            "- {message: Hi, tool: no}",
        ),
    ],
)
def test_a_file_needs_no_route_column(live, server, run, name, text):
    open_shop(live)
    live.write(name, text)
    server.answer(BILLING, call("refund", order_id="7", amount=1, why="2027-01-02"), reply())
    result = run("eval", name, "--concurrency", 1)
    assert (result["accuracy"], list(result["tools"])) == (1, ["none", "refund"])
    assert (result["route_accuracy"], result["agents"], result["confusions"]) == (None, {}, [])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"tool": "refnd"}, "has a tool 'refnd' (did you mean 'refund'?)"),
        ({"tool": "refund", "arguments": "{amount: 2}"}, "arguments must be a JSON object"),
        ({"tool": "refund", "arguments": [1]}, "arguments must be a JSON object"),
        ({"tool": "refund", "arguments": {"amont": 2}}, "no argument 'amont' (did you mean"),
        ({"tool": "none", "arguments": {"amount": 2}}, "names no tool"),
        ({"route": "billing", "tools": "refund"}, "did you mean 'tool'"),
        ({}, "no route, and no other check"),
    ],
)
def test_a_bad_cell_is_named(server, score, case, cause):
    failure = score(case, tool="order")["failure"]
    assert "c.json, case 2: " in failure and cause in failure
    assert server.requests == []


def test_reports_show_the_calls_and_prints_spoil_no_json(live, server, score):
    server.answer(BILLING, LOOK_UP, REFUND)
    score(tool="refund", arguments={"amount": 5})
    text = printed(live, "eval", live.root / "c.json", "--report", live.root / "r.html")
    assert "refund  1      100.0%  0.0%" in text and "amount 20.0, not 5" in text
    assert "billing called refund" in (live.root / "r.html").read_text()
    done = cli(live.root, "eval", "c.json", "--json")
    assert json.loads(done.stdout)["failures"][0]["calls"][0]["tool"] == "order"
    assert "looking" in done.stderr


def test_a_server_starts_once_for_all_the_cases(live, server, score):
    add_servers(live, kit=stdio(readOnlyTools=["echo"]))
    live.agent("default", tools=["kit.*"])
    # The write makes each case take a new copy of the project.
    write = act(op("write", "a.md", content="a"))
    server.answer(*[write, call("kit.echo"), call("kit.give")] * 3)
    result = score(*[{"message": text, "tool": "kit.give"} for text in "ab"], tool="kit.give")
    assert (faults(result), logged(live.root).count("echo")) == ([], 3)
    assert logged(live.root).count("initialize") <= 2  # To check the file, and to run it.
    assert "give" not in logged(live.root)


def test_a_case_with_no_route_never_becomes_an_example(live, server, run):
    cases = [{"message": message, "route": route} for message, route in labelled(30)]
    cases += [{"message": f"walrus {number}", "tool": "none"} for number in range(10)]
    live.write("c.json", json.dumps(cases))
    server.answer(routing_by(by_subject))
    result = run("tune", "c.json", "--match", "words")
    assert "examples.json" in result["diff"] and "walrus" not in result["diff"]


def test_the_gate_is_not_trained_on_cases_with_no_route(live, run):
    cases = [{"message": f"walrus {number}", "tool": "none"} for number in range(30)]
    cases += [{"message": f"hello {number}", "route": "default"} for number in range(30)]
    live.write("c.json", json.dumps(cases))
    assert "needs cases for other agents" in run("tune", "c.json", "--gate")["failure"]


def test_the_desk_example_can_be_evaluated(server, tmp_path):
    desk = shutil.copytree(CHECKOUT / "examples/desk", tmp_path / "desk")
    (desk / "reyn.local.yaml").write_text(f"model: openai/test\napi_base: {server.url}")
    stdout, failure = invoke("eval", desk / "cases.csv", "--json", "--project", desk)
    assert (failure, json.loads(stdout)["scored"]) == (None, 40)
