"""The same stock, as each kind of source holds it."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd

from benchmarks.bench import Bench, connect
from benchmarks.stock import stock, with_scattered_skus, with_short_texts

_VARIANTS = {"scattered": with_scattered_skus, "short": with_short_texts}


def nights(bench: Bench, rows: int, variant: str = "") -> tuple[Path, Path]:
    """The older and the newer export."""

    def night(age: str) -> Path:
        def write(path: Path) -> None:
            cards = getattr(stock(rows), age)
            _native(_VARIANTS[variant](cards) if variant else cards, path)

        return bench.cached("-".join(filter(None, [str(rows), variant, f"{age}.csv"])), write)

    return night("old"), night("new")


def export(bench: Bench, rows: int, name: str) -> Path:
    file, write = FORMATS[name]
    return bench.cached(f"{rows}-{file}", lambda path: write(stock(rows).old, path))


def load_table(url: str, cards: pd.DataFrame) -> None:
    cards = _in_dollars(cards)
    types = {"price": "NUMERIC(10, 2)", "quantity": "INTEGER"}
    with connect(url) as db:
        columns = ", ".join(f'"{name}" {types.get(name, "TEXT")}' for name in cards)
        db.exec_driver_sql(f"CREATE TABLE stock ({columns})")
        driver = db.connection.driver_connection
        if db.dialect.name == "sqlite":
            driver.execute("BEGIN")
            driver.executemany(f"INSERT INTO stock VALUES ({', '.join('?' * 10)})", cards.to_numpy().tolist())
            driver.execute("COMMIT")
        else:
            with driver.cursor().copy("COPY stock FROM STDIN (FORMAT csv)") as copy:
                copy.write(cards.to_csv(index=False, header=False))


def _in_dollars(cards: pd.DataFrame) -> pd.DataFrame:
    return cards.assign(price=cards["price"] / 100)


def _save(columns: object, path: Path, separator: str = ",") -> None:
    pd.DataFrame(columns).to_csv(path, sep=separator, index=False, float_format="%.2f")


def _native(cards: pd.DataFrame, path: Path) -> None:
    _save(_in_dollars(cards), path)


def _graded(cards: pd.DataFrame) -> pd.Series:
    return cards["condition"] + cards["finish"].map({"Normal": "", "Foil": " Foil"})


def _tcgplayer(cards: pd.DataFrame, path: Path) -> None:
    price = cards["price"] / 100
    columns = {
        "TCGplayer Id": cards.index + 1_000_000,
        "Product Line": cards["game"],
        "Set Name": cards["set"],
        "Product Name": cards["name"],
        "Title": "",
        "Number": cards["number"],
        "Rarity": "R",
        "Condition": _graded(cards),
        "TCG Market Price": price * 1.04,
        "TCG Direct Low": "",
        "TCG Low Price With Shipping": price + 1.31,
        "TCG Low Price": price * 0.9,
        "Total Quantity": cards["quantity"],
        "Add to Quantity": 0,
        "TCG Marketplace Price": price,
        "Photo URL": "",
    }
    _save(columns, path)


def _shopify(cards: pd.DataFrame, path: Path) -> None:
    title = _title(cards)
    handle = (title + " " + cards["number"]).str.lower().str.replace(r"\W+", "-", regex=True)
    cards = cards.assign(title=title, handle=handle).sort_values("handle")
    first = ~cards["handle"].duplicated()
    of_the_product = {
        "Title": cards["title"],
        "Body (HTML)": '<table class="card"><tr><td>Set:</td>\n<td>' + cards["set"] + "</td></tr></table>",
        "Vendor": cards["game"],
        "Type": "Single",
        "Published": "TRUE",
        "Option1 Name": "Title",
        "Status": "active",
    }
    columns = {
        "Handle": cards["handle"],
        **pd.DataFrame(of_the_product).where(first, ""),
        "Option1 Value": _graded(cards),
        "Variant SKU": cards["sku"].str[4:].replace({"NM$": "1", "LP$": "2", "MP$": "3", "HP$": "4"}, regex=True),
        "Variant Grams": 2,
        "Variant Inventory Tracker": "shopify",
        "Variant Inventory Qty": cards["quantity"],
        "Variant Inventory Policy": "deny",
        "Variant Price": cards["price"] / 100,
    }
    _save(columns, path)


def _on_cardmarkets_scale(cards: pd.DataFrame) -> pd.Series:
    return cards["sku"].str[-2:].map({"NM": "NM", "LP": "EX", "MP": "GD", "HP": "PL"})


def _cardmarket(cards: pd.DataFrame, path: Path) -> None:
    columns = {
        "idArticle": cards.index + 1_400_000_000,
        "English Name": cards["name"],
        "Local Name": cards["name"],
        "Exp. Name": cards["set"],
        "Price": cards["price"] / 100,
        "Language": cards["language"].map({"English": 1, "French": 2, "Japanese": 7}),
        "Condition": _on_cardmarkets_scale(cards),
        "Foil?": cards["finish"].map({"Normal": "", "Foil": "X"}),
        **dict.fromkeys(["Signed?", "Playset?", "Altered?", "Comments"], ""),
        "Amount": cards["quantity"],
        "onSale": 1,
        "Currency Code": "EUR",
    }
    _save(columns, path, ";")


def _powertools(cards: pd.DataFrame, path: Path) -> None:
    columns = {
        "cardmarketId": cards.groupby(["set", "number"]).ngroup() + 100_000,
        "quantity": cards["quantity"],
        "name": cards["name"],
        "set": cards["set"],
        "setCode": cards["sku"].str[4:7],
        "cn": cards["number"],
        "condition": _on_cardmarkets_scale(cards),
        "language": cards["language"],
        "isFoil": cards["finish"].map({"Normal": "", "Foil": "true"}),
        **dict.fromkeys(["isPlayset", "isSigned"], ""),
        "price": cards["price"] / 100,
        "comment": "",
        "rarity": "Rare",
    }
    _save(columns, path)


def _title(cards: pd.DataFrame) -> pd.Series:
    return cards["name"] + " [" + cards["set"] + "]"


def _woocommerce(cards: pd.DataFrame, path: Path) -> None:
    columns = {
        "ID": cards.index + 1,
        "Type": "simple",
        "SKU": cards["sku"],
        "Name": _title(cards),
        "Published": 1,
        "Visibility in catalog": "visible",
        **dict.fromkeys(["Date sale price starts", "Date sale price ends"], ""),
        "In stock?": 1,
        "Stock": cards["quantity"],
        "Sale price": "",
        "Regular price": cards["price"] / 100,
        "Categories": "Singles > " + cards["game"],
        **dict.fromkeys(["Tags", "Parent"], ""),
        "Attribute 1 name": "Condition",
        "Attribute 1 value(s)": _graded(cards),
    }
    _save(columns, path)


def _square(cards: pd.DataFrame, path: Path) -> None:
    columns = {
        "Token": [f"{row:024X}" for row in range(len(cards))],
        "Item Name": _title(cards),
        "Variation Name": _graded(cards),
        "SKU": cards["sku"],
        "Categories": cards["game"],
        "Item Type": "Physical good",
        "Price": cards["price"] / 100,
        "Online Sale Price": "",
        "Archived": "N",
        "Current Quantity Main Street": cards["quantity"] - cards["quantity"] // 3,
        "Current Quantity Mall": cards["quantity"] // 3,
    }
    _save(columns, path)


def _ebay(cards: pd.DataFrame, path: Path) -> None:
    grades = {
        "Near Mint": "Near mint or better",
        "Lightly Played": "Lightly played (Excellent)",
        "Moderately Played": "Moderately played (Very good)",
        "Heavily Played": "Heavily played (Poor)",
    }
    columns = {
        "Item number": cards.index + 100_000_000_000,
        "Title": cards["name"] + " " + cards["number"] + " " + cards["set"] + " " + cards["finish"],
        "Variation details": "",
        "Custom label (SKU)": cards["sku"],
        "Available quantity": cards["quantity"],
        "Format": "FIXED_PRICE",
        "Currency": "USD",
        **dict.fromkeys(["Start price", "Current price"], cards["price"] / 100),
        "Condition": "Ungraded",
        "CD:Card Condition - (ID: 40001)": cards["condition"].map(grades),
    }
    _save(columns, path)


def _excel(cards: pd.DataFrame, path: Path) -> None:
    """With shared strings, as Excel saves it. A spreadsheet library would take minutes over a million rows."""
    strings: dict[str, int] = {}

    def cell(place: str, value: object) -> str:
        if isinstance(value, str):
            return f'<c r="{place}" t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    schemas = "http://schemas.openxmlformats.org"
    main, related = f'xmlns="{schemas}/spreadsheetml/2006/main"', f"{schemas}/officeDocument/2006/relationships"
    link = f'<Relationships xmlns="{schemas}/package/2006/relationships">'
    link += f'<Relationship Id="r1" Type="{related}/{{}}" Target="{{}}"/></Relationships>'
    sheets = f'<sheets><sheet xmlns:r="{related}" name="Stock" sheetId="1" r:id="r1"/></sheets>'
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as lookup:
        lookup.writestr("[Content_Types].xml", f'<Types xmlns="{schemas}/package/2006/content-types"/>')
        lookup.writestr("_rels/.rels", link.format("officeDocument", "xl/workbook.xml"))
        lookup.writestr("xl/_rels/workbook.xml.rels", link.format("worksheet", "worksheets/sheet1.xml"))
        lookup.writestr("xl/workbook.xml", f"<workbook {main}>{sheets}</workbook>")
        with lookup.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(f'<worksheet {main}><dimension ref="A1:J{len(cards) + 1}"/><sheetData>'.encode())
            for line, row in enumerate([list(cards), *_in_dollars(cards).to_numpy().tolist()], 1):
                cells = "".join(cell(f"{letter}{line}", value) for letter, value in zip("ABCDEFGHIJ", row, strict=True))
                sheet.write(f'<row r="{line}">{cells}</row>'.encode())
            sheet.write(b"</sheetData></worksheet>")
        shared = "".join(f"<si><t>{escape(text)}</t></si>" for text in strings)
        lookup.writestr("xl/sharedStrings.xml", f"<sst {main}>{shared}</sst>")


FORMATS: dict[str, tuple[str, Callable[[pd.DataFrame, Path], object]]] = {
    "native CSV": ("old.csv", _native),
    "gzipped CSV": ("old.csv.gz", _native),
    "TCGplayer": ("tcgplayer.csv", _tcgplayer),
    "Shopify": ("shopify.csv", _shopify),
    "Cardmarket": ("cardmarket.csv", _cardmarket),
    "TCG PowerTools": ("powertools.csv", _powertools),
    "WooCommerce": ("woocommerce.csv", _woocommerce),
    "Square": ("square.csv", _square),
    "eBay": ("ebay.csv", _ebay),
    "Excel": ("old.xlsx", _excel),
    "Parquet": ("old.parquet", lambda cards, path: _in_dollars(cards).to_parquet(path)),
}
