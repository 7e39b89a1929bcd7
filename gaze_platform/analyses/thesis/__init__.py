"""The measures of the thesis (Salim 2020), and its tables and figures under its own numbers."""
