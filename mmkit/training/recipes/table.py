"""The table of recipes and the options that they share. Importing it loads no trainer."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

from tokenizers import normalizers

from mmkit.i18n import Message, msg
from mmkit.tokenizer.bytelevel import SPECIAL_TOKENS
from mmkit.training.memory import MIB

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
class Options:
    """What a user may change in a recipe."""

    special_tokens: tuple[str, ...] = SPECIAL_TOKENS  # in the order of their ids
    normalizer: str = "none"  # a key of NORMALIZERS
    min_frequency: int = 0
    pattern: str | None = None  # a key of PATTERNS or a regular expression; None is GPT-2's
    digits: str | None = None  # a key of DIGITS; None leaves digits to the pattern


@dataclass(frozen=True)
class Recipe:
    name: str  # also the name of its module in this package
    usual_size: int
    defaults: Options = Options()
    prefix_stable: bool = False  # whether a smaller vocabulary is the start of a larger one
    byte_level: bool = True  # whether it holds all 256 bytes
    has_pattern: bool = True  # whether a word pattern cuts the text that it learns from
    needed_roles: tuple[str, ...] = ()  # its files would not work without these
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
        Recipe("compact", 6400, has_pattern=False),
        Recipe("morpheme", 32_000, prefix_stable=True, needs_package="kiwipiepy", extra_bytes=512 * MIB),
        Recipe("unigram", 32_000),
        Recipe(
            "roberta",
            50_265,
            Options(ROBERTA_TOKENS, "nfkc", min_frequency=2),
            prefix_stable=True,
            needed_roles=("cls", "sep"),
        ),
        Recipe(
            "bert",
            32_000,
            Options(BERT_TOKENS, min_frequency=5),
            byte_level=False,
            has_pattern=False,
            needed_roles=("unk", "cls", "sep"),
        ),
    )
}
