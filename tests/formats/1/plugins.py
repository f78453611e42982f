"""Plugins as the manual of the first release taught them. They are never brought up to date."""

from genevals import Check, Context, Output, Target, Traits, Verdict


class Shouting(Check):
    """The share of words in capitals."""

    shortest: int = 3

    def check(self, text: str, context: Context) -> Verdict:
        words = [word for word in text.split() if len(word) >= self.shortest]
        loud = [word for word in words if word.isupper()]
        return Verdict.scored(len(loud) / max(len(words), 1), f"in capitals: {loud}")

    def traits(self) -> Traits:
        return Traits(scored="always")


class Reverse(Target):
    """Answers with the prompt backwards."""

    reverse: bool

    async def generate(self, request, resources) -> Output:
        return Output(request.prompt[::-1])
