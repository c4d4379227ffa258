"""Numbers as a report prints them."""


def three_figures(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"  # noqa: RUF001


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 1000 + 1e-9) / 10:g}%"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def p_alone(p: float) -> str:
    return "< 0.0001" if p < 0.0001 else f"{p:#.2g}"


def plain(value: float) -> str:
    return f"{value:.4g}"
