"""Pure functions from what is planned to the reasons for refusing it. `gates.py` lists them all."""
