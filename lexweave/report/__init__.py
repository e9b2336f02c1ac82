"""HTML reports and SVG charts."""
