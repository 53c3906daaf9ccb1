"""The answer in a model's output: what follows its reasoning, and the JSON objects in that."""

import re
from typing import NamedTuple

from router.phase.loose_json import read_object
from router.text import Json

_KINDS = "think|thought|reasoning|reflection|analysis|scratchpad"
_WORD = rf"(?:\w{{1,20}}:)?(?:{_KINDS})(?:s|ing)?"
_OBJECT = r"""\{\s*(?:"|'?(?:topic|intent|remember|ops|messages_to_agents|reply_text)'?\s*:)"""
_OPENS = (
    r"<(?:\w{1,20}:)?(?:think|thinking|reasoning)>|<\|channel\|?>(?:analysis|thought)"
    rf"|<\|(?:begin_of_|start_)?{_WORD}\|>|◁{_WORD}▷"
    # These also occur in ordinary text, so they count only at the start.
    rf"|\A\s*(?:<{_WORD}>|\[(?:think|thinking|thought)\]|thinking(?:\.\.\.|…))"
)
_CLOSES = (
    rf"<\|?(?:/|end_(?:of_)?){_WORD}\|?>|◁/{_WORD}▷|\[/{_WORD}\]|(?:\.\.\.|…)done thinking\.?"
    r"|<channel\|>|<\|channel\|>final(?:\s*<\|constrain\|>\w+)?\s*<\|message\|>|assistantfinal"
)
_LANDMARK = re.compile(f"(?P<object>{_OBJECT})|(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)
_CLOSE = re.compile(_CLOSES, re.IGNORECASE)
_CLOSE_OF_BLOCK = re.compile(rf"{_CLOSES}|<\|end\|>", re.IGNORECASE)
_KIND = re.compile(_KINDS, re.IGNORECASE)

# Fences, and the tags that models put around a final answer.
_WRAPPING = re.compile(
    r"(?:```|~~~)(?:json\w?)?|\A\s*\[\s*\]\s*\Z|</s>|\[(?:begin|end) final response\]"
    r"|<[|/]?(?:(?:begin|start|end)_(?:of_)?)?"
    r"(?:answer|response|solution|output|final|json|decision|return|end|im_end|eot_id|turn)\|?>",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:[\s,.:!*#]|\b(?:sure|ok|okay|certainly|of course|here|here['\u2019]s|below|it|is|you|go"
    r"|the|my|your|requested|corrected|valid|final|json|object|decision|answer|response|output"
    r"|as|in|format)\b){0,80}",
    re.IGNORECASE,
)


class Answer(NamedTuple):
    """All the `text` after any reasoning, and the JSON `objects`; none if one is broken.

    `around` is what stands before, between and after the objects.
    """

    objects: list[Json]
    text: str
    around: list[str]

    def stands_alone(self) -> bool:
        """Whether it is one object, with nothing around that could make it a draft or an example.

        Only wording that is known to be harmless passes, since any other may mark reasoning.
        """
        if any(other != self.objects[0] for other in self.objects):
            return False
        rest = "".join(self.around).strip()
        return not rest or bool(_LEAD_IN.fullmatch(_WRAPPING.sub(" ", rest)))


def find_answer(output: str) -> Answer:
    objects: list[Json] = []
    around: list[str] = []
    position = answer_starts = 0
    while mark := _LANDMARK.search(output, position):
        around.append(output[position : mark.start()])
        if mark["opens"]:
            if objects:  # What is thought after a decision may take it back.
                around.append(mark[0])
            position = answer_starts = _end_of_block(output, mark)
            continue
        if mark["object"]:
            if read := read_object(output, mark.start()):
                data, position = read
                objects.append(data)
                continue
            # Whatever follows may be its inside, unless it was a draft in the reasoning.
            if not (mark := _CLOSE.search(output, mark.end())):
                return Answer([], output[answer_starts:].strip(), [])
        # Some chat templates open the block, so only its end shows.
        objects, around = [], []
        position = answer_starts = mark.end()
    return Answer(objects, output[answer_starts:].strip(), [*around, output[position:]])


def _end_of_block(output: str, opening: re.Match[str]) -> int:
    """The end of a block of another kind inside it does not close it."""
    for closing in _CLOSE_OF_BLOCK.finditer(output, opening.end()):
        kind = _KIND.search(closing[0])
        if not kind or kind[0].lower() in opening[0].lower():
            return closing.end()
    return len(output)
