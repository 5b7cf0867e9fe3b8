"""Who wrote a built-in corpus. The credit travels with every copy of its text and figures."""

from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.i18n import Message, msg


def corpus_credits(corpus: Corpus) -> list[Message]:
    if not corpus.is_built_in:
        return []
    if corpus.name != open_korean.NAME:
        return [msg("lab.credit_sample")]
    return [
        msg("lab.credit_collection", name=one.name, credit=one.credit, licence=one.licence, url=one.url)
        for one in open_korean.COLLECTIONS
    ]
