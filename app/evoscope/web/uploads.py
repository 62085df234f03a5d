"""A table sent as a multipart form, with any corrections to its reading."""

from typing import Annotated

from fastapi import File, UploadFile

from evoscope.tables import MAX_BYTES, ReadOptions

MAX_UPLOAD_BYTES = MAX_BYTES + 10_000


class TableForm(ReadOptions):
    file: UploadFile

    def unpacked(self) -> tuple[bytes, str, ReadOptions]:
        """Return the arguments of `read_table`."""
        filename = "".join(filter(str.isprintable, self.file.filename or ""))[-200:] or "table"
        return self.file.file.read(), filename, ReadOptions(**self.model_dump(exclude={"file"}))


TableUpload = Annotated[TableForm, File()]
