"""The HTML report."""

from simrec.study.folder import Study


def write_report(study: Study) -> None:
    raise NotImplementedError
