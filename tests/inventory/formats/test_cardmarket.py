HEADER = "idArticle;English Name;Exp.;Exp. Name;Price;Language;Condition;Foil?;Signed?;Playset?;Amount;onSale\n"


def test_an_article_is_a_listing_in_euros(read, table):
    inventory = read(HEADER + "1;Opt;XLN;Ixalan;3.45;7;EX;X;X;;2;1\n2;Opt;XLN;Ixalan;4.00;3;NM;;;;1;0\n", game="mtg")
    assert (inventory.format, inventory.currency) == ("cardmarket", "EUR")
    assert table(inventory.rows) == [
        ("1", "mtg", "Opt (signed)", "Ixalan", None, "lp", "foil", "ja", 345, 2),
        ("2", "mtg", "Opt", "Ixalan", None, "nm", "nonfoil", "de", 400, 0),
    ]


def test_grades_follow_cardmarkets_harsher_scale(read):
    rows = "".join(f"{grade};Opt;;;1;1;{grade};;;;1;1\n" for grade in ("MT", "NM", "EX", "GD", "LP", "PL", "PO"))
    assert read(HEADER + rows).rows["condition"].tolist() == ["nm", "nm", "lp", "mp", "hp", "hp", "dmg"]


def test_a_playset_is_four_cards_at_a_quarter_of_the_price(read, table):
    rows = read(HEADER + "1;Opt;;;8.00;1;NM;;;X;1;1\n2;Opt;;;0.98;1;NM;;;X;2;1\n").rows
    assert table(rows, "price_cents", "quantity") == [(200, 4), (25, 8)]
