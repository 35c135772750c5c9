"""Stand-ins for an SDK's calls and errors, for tests of the Python package."""


class ApiError(Exception):
    def __init__(self, status, message="", headers=None, method="POST"):
        super().__init__(status, message)
        self.status, self.body, self.headers = status, message, headers
        self.method = method


class Script:
    """A callback that gives these answers in turn, raising the exceptions, and repeats the last."""

    def __init__(self, *answers):
        self.answers, self.calls = list(answers), []

    def __call__(self, *args):
        self.calls.append(args)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, BaseException):
            raise answer
        return answer
