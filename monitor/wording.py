"""Numbers and times as people read them, the same in the terminal, on pages and in alerts."""

from monitor.times import DAY, HOUR, MINUTE, SECOND, to_datetime


def percent(share: float) -> str:
    """Two significant digits, and more near 100%, so that 99.6% never reads as all."""
    value = 100 * share
    if 99.5 <= value < 100:
        return f"{min(value, 99.99):.4g}%"
    return (
        f"{value:.0f}%" if abs(value) >= 10 else f"{float(f'{value:.2g}'):.10f}".rstrip("0").rstrip(".") + "%"
    )


def quantity(value: float) -> str:
    """A count or an amount of money: 3,100 or 0.042."""
    return f"{value:,.0f}" if abs(value) >= 100 or value == round(value) else f"{value:.3g}"


def about(value: float) -> str:
    """Two significant digits, since a forecast deserves no more.

    >>> about(3149.2), about(-0.456), about(0)
    ('3,100', '-0.46', '0')
    """
    return quantity(float(f"{value:.2g}") + 0.0)


def date(instant: int) -> str:
    return f"{to_datetime(instant):%Y-%m-%d}"


def moment(instant: int) -> str:
    return f"{to_datetime(instant):%Y-%m-%d %H:%M} UTC"


def duration(span: float) -> str:
    for unit, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if span >= 2 * unit:
            return f"{span / unit:.0f} {name}"
    return f"{span / SECOND:.0f} seconds"
