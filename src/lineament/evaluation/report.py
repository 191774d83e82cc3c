"""The result of an evaluation."""

from lineament.core.files import PathLike
from lineament.evaluation.figures import Figures
from lineament.evaluation.page import write_page


class Report(Figures):
    def save_html(self, path: PathLike) -> None:
        """Write one self-contained page, with crops of the worst cases. It needs the "report" extra."""
        write_page(self, path)
