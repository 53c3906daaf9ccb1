"""Why a model's output cannot be used."""


class Rejection(Exception):
    """Unusable output. `problem` picks the wording in the re-ask template.

    `usage` describes the tools that it may have meant to call.
    """

    def __init__(
        self, problem: str, detail: str = "", output: str = "", usage: tuple[str, ...] = ()
    ) -> None:
        super().__init__(f"{problem.replace('_', ' ')}{detail and ': '}{detail}")
        self.problem = problem
        self.detail = detail
        self.output = output
        self.usage = usage
