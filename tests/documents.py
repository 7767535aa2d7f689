"""Documents to ingest, and wikis to lint."""

import hashlib
import io
import random

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

SCHEMA = "# Schema\n\n## Tag Taxonomy\n- Things: model, hardware\n- `open-source`: free to change\n\n## Other\n- no\n"


def pdf(text):
    def dictionary(**fields):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in fields.items()}
        )

    writer, content, file = PdfWriter(), DecodedStreamObject(), io.BytesIO()
    content.set_data(f"BT /F 12 Tf 20 100 Td ({text}) Tj ET".encode())
    sheet = writer.add_blank_page(200, 200)
    font = dictionary(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    sheet[NameObject("/Resources")] = dictionary(Font=dictionary(F=font))
    sheet.replace_contents(content)
    writer.write(file)
    return file.getvalue()


def page(title, body, updated="2026-06-01", tags="[model]", sources="[]"):
    fields = f"title: {title}\ncreated: 2026-01-01\nupdated: {updated}\ntype: concept\ntags: {tags}\nsources: {sources}"
    return f"---\n{fields}\n---\n\n{body}\n"


def source(body, ingested="2026-06-01"):
    return f"---\nsource_url: x\ningested: {ingested}\nsha256: {hashlib.sha256(body.encode()).hexdigest()}\n---\n{body}"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def large_wiki(folder, pages):
    """Clean. Pages of about 3 KB with eight links, a fifth with code; and a source of 8 KB for every five."""
    chance = random.Random(pages)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(3000)]

    def prose(count):
        return " ".join(chance.choices(words, k=count))

    files = {"SCHEMA.md": SCHEMA, "index.md": "".join(f"- [[page-{n}]]: {prose(8)}\n" for n in range(pages))}
    for n in range(pages):
        targets = [(n + 1) % pages, *(chance.randrange(pages) for _ in range(7))]
        body = "\n\n".join(f"## {prose(2)}\n{prose(30)} [[page-{target}]] {prose(25)}" for target in targets)
        body += "\n\n```sh\n[[ -f x ]] && echo\n```" * (n % 5 == 0)
        updated = "2026-06-01" if n else "2026-01-01"  # So that every source is searched for titles.
        sources = f"[raw/articles/source-{n // 5}.md]" if n else "[]"
        files[f"concepts/page-{n}.md"] = page(f"{prose(2)} {n}", body, updated, sources=sources)
        files[f"raw/articles/source-{n // 5}.md"] = source(prose(1200))
    return write(folder, files)
