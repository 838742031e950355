"""These modules draw the charts, as SVG that can be saved and posted on its own."""
