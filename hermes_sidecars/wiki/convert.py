"""Turn a document on standard input into a title and Markdown. It is a process of its own, with limits.

python -m hermes_sidecars.wiki.convert MEDIA_TYPE [CHARSET]
"""

import io
import json
import resource
import sys

lazy from bs4 import BeautifulSoup
lazy from markdownify import MarkdownConverter
lazy from pypdf import PdfReader

MEMORY, SECONDS = 1 << 30, 60


def convert(data: bytes, media_type: str, charset: str | None = None) -> tuple[str, str]:
    if media_type == "application/pdf":
        pdf = PdfReader(io.BytesIO(data))
        return (pdf.metadata and pdf.metadata.title) or "", "\n\n".join(page.extract_text() for page in pdf.pages)
    if "html" in media_type:
        page = BeautifulSoup(data, "html.parser", from_encoding=charset)
        title = page.title.get_text() if page.title else ""
        for clutter in page(["title", "script", "style", "nav", "footer", "noscript", "template"]):
            clutter.extract()
        return title, MarkdownConverter(heading_style="atx").convert_soup(page.main or page)
    if media_type.startswith("text/") and "\0" not in (text := data.decode(charset or "utf-8-sig")):
        return "", text
    raise ValueError(f"it is {media_type}, and only HTML, PDF and UTF-8 text can be ingested")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    try:
        print(json.dumps(convert(sys.stdin.buffer.read(), *sys.argv[1:])))
    except Exception as error:  # A parser of strangers' files fails in every way.
        sys.exit(str(error) or type(error).__name__)
