"""The script that Streamlit runs. It is not run as part of the package, so it cannot use a relative import."""

if __name__ == "__main__":  # A child process loads it too.
    from rigtrack.dashboard.pages.navigation import show  # pyright: ignore[reportMissingImports]

    show()
