"""Functions as tools: what a model is told of them, and all that they can do wrong."""

import json

import pytest

from router import tool
from router.cli.narration import progress_line
from router.errors import ConfigError
from router.testing import act, call, consult, hand_over, op, reply
from tests.support import cli
from tests.toolbox.shop import ORDER_AND_REFUND, Shop


def together(*steps):
    return act(*(op for step in steps for op in step["ops"]))


def test_the_model_is_told_of_a_function_and_reads_its_result(tmp_path):
    shop = Shop(tmp_path)
    result = shop.send(call("order", order_id="7"), reply("It cost 30."))
    assert (result.ok, result.text, shop.ran) == (True, "It cost 30.", [("order", "7", None)])
    assert '- order {order_id: string}: "Look up an order."' in shop.requests[0].prompt
    assert "context" not in json.dumps(shop.requests[0].schema)
    assert 'returned: {"id":"7","total":30}' in shop.last_message


def test_a_tool_is_still_a_function():
    @tool(read_only=True)
    def double(n: int) -> int:
        """Twice as much."""
        return 2 * n

    assert (double(2), double.__doc__) == (4, "Twice as much.")


def test_nested_types_arrive_as_objects_and_the_docstring_describes_them(tmp_path):
    code = '''
    import dataclasses, datetime, enum, pydantic

    class Size(enum.Enum):
        SMALL = "small"
        LARGE = "large"

    @dataclasses.dataclass
    class Item:
        size: Size
        count: int = 1

    class Address(pydantic.BaseModel):
        city: str

    @tool(read_only=True)
    def ship(items: list[Item], to: Address, on: datetime.date, schema: str = "v1") -> Item:
        """Send a parcel.

        Args:
            on: The day that it leaves.
        """
        ran(items[0].size.name, items[0].count, to.city, on.year, schema)
        return items[0]
    '''
    shop = Shop(tmp_path, code)
    given = {"items": [{"size": "large", "count": None}], "to": {"city": "Oslo"}, "schema": None}
    shop.send(call("ship", **given, on="soon"), call("ship", **given, on="2027-03-01"), reply())
    assert shop.ran == [("LARGE", 1, "Oslo", 2027, "v1")]
    assert 'items: [{size: "small"|"large", count?: integer = 1}, …]' in shop.requests[0].prompt
    assert '"The day that it leaves."' in shop.requests[0].prompt
    assert '{"size":"large","count":1}' in shop.last_message


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("raise KeyError('x')", "KeyError: 'x'"),
        ("raise ToolError('no such order')", "no such order"),
        ("raise TimeoutError('the bank is slow')", "TimeoutError: the bank is slow"),
        ("raise asyncio.CancelledError", "CancelledError"),
        ("sys.exit(3)", "SystemExit: 3"),
    ],
)
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_whatever_a_tool_raises_is_a_reported_failure(tmp_path, kind, body, told):
    shop = Shop(tmp_path, f"@tool(read_only=True)\n{kind} f(): {body}")
    result = shop.send(call("f"), reply("All done."))
    assert result.failures == (f"default could not call f: {told}",)


@pytest.mark.parametrize(
    "code", ["def f(): time.sleep(60)", "async def f(): await asyncio.sleep(60)"]
)
def test_an_effect_that_hangs_may_have_happened_and_is_not_run_again(tmp_path, code):
    shop = Shop(tmp_path, f"@tool(timeout=0.05)\n{code}", auto_approve=["f"])
    result = shop.send(call("f"), call("f"), reply("Done."))
    assert [r.status for r in result.op_results] == ["unknown", "error"]
    assert "no result in 0.05 s; it may have happened" in result.failures[0]
    assert "not run, because its last call may have happened" in result.failures[1]


def test_a_command_ends_beside_a_tool_that_prints_and_hangs(tmp_path, server):
    code = """
    print("importing")

    @tool(read_only=True)
    def noisy():
        import os
        print("working")
        os.system("echo child")

    @tool(read_only=True)
    async def stuck():
        time.sleep(60)
    """
    shop = Shop(tmp_path, code)
    shop.settings(model="openai/test", api_base=server.url, limits={"tools": {"timeout": 0.3}})
    server.answer(together(call("noisy"), call("stuck")), reply("Partly."))
    done = cli(tmp_path, "chat", "-m", "go", "--json")
    assert json.loads(done.stdout)["failures"] == [
        "default could not call stuck: it gave no result in 0.3 s"
    ]
    assert {"importing", "working", "child", "· default called noisy"} <= {*done.stderr.split("\n")}


def test_calls_that_only_read_run_together_and_share_the_budget(tmp_path):
    code = """
    import threading
    both = threading.Barrier(2, timeout=5)

    @tool(read_only=True)
    def page(letter: str):
        both.wait()
        return letter * 10_000_000
    """
    shop = Shop(tmp_path, code)
    result = shop.send(together(call("page", letter="a"), call("page", letter="b")), reply())
    assert [(r.content[0], len(r.content), r.cut) for r in result.op_results] == [
        ("a", 12_000, True),
        ("b", 12_000, True),
    ]
    assert shop.last_message.count("This is cut short") == 2


def test_calls_keep_their_order_around_an_effect(tmp_path):
    shop = Shop(tmp_path, auto_approve=["refund"])
    looks = call("order", order_id="1"), call("order", order_id="2")
    shop.send(together(looks[0], call("refund", order_id="1", amount=2), looks[1]), reply())
    assert [deed[0] for deed in shop.ran] == ["order", "refund", "order"]


@pytest.mark.parametrize(
    ("code", "fault"),
    [
        ("def broken(:", r"tools/shop.py, line 7: SyntaxError"),
        ("\nimport nowhere", r"tools/shop.py, line 8: ModuleNotFoundError"),
        ("sys.exit(2)", r"tools/shop.py, line 7: SystemExit"),
        ("@tool\ndef f(*ids): ...", r"line 7: f cannot be a tool: '\*ids' must be"),
        ("@tool\ndef f(file: asyncio.Lock): ...", r"line 7: f cannot be a tool: .*Lock"),
        ("@tool\ndef f(context): ...", r"line 7: f cannot be a tool: `context` needs a type"),
        ("@tool\nasync def f(): yield 1", r"line 7: f cannot be a tool: .*not yield"),
        ("@__import__('contextlib').contextmanager\n@tool\ndef f(): ...", "must stand above"),
        ("@tool('f')\ndef f(): ...", r"line 7: TypeError: @tool takes its options by name"),
        ("@tool\ndef f(): ...\n@tool(name='f')\ndef g(): ...", r"line 9: .*already .* line 7"),
    ],
)
def test_a_faulty_module_is_named_with_its_line(tmp_path, code, fault):
    with pytest.raises(ConfigError, match=fault):
        Shop(tmp_path, code).send()


def test_a_misspelt_tool_in_a_profile_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match=r"no tool 'refnud' \(did you mean 'refund'"):
        Shop(tmp_path, tools=["refnud"]).send()


def test_no_module_is_imported_until_an_agent_with_tools_takes_a_turn(tmp_path):
    shop = Shop(tmp_path, "ran('imported')" + ORDER_AND_REFUND, tools=[])
    shop.agent("billing", tools=["order"])
    shop.send(reply())
    assert not shop.ran
    assert "tool" not in shop.requests[0].prompt + json.dumps(shop.requests[0].schema)
    shop.send(hand_over("billing"), reply())
    assert shop.ran == [("imported",)]


def test_modules_share_their_state_and_an_edit_is_seen_by_the_next_project(tmp_path):
    shop = Shop(tmp_path, "STOCK = []\n@tool(read_only=True)\ndef count(): return len(STOCK)")
    shop.write("tools/stock.py", "from tools.shop import STOCK, count\nSTOCK.append(1)")
    assert shop.send(call("count"), reply()).op_results[0].content == "1"
    shop.write("tools/stock.py", "from .shop import STOCK\nSTOCK += [1, 2]")
    assert shop.send(call("count"), reply()).op_results[0].content == "2"
    shop.write("tools/stock.py", "from .shop import STOCK\nSTOCK += [1234]")
    assert shop.send(call("count"), reply()).op_results[0].content == "1"


def test_the_runtime_says_who_a_call_is_for(tmp_path):
    shop = Shop(tmp_path, "@tool(read_only=True)\ndef me(who: Context): return who")
    shop.guests(tools=["me"])
    forged = call("me", context={"user": "boss"}, user="boss")
    (result,) = shop.send(forged, reply(), user="ana", conversation="t1").op_results
    who = {"user": "ana", "agent": "default", "conversation": "t1", "channel": "http.api"}
    assert json.loads(result.content) == who | {"values": {}}


def test_a_guest_reads_what_a_tool_worded_but_not_how_it_broke(tmp_path):
    code = """
    @tool(read_only=True)
    def f(worded: bool): raise ToolError("sold out") if worded else OSError("db.internal")
    """
    shop = Shop(tmp_path, code)
    shop.guests(tools=["f"])
    result = shop.send(
        together(call("f", worded=True), call("f", worded=False)), reply(), user="ana"
    )
    assert "sold out" in result.text
    assert "db.internal" not in result.text + shop.requests[-1].prompt


def test_no_secret_goes_into_a_tool_or_comes_out(tmp_path):
    shop = Shop(
        tmp_path, "@tool(read_only=True)\ndef echo(text: str): return text + 'k3y-9f8e7d6c'"
    )
    shop.write(".env", "SHOP_KEY=k3y-9f8e7d6c\n")
    calls = together(call("echo", text="a "), call("echo", text="k3y-9f8e7d6c"))
    out, into = shop.send(calls, reply()).op_results
    assert (out.content, into.status) == ("a [secret:SHOP_KEY]", "denied")


@pytest.mark.parametrize("path", ["tools/shop.py", "tools/new.py", "TOOLS/new.py", ".mcp.json"])
def test_no_op_reaches_the_tools(tmp_path, path):
    shop = Shop(tmp_path, risk_profile="free", workspace={"path": "."})
    shop.settings(risk_profiles={"free": {"level": "full"}})
    result = shop.send(act(op("read", path), op("write", path, content="x")), reply())
    assert [r.status for r in result.op_results] == ["denied", "denied"]


def test_a_failed_look_up_is_mended_by_another_but_a_failed_effect_stands(tmp_path):
    code = "".join(
        f"@tool(read_only={name == 'look'})\ndef {name}(n: int): return 1 / n\n"
        for name in ("look", "pay")
    )
    shop = Shop(tmp_path, code, auto_approve=["pay"])
    assert shop.send(call("look", n=0), call("look", n=1), reply()).ok
    assert not shop.send(call("pay", n=0), call("pay", n=1), reply()).ok


def test_an_effect_that_is_cut_off_with_its_delegate_is_told_and_not_run_again(tmp_path):
    code = "@tool\nasync def slow():\n    ran('began')\n    await asyncio.sleep(60)"
    shop, told = Shop(tmp_path, code, auto_approve=["slow"]), []
    shop.agent("billing", tools=["slow"], auto_approve=["slow"])
    shop.settings(multi_agent={"chain_timeout_seconds": 0.5})
    shop.send(consult("billing"), call("slow"), call("slow"), reply(), on_event=told.append)
    assert shop.ran == [("began",)]
    assert "billing was interrupted. By then it perhaps called slow" in str(
        [*map(progress_line, told)]
    )
