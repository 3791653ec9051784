"""One module for each kind of file. All give `Table` objects whose cells are still as written."""
