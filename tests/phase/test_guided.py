"""A small model's decisions, made in steps. Each scripted object answers one step."""

import json
from typing import TypedDict

import pytest

from router.errors import DecisionError
from router.models.base import Completion
from router.testing import act, op, raw, reply
from tests.support import printed, send_anew, write_entry, write_phase

PORTO, PARROT = "The user lives in Porto.", "The user has a parrot."
IS_ANSWER, IS_DEED = {"it_is": "answer"}, {"it_is": "action taken"}
GENERAL, PERSONAL = ({"needs": "a thing", "it_is": it_is} for it_is in ("general", "personal"))
NO_AMOUNT = {"order_id": "7", "amount": None}
SHOP = """
from router import tool

@tool(read_only=True)
def order(order_id: str) -> dict:
    "Look up an order."
    return {"paid": 12}

@tool
def refund(order_id: str, amount: float) -> str:
    "Pay an amount back."
    return "Paid back"
"""


@pytest.fixture(autouse=True)
def small(reyn):
    reyn.settings(model="tiny", models={"tiny": {"model": "openai/m", "small": True}})


@pytest.fixture
def shop(reyn):
    reyn.write("tools/shop.py", SHOP)
    reyn.agent("default", tools=["*"])
    reyn.allow_tools("order", "refund")


def kind(name, meaning="says something"):
    return {"meaning": meaning, "kind": name}


def facts(**by_name):
    return {"facts": [{"about": name, "fact": fact} for name, fact in by_name.items()]}


def change(line, becomes):
    return {"changes": [{"line": line, "becomes": becomes}]}


def erase(note, verdict="same"):
    return {"erase": ["a thing"], "new_value": None}, {
        "closest": note,
        "it_is": f"{verdict} subject",
    }


def steps(*answers):
    return [raw(json.dumps(answer)) for answer in answers]


def say(reyn, *answers, message="a message", **options):
    reyn.script(*steps(*answers))
    return reyn.send(message, **options)


def saved(reyn):
    return sorted(reyn.memory().values())


def known(reyn):
    reyn.remember("Home", PORTO)
    reyn.remember("Pet", PARROT)


def test_several_facts_are_saved_and_the_runtime_says_so(reyn):
    result = say(reyn, kind("personal fact"), facts(Home=PORTO, Pet=PARROT))
    assert (result.text, saved(reyn)) == (f"Noted: {PORTO} {PARROT}", [PARROT, PORTO])


@pytest.mark.parametrize(("verdict", "kept"), [("outdated", []), ("still true", [PORTO])])
def test_a_fact_replaces_only_the_one_that_it_outdates_whatever_its_name(reyn, verdict, kept):
    known(reyn)
    braga = "The user lives in Braga."
    verdicts = {"closest": PARROT, "it_is": "still true"}, {"closest": PORTO, "it_is": verdict}
    say(reyn, kind("personal fact"), facts(Pet=braga), *verdicts)
    assert saved(reyn) == [PARROT, braga, *kept]


def test_small_talk_is_searched_for_facts_before_it_is_answered(reyn):
    assert (
        say(reyn, kind("small talk"), facts(), GENERAL, {"reply": "Hi!"}, IS_ANSWER).text == "Hi!"
    )
    assert say(reyn, kind("small talk"), facts(Pet=PARROT)).text == f"Noted: {PARROT}"


def test_two_facts_of_one_name_are_both_kept(reyn):
    both = {"facts": [{"about": "Me", "fact": fact} for fact in (PORTO, PARROT)]}
    say(reyn, kind("personal fact"), both)
    assert saved(reyn) == [PARROT, PORTO]


def test_a_corrected_entry_keeps_its_details_below_the_new_fact(reyn):
    write_entry(reyn, "user_home", "Home", "Lives in Porto", "On the fifth floor, in Porto.")
    old, new = "Lives in Porto On the fifth floor, in Porto.", "The user lives in Braga."
    say(reyn, kind("personal fact"), facts(Town=new), {"closest": old, "it_is": "outdated"})
    listed = say(reyn, kind("all notes"), GENERAL).text
    assert f"- {new} Earlier notes, which the above overrides: On the fifth floor" in listed


def test_a_fact_is_forgotten_though_the_message_was_taken_for_one_about_a_file(reyn):
    known(reyn)
    say(reyn, kind("file"), {"action": "forget", "path": "*"}, *erase(PARROT))
    assert saved(reyn) == [PORTO]


def test_a_failed_save_is_not_told_as_done(reyn):
    write_phase(reyn, "classify", allowed_ops=["write"])
    result = say(reyn, kind("personal fact"), facts(Home=PORTO))
    assert (result.reply, result.ok, saved(reyn)) == ("That did not work.", False, [])


@pytest.mark.parametrize(
    ("verdict", "told", "left"),
    [("same", "Forgotten: Pet.", [PORTO]), ("other", "I found no such note", [PARROT, PORTO])],
)
def test_only_the_note_that_was_picked_is_forgotten(reyn, verdict, told, left):
    known(reyn)
    result = say(reyn, kind("forget"), *erase(PARROT, verdict))
    assert (result.text.startswith(told), saved(reyn)) == (True, left)


@pytest.mark.parametrize(
    ("answer", "told"),
    [("Made up", f"My notes say: {PARROT}"), (None, "I don't know. It is not in my notes.")],
)
def test_a_question_about_the_user_gets_a_quotation_or_an_admission(reyn, answer, told):
    known(reyn)
    assert (
        say(reyn, kind("personal question"), {"closest": [PARROT], "answer": answer}).text == told
    )


def test_only_the_notes_that_hold_the_answer_are_quoted(reyn):
    known(reyn)
    found = {"closest": [PARROT, PORTO], "answer": "in Porto"}
    assert say(reyn, kind("personal question"), found).text == f"My notes say: {PORTO}"


def test_the_restatement_finds_a_note_in_another_language_among_many(reyn):
    for number in range(30):
        reyn.remember(f"F{number}", f"Filler {number}")
    reyn.remember("Favourite pet", PARROT)
    asked = kind("personal question", "asks about their parrot")
    result = say(reyn, asked, {"closest": [PARROT], "answer": "yes"}, message="¿tengo loro?")
    assert PARROT in result.text
    assert reyn.requests[-1].messages[-1].content.count("Filler") < 8


def test_what_was_said_but_not_saved_can_be_recalled(reyn):
    said = "my booking is QX4471"
    say(reyn, kind("general question"), GENERAL, {"reply": "Fine."}, IS_ANSWER, message=said)
    found = {"closest": [said], "answer": "QX4471"}
    assert "QX4471" in say(reyn, kind("personal question"), found, message="which booking?").text


def test_no_secret_in_a_note_reaches_a_schema(reyn):
    reyn.write(".env", "SHOP_API_KEY=sk-4f9a8b7c6d5e4f3a2b1c\n")
    write_entry(reyn, "user_key", "Key", "The key is sk-4f9a8b7c6d5e4f3a2b1c")
    say(reyn, kind("forget"), *erase("The key is [secret:SHOP_API_KEY]", "other"))
    assert "The key is [secret" in str(reyn.requests[-1].schema)


def test_a_reply_that_claims_a_save_leads_to_the_save(reyn):
    claim = {"reply": "I have noted that."}, {"it_is": "promise to remember"}
    result = say(reyn, kind("general question"), GENERAL, *claim, facts(Home=PORTO))
    assert (result.text, saved(reyn)) == (f"Noted: {PORTO}", [PORTO])


@pytest.mark.parametrize(
    "after",
    [
        [IS_DEED],
        [{"it_is": "promise to remember"}, facts()],
        [{"it_is": "promise to forget"}],
        [{"it_is": "file saved"}, {"action": "none", "path": "*"}],
        [{"it_is": "file saved"}, {"action": "delete file", "path": "a.txt"}],
    ],
)
def test_a_claim_that_nothing_bears_out_is_neither_streamed_nor_kept(reyn, after):
    pieces = []
    claim = {"reply": "It is all taken care of."}
    result = say(reyn, kind("general question"), GENERAL, claim, *after, on_text=pieces.append)
    assert result.reply.startswith("I ")
    assert "taken care" not in result.text + "".join(pieces) + str(reyn.history())


def test_no_stock_reply_is_in_the_history_of_an_answer_or_of_a_delegates(reyn):
    reyn.agent("billing", role="Invoices")
    nobody, question = {"helper": "none"}, kind("general question")
    say(reyn, kind("outside task"), nobody, GENERAL, message="book a cab")
    say(reyn, question, nobody, GENERAL, {"reply": "Blue."}, IS_ANSWER)
    assert "cab" not in reyn.requests[-2].prompt
    theirs = steps({"reply": "Red."}, IS_ANSWER)
    reyn.script(*steps(question, {"helper": "billing"}), billing=theirs)
    reyn.send("and my bill?")
    own_side = [m.content for m in reyn.requests[-2].messages if m.role == "assistant"]
    assert own_side == ['{"reply":"Blue."}']


@pytest.mark.parametrize(
    ("source", "told"), [("known", "You have a cat."), ("made up", "I don't know.")]
)
def test_a_reply_about_the_user_needs_a_source(reyn, source, told):
    checks = {"it_is": "personal detail"}, {"it_is": source}
    result = say(reyn, kind("general question"), GENERAL, {"reply": "You have a cat."}, *checks)
    assert result.text.startswith(told)


@pytest.mark.parametrize("sorted_as", ["general question", "outside task", "all notes"])
def test_a_second_look_finds_a_question_about_the_user(reyn, sorted_as):
    known(reyn)
    found = {"closest": [PORTO], "answer": "Porto"}
    assert say(reyn, kind(sorted_as), PERSONAL, found).text == f"My notes say: {PORTO}"


def test_a_follow_up_that_is_not_about_the_user_is_answered(reyn):
    say(reyn, kind("general question"), GENERAL, {"reply": "Vermeer."}, IS_ANSWER)
    answered = GENERAL, {"reply": "Delft."}, IS_ANSWER
    assert say(reyn, kind("personal question"), *answered, message="from?").text == "Delft."


def test_a_correction_that_is_taken_for_forgetting_loses_nothing(reyn):
    known(reyn)
    braga, corrects = "The user lives in Braga.", {"erase": ["home"], "new_value": "Braga"}
    say(reyn, kind("forget"), corrects, facts(Home=braga), {"closest": PORTO, "it_is": "outdated"})
    assert saved(reyn) == [PARROT, braga]


@pytest.mark.parametrize(("action", "told"), [("show", "drill"), ("delete file", "I don't know")])
def test_a_file_that_a_message_names_may_be_read_but_not_removed_on_a_guess(reyn, action, told):
    reyn.file("lent.txt", "drill")
    chosen = {"action": action, "path": "lent.txt"}
    result = say(reyn, kind("personal question"), chosen, message="what have I lent?")
    assert (told in result.text, list(reyn.files())) == (True, ["lent.txt"])


def test_a_reply_is_given_as_typed_output(reyn):
    answered = GENERAL, {"reply": "Three."}, IS_ANSWER, {"count": 3}
    result = say(reyn, kind("general question"), *answered, output=TypedDict("T", {"count": int}))
    assert result.output == {"count": 3}


def test_a_person_is_told_of_a_deed_or_a_passage_without_its_inner_workings(reyn, shop):
    filled = {"order_id": "7", "amount": 1}
    asked = {"helper": "refund"}, filled, {"action": "refund"}, filled
    result = say(reyn, kind("outside task"), *asked, approve=True, user="ana")
    assert result.text == "That is done. Paid back"


def test_a_long_reply_streams_and_a_claim_in_it_is_denied(live, server):
    live.settings(model="tiny", models={"tiny": {"model": "m", "small": True}})
    long, pieces = " ".join(f"{'abcdefg'[n % 7] * (n % 11 + 1)}" for n in range(77)), []
    server.answer(kind("general question"), GENERAL, {"reply": long}, IS_DEED)
    result = live.send("hi", on_text=pieces.append)
    assert result.text == f"{long}\n\nI have not saved, changed or done anything."
    assert len(pieces) > 3 and "".join(pieces) == result.text


def test_a_reply_that_loops_is_ended_and_says_so(live, server):
    live.settings(model="tiny", models={"tiny": {"model": "m", "small": True}})
    server.answer(kind("general question"), GENERAL, {"reply": "Try the Ritz. " * 500}, IS_ANSWER)
    text = live.send("a hotel?").text
    assert len(text) < 400 and text.endswith("(This answer was cut short.)")


@pytest.mark.parametrize(
    ("action", "path", "more", "after"),
    [
        ("create", "b.txt", [{"text": "tea"}], {"a.txt": "oat milk\nmilk", "b.txt": "tea\n"}),
        ("create", "A.TXT", [{"text": "tea"}], {"a.txt": "oat milk\nmilk\ntea\n"}),
        ("add", "a.txt", [{"text": "tea"}], {"a.txt": "oat milk\nmilk\ntea\n"}),
        ("overwrite", "a.txt", [{"text": "tea"}], {"a.txt": "tea\n"}),
        ("delete file", "a.txt", [], {}),
        ("rename", "a.txt", [{"to": "b.txt"}], {"b.txt": "oat milk\nmilk"}),
        ("change", "a.txt", [change("milk", "tea")], {"a.txt": "oat milk\ntea"}),
        ("remove lines", "a.txt", [change("oat milk", "")], {"a.txt": "milk"}),
    ],
)
def test_each_change_to_a_file(reyn, action, path, more, after):
    reyn.file("a.txt", "oat milk\nmilk")
    result = say(reyn, kind("file"), {"action": action, "path": path}, *more)
    assert (result.ok, reyn.files()) == (True, after)


@pytest.mark.parametrize(
    ("action", "path", "shown"),
    [
        ("show", "a.txt", "oat milk"),
        ("list", "a.txt", "oat milk"),
        ("list", "*", "- a.txt\n- old"),
        ("list", "old", "- old/b.txt"),
    ],
)
def test_the_runtime_shows_a_file_or_the_list_of_them(reyn, action, path, shown):
    reyn.file("a.txt", "oat milk")
    reyn.file("old/b.txt", "tea")
    assert say(reyn, kind("file"), {"action": action, "path": path}).text.endswith(shown)


def test_neither_a_new_file_nor_a_new_name_replaces_one_in_a_folder(reyn):
    reyn.file("a.txt", "a\n")
    reyn.file("old/b.txt", "b\n")
    say(reyn, kind("file"), {"action": "rename", "path": "a.txt"}, {"to": "old/b.txt"})
    say(reyn, kind("file"), {"action": "create", "path": "old/b.txt"}, {"text": "c"})
    assert reyn.files() == {"a.txt": "a\n", "old/b.txt": "b\nc\n"}


@pytest.mark.parametrize("path", ["missing.txt", "../../../../reyn.yaml", "a\0b"])
def test_a_failed_delete_is_not_told_as_done(reyn, path):
    result = say(reyn, kind("file"), {"action": "delete file", "path": path})
    assert (result.reply, result.ok) == ("That did not work.", False)


def test_an_agent_that_may_only_read_says_so(reyn):
    known(reyn)
    write_phase(reyn, "classify", allowed_ops=["read"])
    assert "cannot" in say(reyn, kind("personal fact"), facts(Job="A nurse")).text
    assert "cannot" in say(reyn, kind("forget")).text
    assert "cannot" in say(reyn, kind("file"), {"action": "create", "path": "a.txt"}).text
    assert (saved(reyn), reyn.files()) == ([PARROT, PORTO], {})


@pytest.mark.parametrize(("name", "label"), [("billing", "billing"), ("none", "none (agent)")])
def test_a_hand_over_and_the_delegate_does_not_sort_again(reyn, name, label):
    reyn.agent(name, role="Invoices")
    theirs = steps({"reply": "Hello."}, IS_ANSWER)
    reyn.script(*steps(kind("outside task"), {"helper": label}), **{name: theirs})
    assert reyn.send("refund me").text == f"[{name}] Hello."


@pytest.mark.parametrize(("last", "answerer"), [("billing", "billing"), ("default", "default")])
def test_a_keeper_tries_its_tools_before_it_thinks_of_handing_back(reyn, shop, last, answerer):
    reyn.agent("default")
    reyn.agent("billing", role="Invoices", tools=["order"], keeps_conversation=True)
    asked, nobody = kind("general question"), {"helper": "none"}
    first = steps(nobody, {"reply": "Hello."}, IS_ANSWER)
    reyn.script(*steps(asked, {"helper": "billing"}), billing=first)
    reyn.send("my bill")
    reyn.script(billing=steps(asked, nobody, {"helper": last}))
    answered = steps(*[asked] * (answerer == "default"), GENERAL, {"reply": "Yes."}, IS_ANSWER)
    reyn.script(**{answerer: answered})
    assert reyn.send("and then?").answers[0].agent == answerer
    menus = [request.schema["properties"]["helper"]["enum"] for request in reyn.requests[6:8]]
    assert menus == [["order", "none"], ["billing", "default", "none"]]


def test_a_tuned_agent_saves_a_fact_that_it_also_hands_over(reyn):
    reyn.agent("travel", role="Trips")
    reyn.agent("billing", role="Invoices")
    trips = [f"trip {number} to Porto" for number in range(4)]
    examples = {"examples": {"travel": trips, "billing": ["my invoice from Porto"]}}
    reyn.write(".reyn/agents/default/routing/examples.json", json.dumps(examples))
    own = steps(kind("personal fact"), facts(Home=PORTO), {"helper": "travel"})
    reyn.script(*own, travel=["Nice."])
    assert (reyn.send("I live in Porto").route, saved(reyn)) == (["default", "travel"], [PORTO])
    assert reyn.requests[2].schema["properties"]["helper"]["enum"] == ["travel", "none"]


def test_documents_are_offered_only_if_one_matches_and_then_answer(reyn):
    reyn.write("docs/leave.md", "# Leave\n\nAsk early. Staff get 27 days of holiday.\n")
    reyn.settings(docs=["docs"])
    assert (
        say(reyn, kind("general question"), GENERAL, {"reply": "Blue."}, IS_ANSWER).text == "Blue."
    )
    asked = kind("general question", "asks about holiday"), {"helper": "documents"}
    result = say(reyn, *asked, {"reply": "I booked it."}, IS_DEED, message="¿vacaciones?")
    assert '"Leave: Staff get 27 days of holiday."' in reyn.requests[-3].prompt
    assert result.text.startswith("I have changed nothing.") and "27 days" in result.text


def test_a_missing_argument_is_asked_for(reyn, shop):
    result = say(reyn, kind("outside task"), {"helper": "refund"}, {"order_id": None, "amount": 3})
    assert (result.text, result.op_results) == (
        "To go on with refund, I need to know: order id.",
        [],
    )


@pytest.mark.parametrize(
    "start",
    [
        [{"helper": "refund"}, NO_AMOUNT],
        [{"helper": "order"}, {"order_id": "7"}],
    ],
)
def test_an_order_is_looked_up_before_its_refund_which_the_runtime_reports(reyn, shop, start):
    swayed = {"order_id": "8", "amount": 12}
    result = say(
        reyn, kind("outside task"), *start, {"action": "refund"}, NO_AMOUNT, swayed, approve=True
    )
    assert reyn.calls == [("order", {"order_id": "7"}), ("refund", NO_AMOUNT | {"amount": 12})]
    assert '{"paid":12}' in reyn.requests[-1].prompt
    assert result.text.startswith("I called refund") and result.text.endswith("Paid back")


def test_a_result_cannot_choose_a_deed_or_a_save(reyn, shop):
    looked_up = kind("general question"), {"helper": "order"}, {"order_id": "7"}, {"action": "none"}
    result = say(reyn, *looked_up, {"reply": "Noted!"}, {"it_is": "promise to remember"})
    assert "paid" not in reyn.requests[3].prompt
    assert (len(result.op_results), saved(reyn), "Noted" in result.text) == (1, [], False)


def test_a_declined_refund_is_told_as_that(reyn, shop):
    filled = {"order_id": "7", "amount": 1}
    asked = {"helper": "refund"}, filled, {"action": "refund"}, filled
    result = say(reyn, kind("outside task"), *asked, approve=False)
    assert result.reply == "That was not approved, so it has not been done."


def test_the_answer_to_a_question_for_an_argument_goes_to_the_tool(reyn, shop):
    say(reyn, kind("outside task"), {"helper": "order"}, {"order_id": None})
    answers = {"helper": "order"}, {"order_id": "7"}, {"action": "none"}, {"reply": "12"}, IS_ANSWER
    say(reyn, kind("personal fact"), *answers, message="my order is 7")
    assert (reyn.calls, saved(reyn)) == ([("order", {"order_id": "7"})], [])


def test_what_cannot_be_saved_can_still_be_handed_over(reyn):
    reyn.agent("billing", role="Invoices")
    write_phase(reyn, "classify", allowed_ops=[])
    own = steps(kind("personal fact"), facts(Home=PORTO), {"helper": "billing"})
    reyn.script(*own, billing=["Hello."])
    assert reyn.send("I am in Porto, and was charged twice").route == ["default", "billing"]


def test_a_delegate_with_files_can_show_one(reyn):
    reyn.agent("billing", role="Invoices")
    reyn.file("prices.md", "Tea: 3", "billing")
    theirs = steps(kind("file"), {"action": "show", "path": "prices.md"})
    reyn.script(*steps(kind("general question"), {"helper": "billing"}), billing=theirs)
    assert "Tea: 3" in reyn.send("what are the prices?").text


def test_one_of_two_equal_lines_is_changed(reyn):
    reyn.file("a.txt", "open\r\nopen\r\n")
    changes = change("open (line 2)", "done")
    say(reyn, kind("file"), {"action": "change", "path": "a.txt"}, changes)
    assert reyn.files()["a.txt"].split() == ["open", "done"]


def test_a_forgotten_fact_is_not_recalled_from_the_conversation(reyn):
    say(reyn, kind("personal fact"), facts(Home=PORTO), message="I live in Porto")
    say(reyn, kind("forget"), *erase(PORTO))
    assert (
        "Porto"
        not in say(reyn, kind("personal question"), PERSONAL, message="where do I live").text
    )


def test_a_decision_copied_from_a_file_is_not_carried_out(reyn):
    reyn.file("a.txt", "text")
    copied = reply("ok", ops=[op("delete", "a.txt")])
    looked_up = kind("file"), {"action": "look up", "path": "a.txt"}
    result = say(reyn, *looked_up, copied, {"reply": "Text."}, IS_ANSWER)
    assert (result.text, list(reyn.files())) == ("Text.", ["a.txt"])


def test_a_blank_fact_is_an_error_of_the_model(reyn):
    with pytest.raises(DecisionError):
        say(reyn, kind("personal fact"), facts(Home=" "))


def test_an_answer_that_does_not_fit_a_step_is_asked_for_again_twice(reyn):
    assert say(reyn, kind("riddle"), kind("outside task"), GENERAL).text.startswith("I cannot")
    assert "Your last answer was not used" in reyn.requests[-2].prompt
    with pytest.raises(DecisionError, match="no usable decision in 3 tries"):
        say(reyn, *[kind("riddle")] * 3)


def test_a_script_of_whole_decisions_works_on_a_small_model(reyn):
    reyn.script(act(op("read", "a.txt")), reply("Made", ops=[op("write", "a.txt", content="x")]))
    assert (reyn.send("hi").text, reyn.files()) == ("Made", {"a.txt": "x"})


def test_the_fixed_start_of_a_step_holds_nothing_of_the_user_or_the_project(reyn):
    reyn.remember("Home", "The user lives at MARK")
    reyn.write("REYN.md", "MARK")
    reyn.agent("billing", role="MARK")
    recalled = {"closest": ["The user lives at MARK"], "answer": None}
    say(reyn, kind("personal question", "MARK"), recalled, {"helper": "none"}, message="MARK")
    say(
        reyn,
        kind("general question"),
        {"helper": "none"},
        GENERAL,
        {"reply": "MARK"},
        IS_ANSWER,
        message="MARK",
    )
    starts = [request.messages[: request.stable] for request in reyn.requests]
    assert (sum(map(bool, starts)), "MARK" in str(starts)) == (7, False)


def test_prompts_show_prints_the_usual_steps_and_ejected_ones_can_be_edited(reyn):
    reyn.agent("billing", role="Invoices")
    shown = printed(reyn, "prompts", "show")
    assert "=== request 3 of 3" in shown and "billing: Invoices" in shown
    printed(reyn, "prompts", "eject")
    told = reyn.root / "prompts/small/told.j2"
    told.write_text(told.read_text().replace("Noted:", "Anotado:"))

    class Model:
        answers = iter([kind("personal fact"), facts(Home=PORTO)])

        async def complete(self, request, on_text=None):
            return Completion(json.dumps(next(self.answers)))

    assert send_anew(reyn.root, "hola", Model()).text == f"Anotado: {PORTO}"
