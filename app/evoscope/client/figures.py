"""Plotly's figure, which here offers no upload, and is saved without a script from another host."""

from pathlib import Path
from typing import Any

from plotly import graph_objects, io

from evoscope.client.connection import EvoscopeError

FORMATS = ("pdf", "svg", "png", "jpg", "jpeg", "webp")


def _private(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"config": {"showSendToCloud": False} | (options.get("config") or {})}


class Figure(graph_objects.Figure):  # type: ignore[misc]
    def show(self, *arguments: Any, **options: Any) -> None:
        super().show(*arguments, **_private(options))

    def to_html(self, **options: Any) -> str:
        return str(super().to_html(**_private(options)))

    def write_html(self, file: Any, **options: Any) -> None:
        super().write_html(file, **_private(options))

    def _repr_mimebundle_(self, *arguments: Any, **options: Any) -> Any:
        return super()._repr_mimebundle_(*arguments, **_private(options))

    def _ipython_display_(self) -> None:
        if io.renderers.render_on_display and io.renderers.default:
            self.show()
        else:
            super()._ipython_display_()

    def to_image(
        self, format: str = "png", width: int | None = None, height: int | None = None, scale: float = 1
    ) -> bytes:
        import kaleido
        from kaleido.errors import ChromeNotFoundError

        if format not in FORMATS:
            raise EvoscopeError(f"A figure cannot be saved as {format!r}. Choose from {', '.join(FORMATS)}.")
        size = {"width": width or self.layout.width or 800, "height": height or self.layout.height or 480}
        try:
            # Plotly's own call has the browser fetch MathJax.
            options = {"format": format, "scale": scale} | size
            return bytes(kaleido.calc_fig_sync(self.to_dict(), options, kopts={"mathjax": False}))
        except ChromeNotFoundError:
            raise EvoscopeError(
                "Saving a figure as an image takes Chrome or Chromium. Install one, or give its path in"
                " BROWSER_PATH. Without, write_html() works, and that page saves images."
            ) from None

    def write_image(self, file: Any, format: str | None = None, **size: Any) -> None:
        """Save it in the format of the file's ending, such as .pdf or .svg."""
        if hasattr(file, "write"):
            file.write(self.to_image(format or "png", **size))
        else:
            Path(file).write_bytes(self.to_image(format or Path(file).suffix[1:].lower(), **size))
