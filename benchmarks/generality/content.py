"""Seeded pieces of HTML: prose, controls, charts and whole layouts."""

import random

PROSE = """The harbour council met on Tuesday to decide whether a new ferry should run through the
winter. I asked why it had taken so long, and was told that nobody could agree on a price. Most of
us walk or cycle to work; in 2019 only 14% went by boat. "It is a question of habit," said the
engineer, who has kept the old bridge open for 35 years. Her report (48 pages, with maps) lists
every repair since the flood. Meanwhile the bakery by the quay is doing well: visitors buy coffee,
jam and postcards while they wait. If all goes to plan, tickets will cost $4.50 and children travel
free. Is that enough to fill a vessel of this size? Experience elsewhere suggests an
extraordinarily quick change, particularly among young people living just outside the city."""
WORDS = PROSE.split()
LABELS = [word for word in WORDS if word.isalpha() and len(word) > 2]
CHINESE = "春江花月夜山水城市图书馆欢迎光临新鲜茶叶面包火车站东西南北"
FACES = ("Liberation Sans", "Liberation Serif", "Open Sans", "Lato", "DejaVu Sans", "Noto Serif")
ACCENTS = ("#1565c0", "#c62828", "#2e7d32", "#6a1b9a", "#d84315", "#00838f")
# Font Awesome 4's pictograms, without its letters and brands.
ICONS = [*range(0xF000, 0xF00F), *range(0xF010, 0xF01F), *range(0xF021, 0xF02F), 0xF030, 0xF0E0]
CODE = (
    "def {0}_{1}(self, {2}=None):",
    "    {0} = {1}.{2}(42) + offset",
    "    for {0} in range(len({1})):",
    '        print("{0}", {1}[0])',
    "    # {0} {1} {2}",
    "    return {0} if {1} else False",
)


def tag(name: str, inside: str = "", style: str = "", kind: str = "") -> str:
    return f'<{name} class="{kind}" style="{style}">{inside}</{name}>'


def div(inside: str = "", style: str = "", kind: str = "") -> str:
    return tag("div", inside, style, kind)


def grid(cells: list[str], columns: int, style: str = "") -> str:
    return div(
        "".join(cells), f"grid-template-columns:repeat({columns},minmax(0,1fr));{style}", "grid"
    )


class Author(random.Random):
    """Makes up content. The same seed gives the same HTML."""

    def prose(self, count: int) -> str:
        start = self.randrange(len(WORDS))
        return " ".join(WORDS[(start + index) % len(WORDS)] for index in range(count))

    def label(self, count: int = 1) -> str:
        case = self.choice((str.upper, str.title, str.capitalize))
        return case(" ".join(self.sample(LABELS, count)))

    def face(self) -> str:
        return f"font-family:{self.choice(FACES)};font-weight:{self.choice((400, 700))};"

    def icon(self, style: str = "") -> str:
        return f'<span class="icon" style="{style}" data-glyph="&#{self.choice(ICONS)};"></span>'

    def gradient(self) -> str:
        start, end = self.sample(ACCENTS, 2)
        return f"background:linear-gradient({self.randrange(360)}deg,{start},{end});"

    def chart(self) -> str:
        values = list(enumerate(self.randint(5, 38) for _ in range(16)))
        points = " ".join(f"{6 * x + 4},{40 - y}" for x, y in values)
        marks = self.choice(
            (
                "".join(
                    f'<rect x="{6 * x + 2}" y="{40 - y}" width="4" height="{y}"/>'
                    for x, y in values
                ),
                "".join(f'<circle cx="{6 * x + 4}" cy="{40 - y}" r="1.2"/>' for x, y in values),
                f'<polyline points="{points}" fill="none" stroke-width=".6" stroke="#48e"/>',
            )
        )
        axes = '<path d="M0 0V40H100" fill="none" stroke="grey" stroke-width=".4"/>'
        return f'<svg viewBox="0 0 100 41" width="90%" fill="var(--accent)">{marks}{axes}</svg>'

    def paragraphs(self, count: int) -> str:
        return "".join(
            tag("p", f"{self.prose(25)} {tag(self.choice('abi'), self.prose(3))} {self.prose(22)}")
            for _ in range(count)
        )

    def article(self, sections: int = 3) -> str:
        body = (tag("h2", self.label(3)) + self.paragraphs(2) for _ in range(sections))
        return div(tag("h1", self.label(4)) + "".join(body), kind="sheet")

    def table(self, rows: int) -> str:
        def row() -> str:
            count, price = self.randrange(30), self.uniform(1, 3000)
            cells = self.label(2), str(count), f"{price:,.2f}", f"{count + 1}/03/2024", self.label()
            return tag("tr", "".join(tag("td", cell) for cell in cells))

        head = tag("tr", "".join(tag("th", self.label()) for _ in range(5)))
        return tag("table", head + "".join(row() for _ in range(rows)))

    def code(self, rows: int) -> str:
        lines = (
            div(self.choice(CODE).format(*self.sample(LABELS, 3)), "white-space:pre")
            for _ in range(rows)
        )
        return div("".join(lines), "font:14px/1.4 DejaVu Sans Mono", "sheet")

    def app(self, rows: int = 1) -> str:
        def items(count: int, kind: str = "") -> str:
            return "".join(div(self.icon() + self.label(), kind=kind) for _ in range(count))

        def card() -> str:
            inside = tag("h2", self.label()) + self.chart() + tag("p", self.prose(12))
            return div(inside + tag("button", self.label(2)), kind="card")

        tools = "".join(self.icon() for _ in range(5))
        bar = div(items(4) + tools, "background:var(--accent);color:#fff", "row")
        cards = "".join(div(card() + card() + card(), kind="row") for _ in range(rows))
        menu, main = div(items(10, "row"), "width:14em"), div(cards + self.table(5), "flex:1")
        return bar + div(menu + main, "display:flex")

    def banner(self) -> str:
        effect = self.choice(
            (
                "text-shadow:4px 4px 0 #000",
                "-webkit-text-stroke:2px #000;color:#ffe600",
                "text-shadow:0 0 14px #fff",
                "-webkit-text-stroke:2px #fff;color:transparent",
                "letter-spacing:.15em",
                "font-style:italic;letter-spacing:-.03em",
            )
        )
        headline = div(self.label(2), f"{self.face()}font-size:64px;font-weight:900;{effect}")
        badges = div("".join(self.icon("font-size:40px") for _ in range(4)))
        offer = div(f"{self.randrange(10, 80, 5)}% OFF", "font-size:44px;font-weight:700")
        cells = [headline, div(self.prose(7), "font-size:22px"), badges, offer]
        return grid([*cells, tag("button", self.label(2))], 1, self.gradient() + "color:#fff")

    def sign(self) -> str:
        turns = (
            f"rotate{axis}({self.uniform(-most, most):.0f}deg)"
            for axis, most in zip("ZYX", (25, 45, 25), strict=True)
        )
        plate = f"background:{self.choice(ACCENTS)};color:#fff;border:3px solid;padding:.4em .7em;"
        pose = f"transform:perspective(500px) {' '.join(turns)};font-size:{self.randint(20, 36)}px;"
        return div(div(self.label()) + div(self.label()), plate + pose + self.face())
