import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    return [(page.parent / target).resolve() for target in re.findall(r"\]\((?!\w+:)([^)#]+)", prose)]


def test_every_link_leads_somewhere_and_the_readme_leads_to_every_page():
    assert [(page.name, target.name) for page in PAGES for target in links(page) if not target.exists()] == []
    assert set(PAGES[1:]) <= set(links(PAGES[0]))
