"""One module per file format. `read_scan` picks among them."""
