"""The Jinja2 pages of the HTML report."""
