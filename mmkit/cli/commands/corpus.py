"""`mm corpus`."""

from dataclasses import asdict

from mmkit.cli.options import AsJson
from mmkit.cli.output import note, print_json, print_table, progress_bar, say, show_findings
from mmkit.corpus import open_korean
from mmkit.corpus.corpus import Corpus
from mmkit.corpus.report import CorpusReport, describe
from mmkit.i18n import msg, percent


def command(corpus: Corpus, as_json: AsJson = False) -> None:
    """Report a corpus: format, encoding, records, script mix, duplicates, overlap and every repair."""
    with progress_bar() as progress:
        report = describe(corpus, progress=progress)
    if as_json:
        sentences = {"notes": list(map(str, report.notes)), "warnings": list(map(str, report.warnings))}
        print_json({"records": report.records, "chars": report.chars, **asdict(report), **sentences})
    else:
        _print(report)
    if report.holds_out:
        note(msg("corpus.held_out_share", percent=100 * corpus.holdout))
    show_findings((*report.notes, *report.warnings) if as_json else report.warnings)


def _print(report: CorpusReport) -> None:
    say(f"{report.name}: {report.records:,} records, {report.chars:,} characters")
    if report.name == "sample":
        say(msg("corpus_page.about_sample"))
    for collection in open_korean.COLLECTIONS if report.name == open_korean.NAME else ():
        say(f"  {collection.name}: {collection.credit}, {collection.licence}, {collection.url}")
    about = "about " if report.is_estimate else ""
    say()
    print_table(
        ["Part", "Records", "Characters", "UTF-8 bytes", "Longest record", "Duplicates"],
        (
            [
                name,
                *(f"{n:,}" for n in (p.records, p.chars, p.size_bytes, p.longest_chars)),
                f"{about}{p.duplicates:,}",
            ]
            for name, p in (("training", report.train), ("validation", report.val))
        ),
    )
    say()
    print_table(
        ["File", "Format", "Encoding", "Column", "Records"],
        ([f.name, f.format, f.encoding_and_line_ends, f.column, f"{f.records:,}"] for f in report.files),
        text_columns=4,
    )
    if report.file_count > len(report.files):
        say(f"and {report.file_count - len(report.files):,} more files")
    if len(report.sources) > 1:
        say()
        rows = ([source, f"{train:,}", f"{val:,}"] for source, (train, val) in report.sources.items())
        print_table(["Source", "Training", "Validation"], rows)
    if report.shares:
        say()
        print_table(
            ["Source", "Share in the files", "Share in training"],
            ([name, percent(report.share_in_files(name)), percent(s)] for name, s in report.shares.items()),
        )
    scripts = (
        f"{msg(f'corpus_page.script_{s}')} {percent(n / report.chars)}"
        for s, n in report.chars_by_script.items()
    )
    say(f"\nScripts: {', '.join(scripts)}")
    say(
        f"Overlap: {about}{percent(report.overlap_share)} of the different validation records repeat training text"
    )
    say("Repairs:" if report.notes else "Repairs: none")
    for message in report.notes:
        say(f"  {message}")
