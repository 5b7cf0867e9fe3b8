"""Writes the sample's size study, which ships with the package: `python -m mmkit.size.shipped`."""

from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from mmkit.corpus.corpus import Corpus
from mmkit.size.study import LARGEST_SIZE, SHIPPED, compute_study, study_files
from mmkit.store.workspace import Workspace


def main() -> None:
    with ZipFile(SHIPPED, "w") as archive:
        for name, content in study_files(compute_study(Corpus(), LARGEST_SIZE, Workspace())).items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, 9)  # a ZipInfo has a fixed date


if __name__ == "__main__":
    main()
