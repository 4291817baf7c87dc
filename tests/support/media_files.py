"""Pictures and PDFs, made on the spot."""

import io
import random
from pathlib import Path

from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def picture(name=None, size=(300, 200), form="PNG", **options):
    """Noise, which does not compress."""
    image = Image.frombytes("RGB", size, random.Random(str(name)).randbytes(size[0] * size[1] * 3))
    image.save(file := io.BytesIO(), form, **options)
    if name:
        Path(name).write_bytes(file.getvalue())
    return file.getvalue()


def pdf(name, *pages, password=None):
    """A page with no text is what a scan looks like to a reader."""
    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(600, 800)
        font = _named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = _named(Font=_named(F1=font))
        (stream := DecodedStreamObject()).set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(name)
    return Path(name).read_bytes()


def _named(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})
