"""The table of recipes and the options of a training. Importing it loads no trainer."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from tokenizers import normalizers

from mmkit.i18n import Message, msg
from mmkit.options import option
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS
from mmkit.tokenizer.formats.patterns import PATTERNS
from mmkit.training.memory import MEMORY_HELP, MIB, parse_size
from mmkit.training.patterns import DIGITS

NORMALIZERS: dict[str, Callable[[], normalizers.Normalizer | None]] = {
    "none": lambda: None,
    "nfc": normalizers.NFC,
    "nfkc": normalizers.NFKC,
    "nfd": normalizers.NFD,
    "nfkd": normalizers.NFKD,
    "lowercase": normalizers.Lowercase,
}
ROBERTA_TOKENS = ("<s>", "<pad>", "</s>", "<unk>", "<mask>")
BERT_TOKENS = (
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[BOS]", "[EOS]"),
    *(f"[unused{number}]" for number in range(200)),
)


@dataclass(frozen=True)
class Recipe:
    name: str  # also the name of its module in this package
    usual_size: int
    special_tokens: tuple[str, ...] = SPECIAL_TOKENS  # in the order of their ids
    normalizer: str = "none"  # a key of NORMALIZERS
    min_frequency: int = 0
    prefix_stable: bool = False  # whether a smaller vocabulary is the start of a larger one
    byte_level: bool = True  # whether it holds all 256 bytes
    has_pattern: bool = True  # whether a word pattern cuts the text that it learns from
    needed_roles: tuple[str, ...] = ()  # roles of special tokens that its files cannot do without
    needs_package: str | None = None
    extra_bytes: int = 0  # the memory that its own tools need, on top of the engine's

    @property
    def about(self) -> Message:
        return msg(f"recipes.about_{self.name}")

    def available(self) -> bool:
        return self.needs_package is None or find_spec(self.needs_package) is not None


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("minimind", 6400, prefix_stable=True),
        Recipe("korean", 32_000, prefix_stable=True, has_pattern=False),
        Recipe("compact", 6400, has_pattern=False),
        Recipe("morpheme", 32_000, prefix_stable=True, needs_package="kiwipiepy", extra_bytes=512 * MIB),
        Recipe("unigram", 32_000),
        Recipe(
            "roberta",
            50_265,
            ROBERTA_TOKENS,
            "nfkc",
            min_frequency=2,
            prefix_stable=True,
            needed_roles=("cls", "sep"),
        ),
        Recipe(
            "bert",
            32_000,
            BERT_TOKENS,
            min_frequency=5,
            byte_level=False,
            has_pattern=False,
            needed_roles=("unk", "cls", "sep"),
        ),
    )
}


@dataclass(frozen=True)
class TrainOptions:
    """What a user may choose for a training. None stands for the recipe's own setting."""

    recipe: str = option("minimind", f"{', '.join(RECIPES)}. Default: minimind.", metavar="R")
    memory_bytes: int | None = option(None, MEMORY_HELP, flag="--memory", metavar="SIZE", parse=parse_size)
    special_tokens: tuple[str, ...] | None = option(
        None,
        "Replaces the recipe's special tokens; repeat it, in id order.",
        flag="--special-token",
        metavar="TOKEN",
    )
    add_special_tokens: tuple[str, ...] = option(
        (), "Adds to the recipe's special tokens; repeatable.", flag="--add-special-token", metavar="TOKEN"
    )
    reserve: int = option(0, "Keep N spare ids for tokens added later.", metavar="N")
    # Anything that `load_tokenizer` takes. The command and the page give a name, which can be stored as JSON.
    like: Any = option(
        None,
        "Take over its added tokens at the same ids, its roles and its chat template.",
        metavar="TOK",
        parse=str,
    )
    pattern: str | None = option(
        None, f"What cuts words: {', '.join(PATTERNS)} or a regex. Default: gpt2.", metavar="NAME|REGEX"
    )
    digits: str | None = option(
        None, "The most digits in a token. Default: as the pattern cuts them.", metavar="|".join(DIGITS)
    )
    normalizer: str | None = option(None, f"{', '.join(NORMALIZERS)}. Default: the recipe's.", metavar="NAME")
    min_frequency: int | None = option(
        None, "Learn nothing rarer than this. Default: the recipe's.", metavar="N"
    )
