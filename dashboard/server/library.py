"""The dashboard's recordings, with all that its viewers share of them."""

from pathlib import Path

from .catalogue import Catalogue
from .recordings_folder import RecordingsFolder
from .report_jobs import ReportJobs
from .studies import Studies


class Library:
    def __init__(self, root: Path) -> None:
        self.folder = RecordingsFolder(root)
        self.catalogue = Catalogue(self.folder)
        self.reports = ReportJobs(self.folder, self.catalogue)
        self.studies = Studies(self.folder)
